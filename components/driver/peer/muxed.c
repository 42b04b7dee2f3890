/* The muxes, which have checked every descriptor and use DMA addresses. */
#include "driver/peer.h"

uint32_t peer_open(struct producer *tx_done, const struct pool_config *tx_pool, uint32_t tx_slots) {
    (void)tx_done, (void)tx_pool;
    return tx_slots;
}

uint32_t peer_offset(const struct pool_config *pool, uint32_t dma_address) {
    (void)pool;
    return dma_address;
}

bool peer_take_buffer(struct sender *rx, uint32_t *dma_address) {
    *dma_address = queue_take(&rx->free).offset;
    return true;
}

bool peer_take_frame(struct consumer *frames, const struct pool_config *pool,
                     struct producer *rejected, struct tx_frame *frame) {
    (void)pool, (void)rejected;
    *frame = tx_frame_take(frames);
    return true;
}
