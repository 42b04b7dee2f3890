/* More of what a Tx policy can know and do, beyond mux/policy.h. The clock is clock_ns().
 *
 * The mux notes when frames arrive, or maps them, only if the policy's file mentions tx_age_ns or
 * tx_header. So other policies pay nothing for them. */
#pragma once

#include "lib/clock.h"
#include "lib/ethernet.h"
#include "lib/param.h"
#include "mux/policy.h"

/* How many of the port's frames are waiting. Unlike tx_waiting, it asks for no signal. */
uint32_t tx_depth(int port);

/* How many of its frames the mux has sent, and not yet got back from the driver. */
uint32_t tx_inflight(int port);

/* These three are for a port's next frame, so tx_waiting must first have found one. */

/* The time since the mux first saw it. The mux looks at every queue whenever it runs. */
uint64_t tx_age_ns(int port);

/* Its bytes, from the Ethernet header on. Its sender can still change them. */
const uint8_t *tx_header(int port);

/* Its buffer goes back unsent. It is counted in drops.csv as `by_policy`. */
void tx_drop(int port);
