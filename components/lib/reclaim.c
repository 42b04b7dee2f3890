#include "lib/reclaim.h"

static void set_both_indices(struct queue *queue, uint32_t index) {
    store_release(&queue->head, index);
    store_release(&queue->tail, index);
}

void producer_empty(struct producer *end) {
    set_both_indices(end->queue, end->tail);
    end->full_at = end->tail;
}

void consumer_empty(struct consumer *end) {
    set_both_indices(end->queue, end->head);
    end->seen_tail = end->head;
}

void sender_reset(struct sender *end) {
    producer_empty(&end->active);
    consumer_empty(&end->free);
    if (end->spares) {
        end->spares->count = 0;
    }
}

void receiver_reset(struct receiver *end, const struct buffer_set *kept) {
    consumer_empty(&end->active);
    producer_empty(&end->free);
    for (uint32_t i = 0; i < end->pool.buffers; i++) {
        if (!(kept->bits[i / 64] >> (i % 64) & 1)) {
            receiver_return(end, i * BUFFER_SIZE);
        }
    }
}
