/* The Rx mux: lends each received frame to the port whose MAC address it bears.
 *
 * A port may hold only its quota of buffers, and the pool is the sum of the quotas plus the NIC's
 * ring, so a port that keeps all it can takes nothing from another. */
#include "lib/link.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "mux/credit.h"
#include "mux/ledger.h"

const struct rx_mux_config *config;
uint8_t *ledger;

struct port {
    struct sender link;
    uint32_t held;
};

static struct receiver driver; /* its descriptors are DMA addresses */
static struct port ports[MAX_PORTS];

static void recycle(uint32_t offset) { receiver_return(&driver, driver.pool.dma_address + offset); }

static void collect_buffers(unsigned index, bool needed) {
    struct port *port = &ports[index];
    struct buffer buffer;
    while (port->held && queue_await_returns(&port->link.free, needed)) {
        if (!ledger_take_back(&port->link.free, &port->link.pool, index, &buffer)) {
            return;
        }
        port->held--;
        recycle(buffer.offset);
    }
}

/* When split, buffers go back through rx_mux_free.c, which tells us only how many. */
static void collect_credits(struct port *port, bool needed) {
    bool stopped = needed && serving.signalling == SIGNAL_LAZY;
    while (stopped ? queue_await(&port->link.free) : queue_poll(&port->link.free)) {
        port->held -= credit_take(&port->link.free).buffers;
    }
}

static void collect(unsigned index, bool needed) {
    if (config->split) {
        collect_credits(&ports[index], needed);
    } else {
        collect_buffers(index, needed);
    }
}

/* For a frame that may not fit, and so has had only its headers invalidated. */
static bool admit(unsigned index, struct buffer frame) {
    struct port *port = &ports[index];
    if (port->held == config->ports[index].quota) {
        collect(index, false);
    }
    if (port->held == config->ports[index].quota) {
        count_drop(DROP_OVER_QUOTA);
        return false;
    }
    if (frame.length > HEADERS_SIZE) {
        cache_invalidate(pool_bytes(&driver.pool, frame.offset) + HEADERS_SIZE,
                         frame.length - HEADERS_SIZE);
        finish_cache_maintenance();
    }
    return true;
}

static bool lend(unsigned index, struct buffer frame) {
    struct port *port = &ports[index];
    if (!queue_put(&port->link.active, frame)) {
        return false;
    }
    ledger_lend(frame.offset, index);
    port->held++;
    return true;
}

/* A DHCP server may broadcast its reply, which then names the client in its own header. */
static uint64_t addressee(const uint8_t *frame, uint32_t length) {
    enum { TYPE_AND_VERSION = 12, PROTOCOL = 23, PORT = 36, CLIENT_MAC = 70 };
    enum { PLAIN_IPV4 = 0x080045, UDP = 17, DHCP_CLIENT = 68 };
    uint64_t mac = read_mac(frame);
    if (mac == BROADCAST_MAC && length >= CLIENT_MAC + sizeof mac &&
        read_big_endian(frame + TYPE_AND_VERSION, 3) == PLAIN_IPV4 && frame[PROTOCOL] == UDP &&
        read_big_endian(frame + PORT, 2) == DHCP_CLIENT) {
        return read_mac(frame + CLIENT_MAC);
    }
    return mac;
}

static bool route(struct buffer frame, bool fits) {
    const uint8_t *bytes = pool_bytes(&driver.pool, frame.offset);
    uint64_t mac = addressee(bytes, frame.length);
    for (unsigned i = 0; i < config->port_count; i++) {
        if (config->ports[i].mac == mac) {
            return (fits || admit(i, frame)) && lend(i, frame);
        }
    }
    count_drop(DROP_UNKNOWN_MAC);
    return false;
}

static bool take(struct buffer *frame) {
    *frame = queue_take(&driver.active);
    frame->offset -= driver.pool.dma_address;
    if (!pool_has(&driver.pool, frame->offset)) {
        count_drop(DROP_BAD_DESCRIPTOR);
        return false;
    }
    if (!frame_length_ok(frame->length)) {
        count_drop(DROP_BAD_LENGTH);
        recycle(frame->offset);
        return false;
    }
    return true;
}

/* How many frames to take. Under lazy signalling, no more than the emptiest client has room for:
 * once every client is full, the NIC's ring fills, and the NIC drops at no cost to any core. */
static unsigned room(void) {
    bool may_stop = serving.signalling == SIGNAL_LAZY && !config->nic_never_drops;
    unsigned most = may_stop ? 0 : serving.batch;
    for (unsigned i = 0; i < config->port_count; i++) {
        unsigned left = config->ports[i].quota - ports[i].held;
        most = config->ports[i].mac != BROADCAST_MAC && left > most ? left : most;
    }
    return most < serving.batch ? most : serving.batch;
}

static void collect_all(bool needed) {
    for (unsigned i = 0; i < config->port_count; i++) {
        collect(i, needed);
    }
}

/* A frame that may yet be dropped has only its headers invalidated before it is routed. */
static void route_batch(const struct buffer *batch, unsigned count) {
    bool all_fit = true;
    for (unsigned i = 0; i < config->port_count; i++) {
        all_fit &= ports[i].held + count <= config->ports[i].quota;
    }
    for (const struct buffer *frame = batch; frame < batch + count; frame++) {
        cache_invalidate(pool_bytes(&driver.pool, frame->offset),
                         all_fit ? frame->length : HEADERS_SIZE);
    }
    finish_cache_maintenance();
    for (const struct buffer *frame = batch; frame < batch + count; frame++) {
        if (!route(*frame, all_fit)) {
            recycle(frame->offset);
        }
    }
}

static bool step(void) {
    collect_all(false);
    unsigned limit = room();
    if (limit == 0) {
        collect_all(true);
        return room() != 0;
    }
    struct buffer batch[MAX_BATCH];
    unsigned taken = 0;
    unsigned count = 0;
    for (; taken < limit && queue_await(&driver.active); taken++) {
        count += take(&batch[count]);
    }
    if (count) {
        route_batch(batch, count);
    }
    if (serving.signalling != SIGNAL_LAZY) {
        collect_all(true); /* asks for the buffers that were just lent */
    }
    return taken == limit;
}

/* The ledger says what a dead copier held. Whatever no port holds was the driver's. */
static void reclaim(unsigned link) {
    if (link == DRIVER_LINK) {
        consumer_empty(&driver.active);
        producer_empty(&driver.free);
    } else {
        sender_reset(&ports[link].link);
        ports[link].held = 0;
    }
    unsigned holder = link == DRIVER_LINK ? 0 : link + 1;
    for (uint32_t i = 0; i < driver.pool.buffers; i++) {
        if (ledger[i] == holder) {
            ledger[i] = 0;
            recycle(i * BUFFER_SIZE);
        }
    }
}

static step_function served;

void init(void) {
    serving_open(&config->serving);
    receiver_open(&driver, &config->driver);
    if (!config->split) {
        receiver_stock(&driver, driver.pool.dma_address);
    }
    for (unsigned i = 0; i < config->port_count; i++) {
        sender_open(&ports[i].link, &config->ports[i].link);
        require(config->ports[i].quota <= ports[i].link.active.slots &&
                config->ports[i].quota <= ports[i].link.free.slots);
    }
    served = supervised(&config->serving.mailbox, step, reclaim);
    serve(served);
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(served);
}
