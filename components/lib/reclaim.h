/* Starting a link afresh once its other end has died. Nothing that the dead end wrote is believed.
 * Only between steps, when our own indices are published. */
#pragma once

#include "lib/link.h"

struct buffer_set {
    uint64_t bits[MAX_OWN_BUFFERS / 64];
};

static inline void buffer_set_put(struct buffer_set *set, uint32_t offset, bool is_member) {
    uint64_t *word = &set->bits[offset / BUFFER_SIZE / 64];
    uint64_t bit = 1ULL << (offset / BUFFER_SIZE % 64);
    *word = is_member ? *word | bit : *word & ~bit;
}

static inline struct buffer queue_entry(struct queue *queue, uint32_t slots, uint32_t index) {
    uint64_t word = load_once(&queue->slots[index & (slots - 1)]);
    return (struct buffer){.offset = (uint32_t)word, .length = (uint32_t)(word >> 32)};
}

void producer_empty(struct producer *end);
void consumer_empty(struct consumer *end);

/* The new receiver stocks the pool, as at boot. */
void sender_reset(struct sender *end);

/* Frees the whole pool but for the buffers that are `kept`, which we will return later. */
void receiver_reset(struct receiver *end, const struct buffer_set *kept);
