/* A frame from each client in turn: fair in frames (thesis 6.1.1). */
#include "mux/policy.h"

static int turn;

static int round_robin_pick(const struct tx_mux_config *mux) { return next_in_turn(mux, &turn); }

TX_POLICY(round_robin, .pick = round_robin_pick)
