/* The ENET from each state that a boot loader can leave. The fake fails a wrong start-up. */
#include "check.h"
#include "cpu.h"
#include "device.h"
#include "driver_rig.h"
#include "enet_device.h"
#include "kernel.h"
#include "peer.h"

static void start(void) { boot(8, 16); }

static void check_works(struct enet_options options) {
    enet = options;
    start();
    exchange(100, true);
}

TEST(a_device_that_the_boot_loader_never_used_gets_1_gbps) {
    check_works((struct enet_options){UNUSED, .link_mbps = 1000});
}

TEST(a_100_mbps_link_keeps_its_speed) {
    check_works((struct enet_options){HALTED, .link_mbps = 100});
}

TEST(a_10_mbps_link_keeps_its_speed) {
    check_works((struct enet_options){HALTED, .link_mbps = 10});
}

TEST(the_boot_loaders_clock_delays_are_kept) {
    check_works((struct enet_options){HALTED, .link_mbps = 1000, .clock_delays = true});
}

TEST(a_running_device_is_stopped_before_the_reset) {
    check_works((struct enet_options){RUNNING, .link_mbps = 1000});
}

TEST(the_stop_waits_for_a_frame_on_the_slowest_link) {
    check_works((struct enet_options){RUNNING, .link_mbps = 10});
}

TEST(a_stop_that_never_completes_does_not_hang_the_driver) {
    check_works((struct enet_options){RUNNING, .link_mbps = 1000, .link_down = true});
}

TEST(a_reset_that_never_completes_faults) {
    enet.reset_hangs = true;
    CHECK(traps(start));
}

TEST_EACH_MODE(both_parts_of_a_frame_longer_than_a_buffer_are_dropped) {
    start();
    uint32_t address;
    CHECK(device_receive(2000, false, &address));
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.rx.active), 0);
    CHECK_EQUAL(drop_counts[DROP_RX_ERROR], 2);
    CHECK_EQUAL(fill_rx_ring(), 8);
}

TEST_EACH_MODE(nothing_is_stranded_when_both_directions_coalesce) {
    settings.nic.rx_coalescing = (struct coalescing_config){5, 50000};
    settings.nic.tx_coalescing = (struct coalescing_config){128, 131000};
    start();
    exchange(5000, true);
}

TEST_EACH_MODE(an_rx_interrupt_comes_after_so_many_frames_or_so_long) {
    settings.nic.rx_coalescing = (struct coalescing_config){3, 50000};
    start();
    uint32_t address;
    for (uint32_t frames = 1; frames <= 4; frames++) {
        CHECK(device_receive(60, false, &address));
        kernel_run();
        CHECK_EQUAL(peer_count(&settings.rx.active), frames < 3 ? 0 : 3);
    }
    kernel_run_after(49000);
    CHECK_EQUAL(peer_count(&settings.rx.active), 3);
    kernel_run_after(1000);
    CHECK_EQUAL(peer_count(&settings.rx.active), 4);
}

TEST_EACH_MODE(an_awaited_buffer_is_back_after_the_longest_tx_delay) {
    settings.nic.tx_coalescing = (struct coalescing_config){255, 33000000};
    start();
    struct buffer frame;
    submit(0, 60 | AWAITED_BACK);
    CHECK(device_send(&frame));
    kernel_run_after(32999000);
    CHECK_EQUAL(peer_count(&settings.tx.free), 0);
    kernel_run_after(1000);
    CHECK_EQUAL(peer_count(&settings.tx.free), 1);
}

TEST_EACH_MODE(a_last_frame_leaves_though_its_doorbell_came_just_after_a_stop) {
    enet.doorbells_lost = 3;
    start();
    struct buffer frame;
    for (uint32_t i = 0; i < 16; i++) {
        submit(i, 60);
        CHECK(device_send(&frame));
    }
}

TEST_EACH_MODE(a_last_frame_leaves_though_its_doorbell_came_just_before_a_stop) {
    enet.stops_early = true;
    enet.doorbells_lost = 3;
    settings.nic.tx_coalescing = (struct coalescing_config){128, 131000};
    start();
    struct buffer frame;
    submit(0, 60);
    submit(1, 61);
    CHECK(device_send(&frame) && !device_send(&frame));
    kernel_run_after(131000);
    CHECK(device_send(&frame));
    CHECK_EQUAL(frame.length, 61);
}

TEST_EACH_MODE(a_whole_batch_leaves_though_the_device_reached_it_before_its_doorbell) {
    enet.stops_early = enet.outruns_driver = true;
    start();
    submit(0, 60);
    peer_put(&settings.tx.active, TX_DMA + BUFFER_SIZE, 61);
    submit(2, 62);
    for (uint32_t length = 61; length <= 62; length++) {
        struct buffer frame;
        CHECK(device_send(&frame));
        CHECK_EQUAL(frame.length, length);
        kernel_run();
    }
}

TEST_EACH_MODE(nothing_is_stranded_by_lost_doorbells) {
    check_works((struct enet_options){.link_mbps = 1000, .doorbells_lost = 2, .stops_early = true});
}

TEST(a_doorbell_that_is_never_heard_does_not_hang_the_driver) {
    enet.doorbells_lost = UINT32_MAX;
    start();
    struct buffer frame;
    submit(0, 60);
    CHECK(device_send(&frame));
    submit(1, 60);
    CHECK_EQUAL(fill_rx_ring(), 8);
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.rx.active), 8);
}

TEST_EACH_MODE(a_bus_error_faults_the_driver) {
    start();
    CHECK(!traps(kernel_run));
    enet_bus_error();
    CHECK(traps(kernel_run));
}

static uint32_t delivered_at_once(uint32_t frames) {
    for (uint32_t address; frames--;) {
        CHECK(device_receive(60, false, &address));
    }
    kernel_run();
    uint32_t delivered = peer_count(&settings.rx.active);
    give_back_all();
    return delivered;
}

TEST(the_rx_interrupt_coalesces_during_a_stream_and_no_longer, lazy) {
    settings.nic.tx_coalescing = (struct coalescing_config){128, 131000};
    boot(64, 128);
    CHECK_EQUAL(delivered_at_once(1), 1);
    CHECK_EQUAL(delivered_at_once(2), 2);
    CHECK_EQUAL(delivered_at_once(64 / 8 - 1), 0);
    kernel_run_after(131000);
    CHECK_EQUAL(delivered_at_once(0), 64 / 8 - 1);
    CHECK_EQUAL(delivered_at_once(1), 0);
    kernel_run_after(131000);
    CHECK_EQUAL(delivered_at_once(1), 2);
}

static _Atomic uint64_t refused;

/* By zlib's CRC-32, these addresses' hashes are 30, 37 and 30. */
static void start_with_filter(uint32_t slots) {
    settings.filter = (struct filter_config){
        (uintptr_t)&refused, 3, {0x525401000000, 0x525401000002, 0x525401000041}};
    boot(slots, 2 * slots);
}

static uint64_t hashes_refused_for(uint32_t ports) {
    refused = ports;
    kernel.pending |= 1ULL << settings.rx.active.channel;
    kernel_run();
    uint64_t hashes = 0;
    for (unsigned hash = 0; hash < 64; hash++) {
        hashes |= (uint64_t)!enet_accepts(hash, false) << hash;
        CHECK(enet_accepts(hash, true));
    }
    return hashes;
}

TEST(an_address_is_refused_unless_another_port_shares_its_hash, lazy) {
    start_with_filter(8);
    CHECK_EQUAL(hashes_refused_for(2), 1ULL << 37);
    CHECK_EQUAL(hashes_refused_for(1), 0);
    CHECK_EQUAL(hashes_refused_for(5), 1ULL << 30);
    CHECK_EQUAL(hashes_refused_for(0), 0);
}

static uint32_t received_before_sending;

static void flood(void) {
    struct buffer frame;
    if (!received_before_sending && device_send(&frame)) {
        received_before_sending = peer_count(&settings.rx.active);
    }
    if (peer_count(&settings.rx.active) == 4 && !peer_count(&settings.tx.active)) {
        peer_put(&settings.tx.active, TX_DMA, 60);
    }
    (void)fill_rx_ring();
}

TEST(an_endless_rx_backlog_puts_off_sending_by_one_lap_of_the_ring, lazy) {
    settings.serving.batch = 4;
    start_with_filter(16);
    flood();
    cpu.meanwhile = flood;
    kernel_run();
    CHECK_EQUAL(received_before_sending, 16);
}
