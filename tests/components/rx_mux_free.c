/* The free side of a split Rx mux. The test plays the used side, the driver and two ports. */
#include "check.h"
#include "kernel.h"
#include "mux/ledger.h"
#include "peer.h"

enum { PORTS = 2, POOL = 8 };

#define DMA 0x80000000U

extern const struct rx_mux_free_config *config;
static struct rx_mux_free_config settings;

static void boot(void) {
    static uint8_t ledger_memory[POOL];
    settings = (struct rx_mux_free_config){
        .driver = new_queue(POOL, 0),
        .dropped = new_queue(POOL, 1),
        .pool = {.dma_address = DMA, .buffers = POOL},
        .port_count = PORTS,
        .ports = {{new_queue(POOL, 2), new_queue(POOL, 1)},
                  {new_queue(POOL, 3), new_queue(POOL, 1)}},
        .serving = {.batch = 2},
    };
    config = &settings;
    ledger = ledger_memory;
    init();
    for (uint32_t i = 0; i < POOL; i++) {
        CHECK_EQUAL(peer_take(&settings.driver).offset, DMA + i * BUFFER_SIZE);
    }
}

static uint32_t credited(unsigned port) {
    uint32_t count = 0;
    while (peer_count(&settings.ports[port].credits)) {
        count += peer_take(&settings.ports[port].credits).length;
    }
    return count;
}

TEST_EACH_MODE(returned_and_dropped_buffers_reach_the_driver_and_only_returns_are_credited) {
    boot();
    for (uint32_t i = 0; i < 5; i++) {
        ledger_lend(i * BUFFER_SIZE, 1);
        peer_put(&settings.ports[1].returned, i * BUFFER_SIZE, 0);
    }
    peer_put(&settings.dropped, DMA + 7 * BUFFER_SIZE, 0);
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.driver), 6);
    CHECK(credited(0) == 0 && credited(1) == 5);
}

TEST_EACH_MODE(a_buffer_that_the_port_does_not_hold_earns_it_nothing) {
    boot();
    ledger_lend(0, 0);
    ledger_lend(BUFFER_SIZE, 1);
    const uint32_t offsets[] = {BUFFER_SIZE, 1, POOL * BUFFER_SIZE, 0, 0};
    for (unsigned i = 0; i < 5; i++) {
        peer_put(&settings.ports[0].returned, offsets[i], 0);
    }
    kernel_run();
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], 4);
    CHECK(credited(0) == 1 && peer_count(&settings.driver) == 1);
    CHECK_EQUAL(peer_take(&settings.driver).offset, DMA);
}
