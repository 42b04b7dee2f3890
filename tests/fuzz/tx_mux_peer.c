/* The Tx mux under each policy, with one port that writes anything into its queues and one that
 * behaves. The driver gets only frames that it can send, and the good port's go once each, in
 * order, and come back to it. */
#include <stdio.h>

#include "lib/clock.h"
#include "rig.h"

enum { BAD, GOOD, PORTS, BUFFERS = 4, POOL_SIZE = BUFFERS * BUFFER_SIZE, DMA = 0x40000000 };
enum place { WITH_GOOD, QUEUED, SENT };

extern const struct tx_mux_config *config;
static struct tx_mux_config settings;
static enum place places[BUFFERS] = {SENT, SENT, SENT, SENT};
static uint32_t queued;
static uint32_t sent;

static const struct link_config *port(int index) { return &settings.ports[index].link; }

static void run(void) {
    kernel_run();
    CHECK(peer_count(&settings.driver.active) <= settings.inflight_limit);
    while (peer_count(&port(GOOD)->free)) {
        uint32_t offset = peer_take(&port(GOOD)->free).offset;
        CHECK(offset % BUFFER_SIZE == 0 && offset < POOL_SIZE);
        CHECK_EQUAL(places[offset / BUFFER_SIZE], SENT);
        places[offset / BUFFER_SIZE] = WITH_GOOD;
    }
}

static void submit(uint32_t index) {
    if (places[index] == WITH_GOOD) {
        places[index] = QUEUED;
        peer_put(&port(GOOD)->active, index * BUFFER_SIZE, 60 + queued++ % 1000);
    }
}

static void complete(void) {
    if (!peer_count(&settings.driver.active)) {
        return;
    }
    struct buffer frame = peer_take(&settings.driver.active);
    uint32_t length = frame.length & ~AWAITED_BACK;
    uint32_t offset = frame.offset - DMA;
    CHECK(length >= ETHERNET_HEADER_SIZE && length <= ETHERNET_MAX_FRAME);
    CHECK(offset % BUFFER_SIZE == 0 && offset < PORTS * POOL_SIZE);
    if (offset / POOL_SIZE == GOOD) {
        CHECK_EQUAL(places[offset % POOL_SIZE / BUFFER_SIZE], QUEUED);
        CHECK_EQUAL(length, 60 + sent++ % 1000);
        places[offset % POOL_SIZE / BUFFER_SIZE] = SENT;
    }
    peer_put(&settings.driver.free, frame.offset, 0);
}

void fuzz(void) {
    static const char *const policies[] = {"round_robin", "fifo",    "priority",
                                           "bandwidth",   "deficit", "weighted_round_robin"};
    settings = (struct tx_mux_config){.driver = new_link(16, PORTS, 0),
                                      .timer_channel = TIMER_CHANNEL,
                                      .port_count = PORTS,
                                      .serving = take_serving()};
    settings.inflight_limit = 1 + take_below(16);
    snprintf(settings.policy, NAME_SIZE, "%s", policies[take_below(6)]);
    for (int i = 0; i < PORTS; i++) {
        settings.ports[i].link = new_link(BUFFERS, i, DMA + i * POOL_SIZE);
    }
    settings.ports[BAD].priority = take_below(2);
    settings.ports[BAD].limit_kbps = 10000;
    config = &settings;
    init();
    run();
    while (more_input()) {
        uint32_t action = take_below(8);
        if (action == 0) {
            submit(take_below(BUFFERS));
        } else if (action == 1) {
            complete();
        } else if (action <= 3) {
            abuse_as_producer(&port(BAD)->active);
        } else if (action == 4) {
            abuse_as_consumer(&port(BAD)->free);
        } else {
            kernel_run_after(action == 5 ? NS_PER_MS : 0);
            run();
        }
    }
    for (run(); peer_count(&settings.driver.active); run()) {
        complete();
    }
    CHECK_EQUAL(sent, queued);
    prod(PORTS);
    run();
    for (int i = 0; i < BUFFERS; i++) {
        CHECK_EQUAL(places[i], WITH_GOOD);
    }
    peer_free_all();
}
