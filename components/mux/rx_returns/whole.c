/* The mux itself takes buffers back to the driver. */
#include "lib/signalling.h"
#include "mux/ledger.h"
#include "mux/rx_mux.h"

void rx_returns_open(struct rx_mux *mux) {
    receiver_stock(&mux->driver, mux->driver.pool.dma_address);
}

void rx_returns_collect(struct rx_mux *mux, struct rx_port *port, bool needed) {
    struct buffer buffer;
    while (port->held && queue_await_returns(&port->link.free, needed)) {
        if (!ledger_take_back(&port->link.free, &port->link.pool, port->index, &buffer)) {
            return;
        }
        port->held--;
        recycle(mux, buffer.offset);
    }
}
