/* The free side of a split Tx mux. The test plays the used side, the driver and two ports. */
#include "check.h"
#include "kernel.h"
#include "peer.h"

enum { PORTS = 2, BUFFERS = 8 };

extern const struct tx_mux_free_config *config;
static struct tx_mux_free_config settings;

static uint32_t address(unsigned port, uint32_t buffer) {
    return 0x80000000U + (port * BUFFERS + buffer) * BUFFER_SIZE;
}

TEST_EACH_MODE(sent_and_rejected_buffers_go_to_their_owners_and_only_sent_ones_are_credited) {
    settings = (struct tx_mux_free_config){
        .driver = new_queue(BUFFERS, 0),
        .credits = new_queue(BUFFERS, 1),
        .port_count = PORTS,
        .serving = {.batch = 2},
    };
    for (unsigned i = 0; i < PORTS; i++) {
        settings.ports[i] = (struct tx_free_port_config){
            new_queue(BUFFERS, 2 + i), new_queue(BUFFERS, 1), {0, address(i, 0), BUFFERS}};
    }
    config = &settings;
    init();
    for (unsigned i = 0; i < PORTS * BUFFERS; i++) {
        peer_take(&settings.ports[i % PORTS].owner);
    }
    for (uint32_t i = 0; i < 5; i++) {
        peer_put(&settings.ports[0].rejected, i * BUFFER_SIZE, 0);
    }
    peer_put(&settings.driver, address(1, 3), 0);
    peer_put(&settings.driver, address(1, 4), 0);
    kernel_run();
    CHECK(peer_count(&settings.ports[0].owner) == 5 && peer_count(&settings.credits) == 1);
    CHECK_EQUAL(peer_take(&settings.ports[1].owner).offset, 3 * BUFFER_SIZE);
    struct buffer credit = peer_take(&settings.credits);
    CHECK(credit.offset == 1 && credit.length == 2);
}
