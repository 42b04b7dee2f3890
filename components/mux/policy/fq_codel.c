/* In the style of FQ-CoDel (RFC 8290), with a queue for each client. Clients share bytes equally,
 * one that was idle goes first, and a queue that stays above its target delay loses frames. */
#include "mux/queues.h"

PARAM(target_us, 500, 1, 1000000);
PARAM(interval_us, 2000, 1, 1000000); /* about the longest round trip */

static struct flow {
    uint64_t drop_at_ns; /* 0 while it is below the target */
    uint64_t drops;      /* they come at interval / sqrt(drops) */
    uint64_t root;       /* of drops, rounded down */
    uint64_t dropped_ns;
    uint64_t bytes; /* sent, on the clock of `served` */
} flows[MAX_PORTS];
static uint64_t served; /* the bytes that the backlogged client which was last served had sent */

static bool should_drop(struct flow *flow, int port, uint64_t now) {
    uint64_t interval_ns = 1000 * interval_us;
    if (tx_age_ns(port) < 1000 * (uint64_t)target_us || tx_depth(port) == 1) {
        flow->drop_at_ns = 0;
    } else if (!flow->drop_at_ns) { /* a recent rate of drops is taken up again */
        flow->drop_at_ns = now + interval_ns;
        if (now - flow->dropped_ns > 16 * interval_ns) {
            flow->drops = flow->root = 0;
        }
    } else if (now >= flow->drop_at_ns) {
        flow->root += ++flow->drops == (flow->root + 1) * (flow->root + 1);
        flow->drop_at_ns += interval_ns / flow->root;
        flow->dropped_ns = now;
        return true;
    }
    return false;
}

static int least_served(const struct tx_mux_config *mux) {
    int best = NO_PORT;
    for (int port = 0; port < (int)mux->port_count; port++) {
        if (tx_waiting(port) && (best == NO_PORT || flows[port].bytes < flows[best].bytes)) {
            best = port;
        }
    }
    return best;
}

static int pick(const struct tx_mux_config *mux) {
    int port = least_served(mux);
    for (; port != NO_PORT && should_drop(&flows[port], port, clock_ns());
         port = least_served(mux)) {
        tx_drop(port);
    }
    if (port != NO_PORT) { /* an idle client saves up one full frame's worth, and no more */
        uint64_t *bytes = &flows[port].bytes;
        served = *bytes > served ? *bytes : served;
        *bytes = *bytes + ETHERNET_MAX_FRAME < served ? served - ETHERNET_MAX_FRAME : *bytes;
        *bytes += tx_waiting(port);
    }
    return port;
}

TX_POLICY(fq_codel, .pick = pick)
