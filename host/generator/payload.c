#include "payload.h"

#include <err.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define MULTIPLIER 0x7f4a7c15U
#define INVERSE 0x9937733dU
_Static_assert((MULTIPLIER * INVERSE) == 1, "a tag must unscramble");

/* Prime, so that a stale buffer from a pool of any usual size holds the wrong body. */
#define BODIES 8191

static uint8_t pattern[BODIES + LARGEST_PAYLOAD];

static void randomise(void *bytes, size_t length) {
    if (getrandom(bytes, length, 0) != (ssize_t)length) {
        err(1, "can't get random bytes");
    }
}

void payload_init(void) {
    for (size_t i = 0; i < sizeof pattern; i += 256) { /* the most that a signal can't cut short */
        randomise(pattern + i, sizeof pattern - i < 256 ? sizeof pattern - i : 256);
    }
}

uint64_t payload_new_key(void) {
    uint64_t key;
    randomise(&key, sizeof key);
    return key;
}

static struct exchange exchange_of(const struct flow *flow, uint64_t request) {
    unsigned size = schedule_size(&flow->schedule, request);
    return (struct exchange){request, exchange_random(flow->seed, flow->index, request), size,
                             flow->reply_size ? flow->reply_size : size};
}

static const uint8_t *body_of(const struct flow *flow, uint64_t request) {
    return pattern + (flow->key + request) % BODIES;
}

unsigned payload_write(const struct flow *flow, uint64_t request, uint8_t *payload) {
    struct exchange exchange = exchange_of(flow, request);
    request_write(flow->definition, &exchange, body_of(flow, request), payload);
    uint32_t tag = (uint32_t)(request ^ flow->key) * MULTIPLIER;
    memcpy(payload, &tag, sizeof tag);
    return exchange.size;
}

uint64_t payload_request(const struct flow *flow, const uint8_t *payload) {
    uint32_t tag;
    memcpy(&tag, payload, sizeof tag);
    return (tag * INVERSE) ^ (uint32_t)flow->key;
}

static bool same_bytes(const void *these, const void *those, size_t size) {
    return memcmp(these, those, size) == 0;
}

bool payload_is_right(const struct flow *flow, uint64_t request, const uint8_t *payload,
                      size_t length, size_t most) {
    struct exchange exchange = exchange_of(flow, request);
    exchange.reply_size = MIN(exchange.reply_size, most);
    return length == exchange.reply_size &&
           reply_is_right(flow->definition, &exchange, body_of(flow, request), payload, same_bytes);
}
