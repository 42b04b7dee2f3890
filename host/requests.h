/* Making a request and judging its reply, for the simulator's load and the built-in generator.
 * `requests` is an application's own definition, or NULL for an echo. */
#pragma once

#include <dlfcn.h>

#include "lib/exchange.h"

#define LARGEST_PAYLOAD 1472

/* NULL if it fails, and dlerror() says why. Two clients need two files, lest they share state. */
static inline const struct requests *requests_open(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "coresweep_requests") : NULL;
}

/* All but the first four bytes, which are the caller's. `noise` is the body of an echo. */
static inline void request_write(const struct requests *requests, const struct exchange *exchange,
                                 const uint8_t *noise, uint8_t *request) {
    if (requests) {
        memset(request, 0, exchange->size);
        requests->write(exchange, request);
    } else {
        memcpy(request + REQUEST_HEADER_SIZE, noise, exchange->size - REQUEST_HEADER_SIZE);
    }
    exchange_write_draw(exchange, request);
}

/* Of a reply that has the right size, and whose first four bytes named this exchange. */
static inline bool reply_is_right(const struct requests *requests, const struct exchange *exchange,
                                  const uint8_t *noise, const uint8_t *reply,
                                  bool (*same)(const void *, const void *, size_t)) {
    uint8_t header[REQUEST_HEADER_SIZE];
    memcpy(header, reply, sizeof header);
    exchange_write_draw(exchange, header);
    if (memcmp(header, reply, sizeof header) != 0) {
        return false;
    }
    if (requests) {
        return requests->is_right(exchange, reply);
    }
    unsigned once = exchange->size < exchange->reply_size ? exchange->size : exchange->reply_size;
    return same(reply + sizeof header, noise, once - sizeof header) &&
           same(reply + once, reply, exchange->reply_size - once);
}
