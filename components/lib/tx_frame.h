/* The entry of the queue from the Tx mux to the driver: a frame that is ready for the NIC. */
#pragma once

#include "lib/queue.h"

struct tx_frame {
    uint32_t dma_address; /* reclaiming reads it as a struct buffer's offset */
    uint16_t length;
    bool awaited; /* somebody is waiting for this buffer to come back */
};

static inline bool tx_frame_put(struct producer *end, struct tx_frame frame) {
    return queue_put_word(end, (uint64_t)frame.awaited << 48 | (uint64_t)frame.length << 32 |
                                   frame.dma_address);
}

static inline struct tx_frame tx_frame_take(struct consumer *end) {
    uint64_t word = queue_take_word(end);
    return (struct tx_frame){(uint32_t)word, (uint16_t)(word >> 32), word >> 48 & 1};
}
