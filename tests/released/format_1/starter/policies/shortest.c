/* A Tx policy: the shortest waiting frame goes first. Ports are the clients in order, then ARP. */
#include "mux/policy.h"

/* Asked whenever there is room below the mux. Before it answers NO_PORT it must have called
 * tx_waiting on every port that it would serve, since that is what gets the mux woken. */
static int pick(const struct tx_mux_config *mux) {
    int best = NO_PORT;
    uint32_t best_length = UINT32_MAX;
    for (int port = 0; port < (int)mux->port_count; port++) {
        uint32_t length = tx_waiting(port);
        if (length && length < best_length) {
            best = port;
            best_length = length;
        }
    }
    return best;
}

/* The name must be this file's. */
TX_POLICY(shortest, .pick = pick)
