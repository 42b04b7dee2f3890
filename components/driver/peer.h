/* Who is at the other end of the driver's links. A driver is linked with one of driver/peer/. */
#pragma once

#include "lib/link.h"
#include "lib/tx_frame.h"

/* At boot. Returns the most frames that the peer can have on a Tx ring of this size. */
uint32_t peer_open(struct producer *tx_done, const struct pool_config *tx_pool, uint32_t tx_slots);

/* The offset by which the peer knows the buffer at this DMA address. */
uint32_t peer_offset(const struct pool_config *pool, uint32_t dma_address);

/* These take an entry that is there, and are false if it can't go to the NIC. A frame of a bad
 * length is put in `rejected`. */
bool peer_take_buffer(struct sender *rx, uint32_t *dma_address);
bool peer_take_frame(struct consumer *frames, const struct pool_config *pool,
                     struct producer *rejected, struct tx_frame *frame);
