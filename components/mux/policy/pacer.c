/* Round robin, with all clients together kept to a rate on the wire. Just below the link's rate,
 * the backlog stays here and not in the NIC, so a light client's frame has little to wait behind.
 */
#include "mux/queues.h"

PARAM(rate_mbps, 950, 1, 100000);
PARAM(burst_us, 200, 10, 100000); /* how much of the wire's time is sent ahead at once */

#define WIRE_OVERHEAD 24 /* the preamble, the FCS and the gap */
#define SHORTEST_FRAME 60

static int turn;
static uint64_t busy_until_ns; /* at that rate, with the frames that have been sent */

static int pick(const struct tx_mux_config *mux) {
    int port = first_waiting(mux, turn);
    if (port == NO_PORT) {
        return NO_PORT;
    }
    uint64_t now = clock_ns();
    uint64_t burst_ns = 1000 * burst_us;
    if (busy_until_ns > now + burst_ns) {
        tx_retry_at(busy_until_ns - burst_ns / 2); /* one timeout for half a burst */
        return NO_PORT;
    }
    uint64_t bytes = tx_waiting(port) > SHORTEST_FRAME ? tx_waiting(port) : SHORTEST_FRAME;
    busy_until_ns = busy_until_ns > now ? busy_until_ns : now;
    busy_until_ns += 8000 * (bytes + WIRE_OVERHEAD) / rate_mbps;
    turn = port_after(mux, port);
    return port;
}

TX_POLICY(pacer, .pick = pick)
