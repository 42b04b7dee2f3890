/* The driver with no muxes. The test plays a client, whose descriptors nobody else has checked. */
#include "check.h"
#include "device.h"
#include "driver_rig.h"
#include "kernel.h"
#include "peer.h"

enum { SLOTS = 8, BUFFERS = 16 };

static const uint32_t bad_offsets[] = {1, BUFFERS * BUFFER_SIZE, -BUFFER_SIZE};

static void boot_direct(void) {
    rx_base = RX_DMA;
    boot(SLOTS, BUFFERS);
    while (peer_count(&settings.tx.free)) {
        peer_take(&settings.tx.free);
    }
}

static void check_only_the_next_is_sent(void) {
    struct buffer frame;
    peer_put(&settings.tx.active, 0, 60);
    kernel_run();
    CHECK(device_send(&frame));
    CHECK_EQUAL(frame.offset, TX_DMA);
    CHECK_EQUAL(frame.length, 60);
    CHECK(!device_send(&frame));
}

TEST_EACH_MODE(a_clients_frames_of_bad_length_go_back_and_the_next_is_sent, direct) {
    const uint32_t lengths[] = {0, 13, 1515, BUFFER_SIZE + 1, 1U << 31 | 60, AWAITED_BACK | 60};
    boot_direct();
    for (uint32_t i = 0; i < 6; i++) {
        peer_put(&settings.tx.active, (1 + i) * BUFFER_SIZE, lengths[i]);
    }
    check_only_the_next_is_sent();
    CHECK_EQUAL(drop_counts[DROP_BAD_LENGTH], 6);
    for (uint32_t i = 0; i < 6; i++) {
        CHECK_EQUAL(peer_take(&settings.tx.free).offset, (1 + i) * BUFFER_SIZE);
    }
}

TEST_EACH_MODE(a_clients_frames_outside_its_pool_are_counted_and_the_next_is_sent, direct) {
    boot_direct();
    for (uint32_t i = 0; i < 3; i++) {
        peer_put(&settings.tx.active, bad_offsets[i], 60);
    }
    check_only_the_next_is_sent();
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], 3);
    CHECK_EQUAL(peer_count(&settings.tx.free), 0);
}

TEST_EACH_MODE(rx_buffers_outside_a_clients_pool_never_reach_the_nic, direct) {
    boot_direct();
    for (uint32_t i = 0; i < 3; i++) {
        peer_put(&settings.rx.free, bad_offsets[i], 0);
    }
    for (uint32_t address, i = 0; i < 2 * BUFFERS; i++) {
        CHECK(device_receive(60, false, &address));
        CHECK((address - RX_DMA) % BUFFER_SIZE == 0 && address - RX_DMA < BUFFERS * BUFFER_SIZE);
        kernel_run();
        give_back_all();
    }
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], 3);
}
