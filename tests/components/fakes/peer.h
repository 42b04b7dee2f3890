/* The far ends of a component's queues, written without lib/queue.h's functions.
 *
 * A peer signals only when the component has asked it to, so every test also checks for lost
 * wake-ups. Every queue starts just below its indices' wrap. */
#pragma once

#include "lib/queue.h"

/* A peer sees every entry as two words. This is a struct tx_frame's `awaited` in the second. */
#define AWAITED_BACK (1U << 16)

struct queue_config new_queue(uint32_t slots, uint32_t channel);
struct link_config new_link(uint32_t buffers, uint32_t channel, uint32_t dma_address);
void peer_free_all(void);

/* Give the link's sender a stack of spares, with a word of 0 after its end. */
void add_spares(struct link_config *link);

static inline struct queue *shared(const struct queue_config *config) {
    return (struct queue *)config->address;
}

static inline uint8_t *buffer_bytes(const struct link_config *link, uint32_t offset) {
    return (uint8_t *)link->pool.address + offset;
}

uint32_t peer_count(const struct queue_config *config);

/* These fail the test on a full or an empty queue. */
void peer_put(const struct queue_config *config, uint32_t offset, uint32_t length);
struct buffer peer_take(const struct queue_config *config);

/* Put the link's whole pool in its free queue, or check that it is all there, each buffer once. */
void peer_stock(const struct link_config *link, uint32_t base);
void check_all_free(const struct link_config *link, uint32_t base);
