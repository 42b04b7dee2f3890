/* What the Rx mux shares with its modes. */
#pragma once

#include "lib/link.h"

struct rx_port {
    struct sender link;
    uint32_t held; /* buffers */
};

struct rx_mux {
    struct receiver driver; /* its descriptors are DMA addresses */
    struct rx_port ports[MAX_PORTS];
};

static inline void recycle(struct rx_mux *mux, uint32_t offset) {
    receiver_return(&mux->driver, mux->driver.pool.dma_address + offset);
}

/* How lent buffers come back: one of mux/rx_returns/. If they are `needed`, the mux can't go on
 * without them. */
void rx_returns_open(struct rx_mux *mux);
void rx_returns_collect(struct rx_mux *mux, unsigned index, bool needed);

/* Who drops in overload: one of mux/rx_overload/. It says how many frames to take now. */
unsigned rx_overload_room(const struct rx_mux *mux, const struct rx_mux_config *config);
