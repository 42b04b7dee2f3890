#include "lib/link.h"

void sender_open(struct sender *end, const struct link_config *config) {
    producer_open(&end->active, &config->active);
    consumer_open(&end->free, &config->free);
    end->spares = (struct spares *)config->spares;
    if (end->spares) {
        end->spares->count = 0; /* a restart leaves them there */
    }
    end->pool = config->pool;
}

__attribute__((noinline)) void sender_collect(struct sender *end) {
    struct spares *spares = end->spares;
    if (!spares || !queue_poll(&end->free)) {
        return;
    }
    uint32_t count = spares->count;
    struct buffer buffer;
    while (queue_seen(&end->free) && count < end->pool.buffers &&
           take_checked(&end->free, &end->pool, &buffer)) {
        spares->offsets[count++] = buffer.offset;
    }
    spares->count = count;
}

void receiver_open(struct receiver *end, const struct link_config *config) {
    consumer_open(&end->active, &config->active);
    producer_open(&end->free, &config->free);
    end->pool = config->pool;
}

void stock(struct producer *free, const struct pool_config *pool, uint32_t base) {
    require(pool->buffers <= free->slots);
    for (uint32_t i = 0; i < pool->buffers; i++) {
        queue_put(free, (struct buffer){.offset = base + i * BUFFER_SIZE});
    }
}
