/* What the free side of a split mux tells the used side: how many of a port's buffers are back. */
#pragma once

#include "lib/queue.h"

struct credit {
    uint32_t port;
    uint32_t buffers;
};

static inline void credit_put(struct producer *end, struct credit credit) {
    queue_put_word(end, (uint64_t)credit.buffers << 32 | credit.port);
}

static inline struct credit credit_take(struct consumer *end) {
    uint64_t word = queue_take_word(end);
    return (struct credit){.port = (uint32_t)word, .buffers = (uint32_t)(word >> 32)};
}
