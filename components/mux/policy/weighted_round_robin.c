/* Weighted round robin: in its turn, a client sends up to `weight` frames. */
#include "mux/queues.h"

PORT_PARAM(weight, 1, 1, 1000);

static int turn;
static int64_t sent_in_turn;

static int pick(const struct tx_mux_config *mux) {
    int port = first_waiting(mux, turn);
    if (port == NO_PORT) {
        return NO_PORT;
    }
    sent_in_turn = port == turn ? sent_in_turn + 1 : 1;
    turn = port;
    if (sent_in_turn == weight[port]) {
        turn = port_after(mux, port);
        sent_in_turn = 0;
    }
    return port;
}

TX_POLICY(weighted_round_robin, .pick = pick)
