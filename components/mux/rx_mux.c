/* The Rx mux: lends each received frame to the port whose MAC address it bears.
 *
 * A port may hold only its quota of buffers, and the pool is the sum of the quotas plus the NIC's
 * ring, so a port that keeps all it can takes nothing from another. */
#include "mux/rx_mux.h"

#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "mux/ledger.h"

const struct rx_mux_config *config;
uint8_t *ledger;

static struct rx_mux mux;

/* For a frame that may not fit, and so has had only its headers invalidated. */
static bool admit(unsigned index, struct buffer frame) {
    struct rx_port *port = &mux.ports[index];
    if (port->held == config->ports[index].quota) {
        rx_returns_collect(&mux, index, false);
    }
    if (port->held == config->ports[index].quota) {
        count_drop(DROP_OVER_QUOTA);
        return false;
    }
    if (frame.length > HEADERS_SIZE) {
        cache_invalidate(pool_bytes(&mux.driver.pool, frame.offset) + HEADERS_SIZE,
                         frame.length - HEADERS_SIZE);
        finish_cache_maintenance();
    }
    return true;
}

static bool lend(unsigned index, struct buffer frame) {
    struct rx_port *port = &mux.ports[index];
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
    const uint8_t *bytes = pool_bytes(&mux.driver.pool, frame.offset);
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
    *frame = queue_take(&mux.driver.active);
    frame->offset -= mux.driver.pool.dma_address;
    if (!pool_has(&mux.driver.pool, frame->offset)) {
        count_drop(DROP_BAD_DESCRIPTOR);
        return false;
    }
    if (!frame_length_ok(frame->length)) {
        count_drop(DROP_BAD_LENGTH);
        recycle(&mux, frame->offset);
        return false;
    }
    return true;
}

static void collect_all(bool needed) {
    for (unsigned i = 0; i < config->port_count; i++) {
        rx_returns_collect(&mux, i, needed);
    }
}

/* A frame that may yet be dropped has only its headers invalidated before it is routed. */
static void route_batch(const struct buffer *batch, unsigned count) {
    bool all_fit = true;
    for (unsigned i = 0; i < config->port_count; i++) {
        all_fit &= mux.ports[i].held + count <= config->ports[i].quota;
    }
    for (const struct buffer *frame = batch; frame < batch + count; frame++) {
        cache_invalidate(pool_bytes(&mux.driver.pool, frame->offset),
                         all_fit ? frame->length : HEADERS_SIZE);
    }
    finish_cache_maintenance();
    for (const struct buffer *frame = batch; frame < batch + count; frame++) {
        if (!route(*frame, all_fit)) {
            recycle(&mux, frame->offset);
        }
    }
}

static bool step(void) {
    collect_all(false);
    unsigned limit = rx_overload_room(&mux, config);
    if (limit == 0) {
        collect_all(true);
        return rx_overload_room(&mux, config) != 0;
    }
    struct buffer batch[MAX_BATCH];
    unsigned taken = 0;
    unsigned count = 0;
    for (; taken < limit && queue_await(&mux.driver.active); taken++) {
        count += take(&batch[count]);
    }
    if (count) {
        route_batch(batch, count);
    }
    if (signalling_awaits_returns(false)) {
        collect_all(false); /* asks for the buffers that were just lent */
    }
    return taken == limit;
}

/* The ledger says what a dead copier held. Whatever no port holds was the driver's. */
static void reclaim(unsigned link) {
    if (link == DRIVER_LINK) {
        consumer_empty(&mux.driver.active);
        producer_empty(&mux.driver.free);
    } else {
        sender_reset(&mux.ports[link].link);
        mux.ports[link].held = 0;
    }
    unsigned holder = link == DRIVER_LINK ? 0 : link + 1;
    for (uint32_t i = 0; i < mux.driver.pool.buffers; i++) {
        if (ledger[i] == holder) {
            ledger[i] = 0;
            recycle(&mux, i * BUFFER_SIZE);
        }
    }
}

static step_function served;

void init(void) {
    serving_open(&config->serving);
    receiver_open(&mux.driver, &config->driver);
    rx_returns_open(&mux);
    for (unsigned i = 0; i < config->port_count; i++) {
        sender_open(&mux.ports[i].link, &config->ports[i].link);
        require(config->ports[i].quota <= mux.ports[i].link.active.slots &&
                config->ports[i].quota <= mux.ports[i].link.free.slots);
    }
    served = supervised(&config->serving.mailbox, step, reclaim);
    serve(served);
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(served);
}
