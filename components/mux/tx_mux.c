/* The Tx mux: passes the ports' frames to the driver in the order that a policy picks, and sent
 * buffers back to their owners. It keeps few frames in flight, since a backlog that has gone on
 * to the driver is beyond any policy's reach. */
#include "lib/link.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "lib/tx_frame.h"
#include "mux/credit.h"
#include "mux/limit.h"
#include "mux/policy.h"

const struct tx_mux_config *config;
const struct registered *tx_policies;

struct port {
    struct receiver link;
    struct buffer next; /* checked, and out of its sender's reach; no length if there is none */
    uint32_t inflight;
    struct limit limit;
};

static const struct tx_mux_config *first_config;
static const struct tx_policy *policy;
static struct sender driver; /* its descriptors are DMA addresses */
static struct port ports[MAX_PORTS];
static uint32_t inflight;
static uint32_t ports_run_dry; /* those whose every buffer is in flight */
static uint64_t retry_ns = NEVER;
static uint64_t
    held_until_ns; /* the soonest that a limit lets go of a frame that pick was denied */

uint32_t tx_waiting(int port) {
    struct buffer frame;
    /* One that was empty earlier in this step is left for serve() to look at again. */
    if (ports[port].next.length == 0 && !ports[port].link.active.awaited &&
        receiver_take(&ports[port].link, &frame)) {
        ports[port].next = frame;
    }
    bool held = ports[port].next.length && ports[port].limit.kbps &&
                !limit_allows(&ports[port].limit, &held_until_ns);
    return held ? 0 : ports[port].next.length;
}

void tx_retry_at(uint64_t deadline_ns) {
    if (deadline_ns < retry_ns) {
        retry_ns = deadline_ns;
        clock_wake_at(config->timer_channel, deadline_ns);
    }
}

static void send(struct port *port) {
    /* When split, a buffer can be back here before its credit is. */
    bool runs_dry = port->inflight + 1 >= port->link.pool.buffers;
    struct tx_frame frame = {
        .dma_address = port->link.pool.dma_address + port->next.offset,
        .length = port->next.length,
        .awaited = runs_dry || inflight + 1 == config->inflight_limit,
    };
    port->next.length = 0;
    if (port->limit.kbps) {
        limit_charge(&port->limit, frame.length);
    }
    if (tx_frame_put(&driver.active, frame)) {
        inflight++;
        ports_run_dry += ++port->inflight == port->link.pool.buffers;
    }
}

static void return_to_owner(uint32_t dma_address) {
    for (unsigned i = 0; i < config->port_count; i++) {
        struct receiver *link = &ports[i].link;
        uint32_t offset = dma_address - link->pool.dma_address;
        if (pool_has(&link->pool, offset)) {
            receiver_return(link, offset);
            ports_run_dry -= ports[i].inflight-- == link->pool.buffers;
            return;
        }
    }
    count_drop(DROP_BAD_DESCRIPTOR);
}

/* When split, buffers go back through tx_mux_free.c, which tells us only how many. */
static void collect_credits(void) {
    while (queue_poll(&driver.free)) {
        struct credit credit = credit_take(&driver.free);
        ports[credit.port].inflight -= credit.buffers;
        inflight -= credit.buffers;
    }
}

static bool await_returns(void) {
    bool stopped = inflight == config->inflight_limit;
    if (config->split) {
        return stopped && queue_await(&driver.free);
    }
    return inflight && queue_await_returns(&driver.free, stopped || ports_run_dry);
}

static bool step(void) {
    if (config->split) {
        collect_credits();
    } else {
        for (; inflight && queue_poll(&driver.free); inflight--) {
            return_to_owner(queue_take(&driver.free).offset);
        }
    }
    unsigned sent = 0;
    for (; sent < serving.batch && inflight < config->inflight_limit; sent++) {
        held_until_ns = NEVER;
        int port = policy->pick(config);
        if (port == NO_PORT) {
            tx_retry_at(held_until_ns);
            break;
        }
        send(&ports[port]);
    }
    return await_returns() || sent == serving.batch;
}

/* A dead sender's frames in flight come back as usual. The NIC finishes frames in order, so they
 * are among the last that we queued. A new driver itself returns what the old one held. */
static void reclaim(unsigned link) {
    if (link == DRIVER_LINK) {
        return;
    }
    struct receiver *end = &ports[link].link;
    struct buffer_set in_flight = {0};
    for (uint32_t age = 1; age <= inflight; age++) {
        uint32_t offset = queue_recall(&driver.active, age).offset - end->pool.dma_address;
        if (pool_has(&end->pool, offset)) {
            buffer_set_add(&in_flight, offset);
        }
    }
    ports[link].next.length = 0;
    receiver_reset(end, &in_flight);
}

static void adopt(const struct tx_mux_config *settings) {
    config = settings;
    policy = registry_find(tx_policies, config->policy);
    for (unsigned i = 0; i < config->port_count; i++) {
        uint64_t kbps = config->limits || policy->keeps_limits ? config->ports[i].limit_kbps : 0;
        if (kbps != ports[i].limit.kbps) {
            ports[i].limit = (struct limit){.kbps = kbps};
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
    adopt(config);
    sender_open(&driver, &config->driver);
    require(config->inflight_limit <= driver.active.slots &&
            config->inflight_limit <= driver.free.slots);
    for (unsigned i = 0; i < config->port_count; i++) {
        receiver_open(&ports[i].link, &config->ports[i].link);
        if (!config->split) {
            receiver_stock(&ports[i].link, 0);
        }
    }
    const struct mailbox_config *box = &config->serving.mailbox;
    served = supervised(box, box->address ? changeable_step : step, reclaim);
    serve(served);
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
