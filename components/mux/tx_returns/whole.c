/* The mux itself takes sent buffers back to their owners. */
#include "lib/signalling.h"
#include "mux/tx_mux.h"

void tx_returns_open(struct tx_port *port) { receiver_stock(&port->link, 0); }

static void return_to_owner(struct tx_mux *mux, unsigned port_count, uint32_t dma_address) {
    for (struct tx_port *port = mux->ports; port < mux->ports + port_count; port++) {
        uint32_t offset = dma_address - port->link.pool.dma_address;
        if (pool_has(&port->link.pool, offset)) {
            receiver_return(&port->link, offset);
            mux->ports_run_dry -= port->inflight-- == port->link.pool.buffers;
            return;
        }
    }
    count_drop(DROP_BAD_DESCRIPTOR);
}

void tx_returns_collect(struct tx_mux *mux, const struct tx_mux_config *config) {
    for (; mux->inflight && queue_poll(&mux->driver.free); mux->inflight--) {
        return_to_owner(mux, config->port_count, queue_take(&mux->driver.free).offset);
    }
}

bool tx_returns_await(struct tx_mux *mux, bool stopped) {
    return signalling_awaits_returns(stopped || mux->ports_run_dry) && mux->inflight &&
           queue_await(&mux->driver.free);
}
