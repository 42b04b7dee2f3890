/* Take no more frames than the emptiest client has room for. Once every client is full, the NIC's
 * ring fills, and the NIC drops at no cost to any core. */
#include "lib/signalling.h"
#include "mux/rx_mux.h"

unsigned rx_overload_room(const struct rx_mux *mux, const struct rx_mux_config *config) {
    unsigned most = 0;
    for (unsigned i = 0; i < config->port_count; i++) {
        unsigned left = config->ports[i].quota - mux->ports[i].held;
        most = config->ports[i].mac != BROADCAST_MAC && left > most ? left : most;
    }
    return most < serving.batch ? most : serving.batch;
}
