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
struct tx_mux tx_mux;

static const struct tx_mux_config *first_config;
static const struct tx_policy *policy;
static uint32_t every_port; /* sets of ports have a bit for each */
static uint32_t maybe_waiting;
static struct buffer_set in_flight[MAX_PORTS]; /* kept only under a supervisor */
static uint64_t retry_ns = NEVER;
static uint64_t held_until_ns; /* when a limit first frees a frame that pick was denied */

uint32_t tx_maybe_waiting(void) { return maybe_waiting; }

/* A port that was empty earlier in this step is left for serve() to look at again. */
uint32_t tx_waiting(int index) {
    struct tx_port *port = &tx_mux.ports[index];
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
    clock_wake_by(config->timer_channel, &retry_ns, deadline_ns);
}

static void send(struct tx_port *port) {
    /* When split, a buffer can be back here before its credit is. */
    bool runs_dry = port->inflight + 1 >= port->link.pool.buffers;
    struct tx_frame frame = {
        .dma_address = port->link.pool.dma_address + port->next.offset,
        .length = port->next.length,
        .awaited = runs_dry || tx_mux.inflight + 1 >= tx_mux.awaited_from,
    };
    port->next.length = 0;
    if (RARELY(port->limit.kbps)) {
        limit_charge(&port->limit, frame.length);
    }
    if (tx_frame_put(&tx_mux.driver.active, frame)) {
        tx_mux.inflight++;
        tx_mux.ports_run_dry += ++port->inflight == port->link.pool.buffers;
    }
}

static bool send_batch(void) {
    unsigned sent = 0;
    for (; sent < serving.batch && tx_mux.inflight < config->inflight_limit; sent++) {
        held_until_ns = NEVER;
        int port = policy->pick(config);
        if (port == NO_PORT) {
            tx_retry_at(held_until_ns);
            break;
        }
        send(&tx_mux.ports[port]);
    }
    maybe_waiting = every_port;
    return tx_returns_await(&tx_mux, tx_mux.inflight >= tx_mux.awaited_from) ||
           sent == serving.batch;
}

static bool step(void) {
    tx_returns_collect(&tx_mux, config);
    return send_batch();
}

/* A stage behind us may return buffers out of order, so a count would not say which are out. */
static void note_flight(struct buffer buffer, bool is_out) {
    for (unsigned i = 0; i < config->port_count; i++) {
        const struct pool_config *pool = &tx_mux.ports[i].link.pool;
        if (pool_has(pool, buffer.offset - pool->dma_address)) {
            buffer_set_put(&in_flight[i], buffer.offset - pool->dma_address, is_out);
        }
    }
}

/* A dead sender's frames in flight come back as usual. A new driver itself returns what the old one
 * held. */
static void reclaim(unsigned link) {
    if (link != DRIVER_LINK) {
        tx_mux.ports[link].next.length = 0;
        receiver_reset(&tx_mux.ports[link].link, &in_flight[link]);
    }
}

static void adopt(const struct tx_mux_config *settings) {
    config = settings;
    policy = registry_find(tx_policies, config->policy);
    tx_mux.awaited_from = policy->completed ? 1 : config->inflight_limit;
    for (unsigned i = 0; i < config->port_count; i++) {
        uint64_t kbps = config->limits || policy->keeps_limits ? config->ports[i].limit_kbps : 0;
        if (kbps != tx_mux.ports[i].limit.kbps) {
            tx_mux.ports[i].limit = (struct limit){.kbps = kbps};
        }
    }
}

/* Tells the policy of completions, and times arrivals. */
static bool attentive_step(void) {
    uint32_t before[MAX_PORTS];
    int ports = config->port_count;
    for (int i = 0; i < ports; i++) {
        before[i] = tx_mux.ports[i].inflight;
    }
    tx_returns_collect(&tx_mux, config);
    for (int i = 0; i < ports; i++) {
        if (policy->completed && before[i] != tx_mux.ports[i].inflight) {
            policy->completed(i, before[i] - tx_mux.ports[i].inflight);
        }
        if (config->arrivals[i]) {
            tx_note_arrivals(i);
        }
    }
    return send_batch();
}

static bool supervised_step(void) {
    const struct tx_mux_config *wanted = first_config + atomic_load(&mailbox->setting);
    if (wanted != config) {
        adopt(wanted);
    }
    uint32_t sent = tx_mux.driver.active.tail;
    uint32_t returned = tx_mux.driver.free.head;
    bool more = attentive_step();
    for (; returned != tx_mux.driver.free.head; returned++) {
        note_flight(queue_entry(tx_mux.driver.free.queue, tx_mux.driver.free.slots, returned),
                    false);
    }
    for (; sent != tx_mux.driver.active.tail; sent++) {
        note_flight(queue_entry(tx_mux.driver.active.queue, tx_mux.driver.active.slots, sent),
                    true);
    }
    return more;
}

static step_function served;

void init(void) {
    serving_open(&config->serving);
    first_config = config;
    maybe_waiting = every_port = (1ULL << config->port_count) - 1;
    adopt(config);
    sender_open(&tx_mux.driver, &config->driver);
    require(config->inflight_limit <= tx_mux.driver.active.slots &&
            config->inflight_limit <= tx_mux.driver.free.slots);
    for (unsigned i = 0; i < config->port_count; i++) {
        receiver_open(&tx_mux.ports[i].link, &config->ports[i].link);
        tx_returns_open(&tx_mux.ports[i]);
    }
    const struct mailbox_config *box = &config->serving.mailbox;
    bool attentive = policy->completed || config->arrivals[0];
    served = supervised(box,
                        box->address ? supervised_step
                        : attentive  ? attentive_step
                                     : step,
                        reclaim);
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
