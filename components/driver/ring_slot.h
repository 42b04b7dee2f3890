/* A free place on the NIC's Tx ring. The code that reaps frames queues these for the code that
 * sends them, which in a split driver is another component. */
#pragma once

#include "lib/queue.h"

struct ring_slot {
    uint32_t index;
};

static inline void ring_slot_put(struct producer *end, struct ring_slot slot) {
    queue_put_word(end, slot.index);
}

static inline struct ring_slot ring_slot_take(struct consumer *end) {
    return (struct ring_slot){(uint32_t)queue_take_word(end)};
}
