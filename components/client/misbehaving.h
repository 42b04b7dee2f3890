/* What the applications called bad_* share. Each echoes, and breaks one rule as it does so. The
 * numbers in their comments are those of the breaches in thesis 5.5. */
#pragma once

#include <microkit.h>

#include "client/app.h"
#include "client/netif.h"
#include "lib/link.h"
#include "lib/signalling.h"
#include "lib/wake.h"

/* `breach` runs before each frame is taken, and at least once a step. */
#define MISBEHAVING_APP(name, breach)                                                              \
    static const struct app *echo;                                                                 \
    static void start(const struct client_config *client) {                                        \
        echo = registry_find(apps, "echo");                                                        \
        echo->start(client);                                                                       \
    }                                                                                              \
    static bool resume(void) {                                                                     \
        bool done = echo->resume();                                                                \
        return breach() && done;                                                                   \
    }                                                                                              \
    APP(name, .start = start, .resume = resume)

static inline uint32_t noise(void) {
    static uint64_t state;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 32;
}

/* For a breach that would soon leave its own client with nothing to wake it. */
static inline void keep_at_it(void) { wake_insist(); }

/* Mostly near enough to the truth to be believed. */
static inline uint32_t wrong_index(uint32_t right, uint32_t slots) {
    return noise() % 4 ? right - slots + noise() % (2 * slots) : noise();
}

static inline void misreport_head(struct consumer *end) {
    keep_at_it();
    end->published_head = end->head; /* so that serve() does not put it right */
    store_release(&end->queue->head, wrong_index(end->head, end->slots));
}

static inline void misreport_tail(struct producer *end) {
    keep_at_it();
    end->published_tail = end->tail;
    store_release(&end->queue->tail, wrong_index(end->tail, end->slots));
    microkit_notify(end->channel);
}

/* Outside the pool, inside a buffer, or a real buffer with any length. */
static inline struct buffer wrong_buffer(const struct pool_config *pool) {
    uint32_t real = noise() % pool->buffers * BUFFER_SIZE;
    uint32_t offsets[] = {noise(), real + 1 + noise() % (BUFFER_SIZE - 1), real};
    uint32_t lengths[] = {noise(), 0, ETHERNET_MAX_FRAME + 1, noise() % ETHERNET_MAX_FRAME};
    return (struct buffer){offsets[noise() % 3], lengths[noise() % 4]};
}

/* Has something been queued since the last call? If so, this is the latest. */
static inline bool newly_queued(const struct producer *end, struct buffer *latest) {
    static uint32_t seen;
    uint64_t word = atomic_load(&end->queue->slots[(end->tail - 1) & (end->slots - 1)]);
    *latest = (struct buffer){.offset = (uint32_t)word, .length = (uint32_t)(word >> 32)};
    bool fresh = end->tail != seen;
    seen = end->tail;
    return fresh;
}
