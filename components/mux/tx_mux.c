/* The Tx mux: passes the ports' frames to the driver in the order that a policy picks, and sent
 * buffers back to their owners. It keeps few frames in flight, since a backlog that has gone on
 * to the driver is beyond any policy's reach. */
#include "mux/tx_mux.h"

#include "lib/event_loop.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "lib/tx_frame.h"
#include "mux/policy.h"

const struct tx_mux_config *config;
const struct registered *tx_policies;

static const struct tx_mux_config *first_config;
static const struct tx_policy *policy;
static struct tx_mux mux;
static uint32_t every_port; /* sets of ports have a bit for each */
static uint32_t maybe_waiting;
static uint64_t retry_ns = NEVER;
static uint64_t held_until_ns; /* when a limit first frees a frame that pick was denied */

uint32_t tx_maybe_waiting(void) { return maybe_waiting; }

/* A port that was empty earlier in this step is left for serve() to look at again. */
uint32_t tx_waiting(int index) {
    struct tx_port *port = &mux.ports[index];
    uint32_t bit = 1U << index;
    if (!(maybe_waiting & bit)) {
        return 0;
    }
    if (port->next.length == 0) {
        struct buffer frame;
        if (!receiver_take(&port->link, &frame)) {
            maybe_waiting &= ~bit;
            return 0;
        }
        port->next = frame;
    }
    bool held = RARELY(port->limit.kbps) && !limit_allows(&port->limit, &held_until_ns);
    return held ? 0 : port->next.length;
}

void tx_retry_at(uint64_t deadline_ns) {
    if (RARELY(deadline_ns < retry_ns)) {
        retry_ns = deadline_ns;
        clock_wake_at(config->timer_channel, deadline_ns);
    }
}

static void send(struct tx_port *port) {
    /* When split, a buffer can be back here before its credit is. */
    bool runs_dry = port->inflight + 1 >= port->link.pool.buffers;
    struct tx_frame frame = {
        .dma_address = port->link.pool.dma_address + port->next.offset,
        .length = port->next.length,
        .awaited = runs_dry || mux.inflight + 1 == config->inflight_limit,
    };
    port->next.length = 0;
    if (RARELY(port->limit.kbps)) {
        limit_charge(&port->limit, frame.length);
    }
    if (tx_frame_put(&mux.driver.active, frame)) {
        mux.inflight++;
        mux.ports_run_dry += ++port->inflight == port->link.pool.buffers;
    }
}

static bool step(void) {
    tx_returns_collect(&mux, config);
    unsigned sent = 0;
    for (; sent < serving.batch && mux.inflight < config->inflight_limit; sent++) {
        held_until_ns = NEVER;
        int port = policy->pick(config);
        if (port == NO_PORT) {
            tx_retry_at(held_until_ns);
            break;
        }
        send(&mux.ports[port]);
    }
    maybe_waiting = every_port;
    return tx_returns_await(&mux, mux.inflight == config->inflight_limit) || sent == serving.batch;
}

/* A dead sender's frames in flight come back as usual. The NIC finishes frames in order, so they
 * are among the last that we queued. A new driver itself returns what the old one held. */
static void reclaim(unsigned link) {
    if (link == DRIVER_LINK) {
        return;
    }
    struct receiver *end = &mux.ports[link].link;
    struct buffer_set in_flight = {0};
    for (uint32_t age = 1; age <= mux.inflight; age++) {
        uint32_t offset = queue_recall(&mux.driver.active, age).offset - end->pool.dma_address;
        if (pool_has(&end->pool, offset)) {
            buffer_set_add(&in_flight, offset);
        }
    }
    mux.ports[link].next.length = 0;
    receiver_reset(end, &in_flight);
}

static void adopt(const struct tx_mux_config *settings) {
    config = settings;
    policy = registry_find(tx_policies, config->policy);
    for (unsigned i = 0; i < config->port_count; i++) {
        uint64_t kbps = config->limits || policy->keeps_limits ? config->ports[i].limit_kbps : 0;
        if (kbps != mux.ports[i].limit.kbps) {
            mux.ports[i].limit = (struct limit){.kbps = kbps};
        }
    }
}

static bool changeable_step(void) {
    const struct tx_mux_config *wanted = first_config + atomic_load(&mailbox->setting);
    if (wanted != config) {
        adopt(wanted);
    }
    return step();
}

static step_function served;

void init(void) {
    serving_open(&config->serving);
    first_config = config;
    maybe_waiting = every_port = (1ULL << config->port_count) - 1;
    adopt(config);
    sender_open(&mux.driver, &config->driver);
    require(config->inflight_limit <= mux.driver.active.slots &&
            config->inflight_limit <= mux.driver.free.slots);
    for (unsigned i = 0; i < config->port_count; i++) {
        receiver_open(&mux.ports[i].link, &config->ports[i].link);
        tx_returns_open(&mux.ports[i]);
    }
    const struct mailbox_config *box = &config->serving.mailbox;
    served = supervised(box, box->address ? changeable_step : step, reclaim);
    serve(served);
    run_event_loop();
}

void notified(microkit_channel channel) {
    if (channel == config->timer_channel) {
        retry_ns = NEVER;
    }
    for (int i = 0; policy->signalled && i < (int)config->port_count; i++) {
        if (channel == config->ports[i].link.active.channel) {
            policy->signalled(i);
        }
    }
    serve(served);
}
