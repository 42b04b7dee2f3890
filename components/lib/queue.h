/* A single-producer, single-consumer queue of 64-bit entries in shared memory.
 *
 * Each end works on private indices, and signalling.c publishes them once a batch. Every shared
 * word has one writer, and neither end trusts what the other wrote. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>

#include "lib/cache.h"
#include "lib/config.h"
#include "lib/counters.h"
#include "lib/order.h"

/* The usual entry; lib/tx_frame.h, mux/credit.h and driver/ring_slot.h have the others. The offset
 * is into the link's pool, or between a mux and the driver, into physical memory. */
struct buffer {
    uint32_t offset;
    uint32_t length;
};

/* Indices run freely and wrap at 2^32, which the power-of-two slot count divides. */
struct queue {
    alignas(CACHE_LINE) _Atomic uint32_t tail;
    alignas(CACHE_LINE) _Atomic uint32_t head;
    _Atomic uint32_t wake_at; /* the consumer wants a signal when this entry is published */
    alignas(CACHE_LINE) _Atomic uint64_t slots[];
};

struct producer {
    struct queue *queue;
    uint32_t slots;
    uint32_t channel;
    uint32_t tail;
    uint32_t published_tail;
    uint32_t seen_head;
    struct producer *next;
};

struct consumer {
    struct queue *queue;
    uint32_t slots;
    uint32_t head;
    uint32_t published_head;
    uint32_t head_last_turn; /* of a poller; a step may publish the head itself */
    uint32_t seen_tail;
    bool awaited;
    struct consumer *next;
};

/* Every queue end that this component has opened. */
extern struct producer *producers;
extern struct consumer *consumers;

void producer_open(struct producer *end, const struct queue_config *config);
void consumer_open(struct consumer *end, const struct queue_config *config);

/* A link's queues have a slot for every buffer, so only a broken consumer makes this fail. */
static inline bool queue_put_word(struct producer *end, uint64_t word) {
    if (end->tail - end->seen_head >= end->slots) {
        end->seen_head = load_acquire(&end->queue->head);
        if (end->tail - end->seen_head >= end->slots) {
            count_drop(DROP_QUEUE_FULL);
            return false;
        }
    }
    atomic_store_explicit(&end->queue->slots[end->tail++ & (end->slots - 1)], word,
                          memory_order_relaxed);
    return true;
}

static inline bool queue_put(struct producer *end, struct buffer buffer) {
    return queue_put_word(end, (uint64_t)buffer.length << 32 | buffer.offset);
}

/* Is there an entry to take? */
static inline bool queue_poll(struct consumer *end) {
    if (end->head == end->seen_tail) {
        uint32_t tail = load_acquire(&end->queue->tail);
        if (tail - end->head <= end->slots) { /* an impossible tail reads as empty */
            end->seen_tail = tail;
        }
    }
    return end->head != end->seen_tail;
}

/* As queue_poll, but if there is none, this component will be woken for the next. */
static inline bool queue_await(struct consumer *end) {
    end->awaited = !queue_poll(end);
    return !end->awaited;
}

/* One load, so that a producer can't change the descriptor after it has been checked. */
static inline uint64_t queue_take_word(struct consumer *end) {
    return atomic_load_explicit(&end->queue->slots[end->head++ & (end->slots - 1)],
                                memory_order_relaxed);
}

static inline struct buffer queue_take(struct consumer *end) {
    uint64_t word = queue_take_word(end);
    return (struct buffer){.offset = (uint32_t)word, .length = (uint32_t)(word >> 32)};
}

/* Let the producer reuse the slots of what was taken. serve() does this after each step. */
static inline void queue_release(struct consumer *end) {
    if (end->head != end->published_head) {
        store_release(&end->queue->head, end->head);
        end->published_head = end->head;
    }
}
