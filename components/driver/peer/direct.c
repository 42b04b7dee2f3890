/* One client, which uses offsets into its pools. The driver makes the muxes' checks itself. */
#include "driver/peer.h"

/* A client marks no frame as awaited, so its last buffer counts as filling the ring. */
uint32_t peer_open(struct producer *tx_done, const struct pool_config *tx_pool, uint32_t tx_slots) {
    stock(tx_done, tx_pool, 0);
    return tx_pool->buffers < tx_slots ? tx_pool->buffers : tx_slots;
}

uint32_t peer_offset(const struct pool_config *pool, uint32_t dma_address) {
    return dma_address - pool->dma_address;
}

bool peer_take_buffer(struct sender *rx, uint32_t *dma_address) {
    uint32_t offset = queue_take(&rx->free).offset;
    if (!pool_has(&rx->pool, offset)) {
        count_drop(DROP_BAD_DESCRIPTOR);
        return false;
    }
    *dma_address = rx->pool.dma_address + offset;
    return true;
}

bool peer_take_frame(struct consumer *frames, const struct pool_config *pool,
                     struct producer *rejected, struct tx_frame *frame) {
    struct buffer buffer;
    if (!take_frame(frames, pool, rejected, &buffer)) {
        return false;
    }
    *frame = (struct tx_frame){pool->dma_address + buffer.offset, buffer.length, false};
    return true;
}
