/* Buffers go back through tx_mux_free.c, which tells us only how many. */
#include "mux/credit.h"
#include "mux/tx_mux.h"

void tx_returns_open(struct tx_port *port) { (void)port; }

void tx_returns_collect(struct tx_mux *mux, const struct tx_mux_config *config) {
    (void)config;
    while (queue_poll(&mux->driver.free)) {
        struct credit credit = credit_take(&mux->driver.free);
        mux->ports[credit.port].inflight -= credit.buffers;
        mux->inflight -= credit.buffers;
    }
}

bool tx_returns_await(struct tx_mux *mux, bool stopped) {
    return stopped && queue_await(&mux->driver.free);
}
