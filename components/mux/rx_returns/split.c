/* Buffers go back through rx_mux_free.c, which tells us only how many. */
#include "mux/credit.h"
#include "mux/rx_mux.h"

void rx_returns_open(struct rx_mux *mux) { (void)mux; }

void rx_returns_collect(struct rx_mux *mux, struct rx_port *port, bool needed) {
    (void)mux;
    while (needed ? queue_await(&port->link.free) : queue_poll(&port->link.free)) {
        port->held -= credit_take(&port->link.free).buffers;
    }
}
