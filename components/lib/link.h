/* The two ends of a link, and the check of a descriptor that came over one. */
#pragma once

#include "lib/ethernet.h"
#include "lib/queue.h"

/* Free buffers, the latest to come back on top: that one is still in the cache. */
struct spares {
    uint32_t count;
    uint32_t offsets[];
};

struct sender {
    struct producer active;
    struct consumer free;
    struct pool_config pool;
    struct spares *spares; /* if NULL, buffers are used in the order in which they came back */
};

struct receiver {
    struct consumer active;
    struct producer free;
    struct pool_config pool;
};

void sender_open(struct sender *end, const struct link_config *config);
void receiver_open(struct receiver *end, const struct link_config *config);

/* Put the whole pool in a free queue, at boot. `base` is added to each offset. */
void stock(struct producer *free, const struct pool_config *pool, uint32_t base);

static inline void receiver_stock(struct receiver *end, uint32_t base) {
    stock(&end->free, &end->pool, base);
}

static inline void receiver_return(struct receiver *end, uint32_t offset) {
    queue_put(&end->free, (struct buffer){.offset = offset});
}

/* Rotating divides, and makes any remainder a huge number. */
static inline bool pool_has(const struct pool_config *pool, uint32_t offset) {
    return __builtin_rotateright32(offset, __builtin_ctz(BUFFER_SIZE)) < pool->buffers;
}

static inline bool frame_length_ok(uint32_t length) {
    return length >= ETHERNET_HEADER_SIZE && length <= ETHERNET_MAX_FRAME;
}

static inline uint8_t *pool_bytes(const struct pool_config *pool, uint32_t offset) {
    return (uint8_t *)pool->address + offset;
}

/* One descriptor a call, so that a stream of bad ones can't hold a shared component in here.
 * Marking the queue as awaited makes serve() come back for the rest. */
static inline bool reject(struct consumer *queue, enum drop_cause cause) {
    count_drop(cause);
    queue->awaited = true;
    return false;
}

static inline bool take_checked(struct consumer *queue, const struct pool_config *pool,
                                struct buffer *buffer) {
    *buffer = queue_take(queue);
    return RARELY(!pool_has(pool, buffer->offset)) ? reject(queue, DROP_BAD_DESCRIPTOR) : true;
}

/* Take a frame, with its descriptor checked. One of a bad length goes straight back. After false,
 * the step runs again once there is another to try. */
static inline bool take_frame(struct consumer *active, const struct pool_config *pool,
                              struct producer *free, struct buffer *frame) {
    if (!take_checked(active, pool, frame)) {
        return false;
    }
    if (RARELY(!frame_length_ok(frame->length))) {
        queue_put(free, (struct buffer){.offset = frame->offset});
        return reject(active, DROP_BAD_LENGTH);
    }
    return true;
}

static inline bool receiver_take(struct receiver *end, struct buffer *frame) {
    return queue_await(&end->active) && take_frame(&end->active, &end->pool, &end->free, frame);
}

/* Stack the buffers that have come back. Once in a step is enough to keep the warm ones on top. */
void sender_collect(struct sender *end);

/* As receiver_take, for an empty buffer. */
static inline bool sender_take(struct sender *end, struct buffer *buffer) {
    struct spares *spares = end->spares;
    if (!spares) {
        return queue_await(&end->free) && take_checked(&end->free, &end->pool, buffer);
    }
    if (RARELY(spares->count == 0)) {
        sender_collect(end);
        if (spares->count == 0) {
            end->free.awaited = true;
            return false;
        }
    }
    *buffer = (struct buffer){.offset = spares->offsets[--spares->count]};
    return true;
}

/* Pass on a buffer that we have filled. If the NIC will read it, it is cleaned here, on the core
 * whose cache holds it. A sender that fails to do so sends only its own old bytes. */
static inline void sender_send(struct sender *end, struct buffer frame) {
    if (end->pool.dma_address) {
        cache_clean(pool_bytes(&end->pool, frame.offset), frame.length);
    }
    queue_put(&end->active, frame);
}

/* Has this step queued buffers for the NIC, whose cache maintenance has yet to be finished? */
static inline bool owes_barrier(const struct producer *queue, const struct pool_config *pool) {
    return pool->dma_address && queue->tail != queue->published_tail;
}

/* At the end of a step that may have sent: one barrier finishes the whole batch's cleans. */
static inline void sender_finish(const struct sender *end) {
    if (owes_barrier(&end->active, &end->pool)) {
        finish_cache_maintenance();
    }
}

/* Is there an empty buffer to try? If not, the step runs again once there is. */
static inline bool sender_ready(struct sender *end) {
    return (end->spares && end->spares->count) || queue_await(&end->free);
}
