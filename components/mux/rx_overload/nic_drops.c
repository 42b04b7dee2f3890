/* The NIC drops the excess, at no cost to any core. If every client is full, we take no frames, and
 * its ring fills. If only some are, the driver has it refuse their addresses for a while. */
#include "lib/signalling.h"
#include "mux/rx_mux.h"

/* A refused port is let in again once it holds a sixth of its quota, or LEAST_LOW_MARK buffers.
 * With fewer, it could run out of frames before a throttled driver acts, or keep them all inside
 * lwIP and never be let in. */

/* An overload is over once the port has had this many quotas of frames, and was not refused. */
#define PROBATION 4

static _Atomic uint64_t *shared_refused; /* NULL if the NIC is to refuse nothing */
static microkit_channel driver;

/* Sets of ports, a bit each. */
static uint32_t overloaded;
static uint32_t refused;

static uint32_t tail_when_refused[MAX_PORTS];

void rx_overload_open(const struct rx_mux_config *config) {
    shared_refused = (_Atomic uint64_t *)config->refused;
    driver = config->refusal_channel;
}

static void tell_driver(uint32_t ports) {
    if (ports != refused) {
        refused = ports;
        store_once(shared_refused, ports);
        notify_later(driver);
    }
}

/* We refuse an overloaded port well before it is full, to leave room for what is on its way. No
 * frame will then come for it, so its returned buffers must wake us. */
static void regulate(struct rx_mux *mux, struct rx_port *port) {
    uint32_t bit = 1U << port->index;
    uint32_t low = port->quota / 6 > LEAST_LOW_MARK ? port->quota / 6 : LEAST_LOW_MARK;
    uint32_t high = 2 * low;
    if (port->held > (refused & bit ? low : high)) {
        rx_returns_collect(mux, port, true);
    }
    if (port->held > high) {
        tell_driver(refused | bit);
        tail_when_refused[port->index] = port->link.active.tail;
    } else if (port->held <= low) {
        tell_driver(refused & ~bit);
        if (port->link.active.tail - tail_when_refused[port->index] > PROBATION * port->quota) {
            overloaded &= ~bit;
        }
    }
}

unsigned rx_overload_limit(unsigned most_room) {
    return most_room < serving.batch ? most_room : serving.batch;
}

void rx_overload_dropped(const struct rx_port *port) {
    if (shared_refused && port->quota >= 4 * LEAST_LOW_MARK && port->mac != BROADCAST_MAC) {
        overloaded |= 1U << port->index;
    }
}

void rx_overload_step_ended(struct rx_mux *mux) {
    for (uint32_t left = overloaded; RARELY(left); left &= left - 1) {
        regulate(mux, &mux->ports[__builtin_ctz(left)]);
    }
}
