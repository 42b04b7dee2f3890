/* A request and its reply, as a client, the Linux baseline and both loads see them.
 *
 * A request starts with a header that is the load's own: four bytes that tell which request it is,
 * and four that are drawn from the seed. Every reply starts with the same eight bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/workload.h"

#define REQUEST_HEADER_SIZE 8
#define REQUEST_DRAW_OFFSET 4

struct exchange {
    uint64_t number; /* of the request, from 0 in each run */
    uint64_t random; /* follows from the seed, the client and the number */
    unsigned size;
    unsigned reply_size;
};

/* What an application's NAME_requests.h defines. It runs in the load, not on the board. */
struct requests {
    /* Fills in what follows the header, which is zeros at first. It may be asked twice. */
    void (*write)(const struct exchange *exchange, uint8_t *request);
    /* Asked as each reply arrives, if its size and its header are right. */
    bool (*is_right)(const struct exchange *exchange, const uint8_t *reply);
    unsigned least_size;
    unsigned least_reply_size;
};

#define REQUESTS(...)                                                                              \
    __attribute__((visibility("default"))) const struct requests coresweep_requests = {__VA_ARGS__};

/* SplitMix64's mixer. */
static inline uint64_t scrambled(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t exchange_random(uint64_t seed, unsigned client, uint64_t number) {
    return scrambled(scrambled(seed << 8 | client) + (number + 1) * 0x9e3779b97f4a7c15);
}

/* Scrambled again, so that a request's work is unrelated to what an application puts in it. */
static inline void exchange_write_draw(const struct exchange *exchange, uint8_t *request) {
    uint32_t draw = (uint32_t)scrambled(exchange->random);
    __builtin_memcpy(request + REQUEST_DRAW_OFFSET, &draw, sizeof draw);
}

/* The passes that this request calls for. */
static inline uint64_t work_drawn(const struct work_mix *mix, const uint8_t *request,
                                  unsigned size) {
    uint32_t draw = 0;
    if (size >= REQUEST_HEADER_SIZE) {
        __builtin_memcpy(&draw, request + REQUEST_DRAW_OFFSET, sizeof draw);
    }
    uint64_t weight = draw * mix->weights_up_to[mix->count - 1] >> 32;
    unsigned i = 0;
    while (weight >= mix->weights_up_to[i]) {
        i++;
    }
    return mix->passes[i];
}

/* An echo of another size is the request cut short, or repeated. Its first `size` bytes, which are
 * at least one, are in place already. */
static inline void echo_stretch(uint8_t *reply, unsigned size, unsigned reply_size) {
    for (; size < reply_size; size *= 2) {
        memcpy(reply + size, reply, size < reply_size - size ? size : reply_size - size);
    }
}
