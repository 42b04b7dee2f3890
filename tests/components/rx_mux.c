/* The Rx mux, with two clients and ARP. The test plays the driver and the ports. */
#include <string.h>

#include "check.h"
#include "cpu.h"
#include "kernel.h"
#include "lib/ethernet.h"
#include "peer.h"

enum { A, B, ARP, PORTS, QUOTA = 8, RING = 8, POOL = RING + PORTS * QUOTA };
enum { LARGE_QUOTA = 512, LARGEST_POOL = 4 * LARGE_QUOTA };

#define DMA 0x80000000U
#define BROADCAST 0xffffffffffffULL

extern const struct rx_mux_config *config;
extern uint8_t *ledger;
static struct rx_mux_config settings;
static const uint64_t macs[PORTS] = {0x525401000000, 0x525401000001, BROADCAST};
static uint8_t dma_written[LARGEST_POOL][MAC_SIZE];
static uint32_t stale_lines[LARGEST_POOL]; /* a bit each */

/* The mux sees what the NIC wrote only once it has invalidated the line. */
static void refetch(uintptr_t line) {
    uintptr_t offset = line - settings.driver.pool.address;
    stale_lines[offset / BUFFER_SIZE] &= ~(1U << offset % BUFFER_SIZE / CACHE_LINE);
    if (offset % BUFFER_SIZE == 0) {
        memcpy((void *)line, dma_written[offset / BUFFER_SIZE], MAC_SIZE);
    }
}

static const struct link_config *port(int index) { return &settings.ports[index].link; }

static void configure_with(uint32_t quota, uint32_t pool) {
    static uint8_t ledger_memory[LARGEST_POOL];
    settings.driver = new_link(pool, PORTS, DMA);
    settings.port_count = PORTS;
    for (int i = 0; i < PORTS; i++) {
        settings.ports[i] = (struct rx_port_config){new_link(quota, i, 0), macs[i], quota};
        settings.ports[i].link.pool = settings.driver.pool;
    }
    config = &settings;
    ledger = ledger_memory;
    cpu.on_invalidate = refetch;
}

static void configure(void) { configure_with(QUOTA, POOL); }

static void boot(void) {
    configure();
    init();
}

static uint32_t queue_frame(uint64_t mac, uint32_t length) {
    uint32_t address = peer_take(&settings.driver.free).offset;
    write_big_endian(dma_written[(address - DMA) / BUFFER_SIZE], MAC_SIZE, mac);
    stale_lines[(address - DMA) / BUFFER_SIZE] = (2U << (length - 1) / CACHE_LINE) - 1;
    peer_put(&settings.driver.active, address, length);
    return address - DMA;
}

static uint32_t arrive(uint64_t mac, uint32_t length) {
    uint32_t offset = queue_frame(mac, length);
    kernel_run();
    return offset;
}

/* A lazy mux leaves returned buffers until it next runs, so make it run. */
static void collect_returns(void) {
    if (signalling == SIGNAL_LAZY) {
        kernel.pending |= 1ULL << settings.driver.active.channel;
    }
    kernel_run();
}

static void give_back(int index) {
    uint32_t offset = peer_take(&port(index)->active).offset;
    CHECK_EQUAL(stale_lines[offset / BUFFER_SIZE], 0);
    peer_put(&port(index)->free, offset, 0);
}

static void give_back_all(int index) {
    while (peer_count(&port(index)->active)) {
        give_back(index);
    }
    collect_returns();
}

static void fill_port(int index) {
    for (int i = 0; i < QUOTA; i++) {
        arrive(macs[index], 60);
    }
}

TEST_EACH_MODE(a_frame_is_invalidated_and_lent_to_the_port_with_its_mac) {
    boot();
    for (int i = 0; i < PORTS; i++) {
        uint32_t offset = arrive(macs[i], 1514);
        CHECK_EQUAL(cpu.invalidated.lines, 24 * (i + 1));
        struct buffer frame = peer_take(&port(i)->active);
        CHECK(frame.offset == offset && frame.length == 1514);
        peer_put(&port(i)->free, offset, 0);
        collect_returns();
        check_all_free(&settings.driver, DMA);
    }
    CHECK_EQUAL(all_drops(), 0);
}

TEST_EACH_MODE(frames_for_nobody_or_of_bad_length_are_counted_and_recycled) {
    boot();
    arrive(macs[A] ^ 1ULL << 41, 60);
    arrive(macs[A], 13);
    arrive(macs[A], 1515);
    CHECK_EQUAL(drop_counts[DROP_UNKNOWN_MAC], 1);
    CHECK_EQUAL(drop_counts[DROP_BAD_LENGTH], 2);
    check_all_free(&settings.driver, DMA);
}

TEST_EACH_MODE(a_frozen_client_and_a_broadcast_flood_harm_nobody_else) {
    boot();
    for (int i = 0; i < 1000; i++) {
        arrive(macs[A], 60);
        arrive(BROADCAST, 60);
        arrive(macs[B], 60);
        CHECK_EQUAL(peer_count(&port(B)->active), 1);
        give_back_all(B);
        CHECK(peer_count(&settings.driver.free) >= RING + QUOTA);
    }
    CHECK_EQUAL(drop_counts[DROP_OVER_QUOTA], 2 * (1000 - QUOTA));
    CHECK_EQUAL(all_drops(), 2 * (1000 - QUOTA));
    give_back_all(A);
    give_back_all(ARP);
    check_all_free(&settings.driver, DMA);
}

/* Its queue never fills, so only the quota stops it. */
TEST_EACH_MODE(a_client_that_takes_its_frames_and_keeps_them_gets_only_its_quota) {
    boot();
    uint32_t kept = 0;
    for (int i = 0; i < POOL; i++) {
        arrive(macs[A], 60);
        for (; peer_count(&port(A)->active); kept++) {
            peer_take(&port(A)->active);
        }
    }
    CHECK_EQUAL(kept, QUOTA);
}

TEST_EACH_MODE(returned_buffers_are_collected_before_a_frame_is_dropped) {
    boot();
    fill_port(A);
    give_back(A);
    arrive(macs[A], 60);
    CHECK_EQUAL(all_drops(), 0);
}

TEST_EACH_MODE(a_lone_frames_return_wakes_the_mux_unless_lazy) {
    boot();
    arrive(macs[A], 60);
    give_back(A);
    CHECK_EQUAL(kernel.pending != 0, signalling != SIGNAL_LAZY);
}

TEST_EACH_MODE(with_every_client_full_a_lazy_mux_stops_and_then_goes_on) {
    boot();
    fill_port(A);
    fill_port(B);
    for (int i = 0; i < 3; i++) {
        arrive(macs[B], 60);
    }
    if (signalling != SIGNAL_LAZY) {
        CHECK_EQUAL(drop_counts[DROP_OVER_QUOTA], 3);
        return;
    }
    for (uint32_t waiting = 3; waiting > 0; waiting--) {
        CHECK_EQUAL(peer_count(&settings.driver.active), waiting);
        give_back(B);
        kernel_run();
        CHECK_EQUAL(peer_count(&port(B)->active), QUOTA);
    }
    CHECK_EQUAL(peer_count(&settings.driver.active) + all_drops(), 0);
}

TEST_EACH_MODE(a_mux_drops_for_a_nic_that_never_does, mux_drops) {
    boot();
    fill_port(A);
    fill_port(B);
    arrive(macs[B], 60);
    CHECK_EQUAL(drop_counts[DROP_OVER_QUOTA], 1);
    give_back(B);
    arrive(macs[B], 60);
    CHECK_EQUAL(peer_count(&port(B)->active), QUOTA);
    CHECK_EQUAL(drop_counts[DROP_OVER_QUOTA], 1);
}

TEST_EACH_MODE(a_frozen_clients_frames_do_not_block_one_that_was_full) {
    boot();
    fill_port(A);
    fill_port(B);
    for (int i = 0; i < RING; i++) {
        arrive(macs[A], 60);
    }
    give_back(B);
    arrive(macs[B], 60);
    CHECK_EQUAL(peer_count(&port(B)->active), QUOTA);
    CHECK_EQUAL(drop_counts[DROP_OVER_QUOTA], RING);
}

TEST_EACH_MODE(beside_a_full_port_lent_frames_are_invalidated_whole_and_dropped_ones_are_not) {
    boot();
    fill_port(A);
    for (uint32_t length = ETHERNET_HEADER_SIZE; length <= ETHERNET_MAX_FRAME; length++) {
        arrive(macs[B], length);
        give_back(B);
    }
    uint64_t lines = cpu.invalidated.lines;
    arrive(macs[A], 1514);
    CHECK_EQUAL(cpu.invalidated.lines - lines, 2);
}

/* The driver masks its interrupt while it lacks buffers, and counts on this. */
TEST_EACH_MODE(a_mux_with_no_backlog_has_left_the_driver_a_rings_worth) {
    boot();
    for (int round = 0; round < 5000; round++) {
        for (uint32_t n = random_below(12); n > 0 && peer_count(&settings.driver.free); n--) {
            queue_frame(macs[random_below(PORTS)], 60 + random_below(1455));
        }
        int index = (int)random_below(PORTS);
        for (uint32_t n = random_below(8); n > 0 && peer_count(&port(index)->active); n--) {
            give_back(index);
        }
        kernel_run();
        if (peer_count(&settings.driver.active)) {
            CHECK(peer_count(&port(A)->active) == QUOTA && peer_count(&port(B)->active) == QUOTA);
        } else {
            CHECK(peer_count(&settings.driver.free) >= RING);
        }
    }
}

TEST_EACH_MODE(a_port_can_return_only_what_it_holds_and_only_once) {
    boot();
    uint32_t own = arrive(macs[A], 60);
    uint32_t others = arrive(macs[B], 60);
    uint32_t last = arrive(macs[A], 60);
    const uint32_t offsets[] = {others, last + 1, POOL * BUFFER_SIZE, -BUFFER_SIZE, own, own};
    for (int i = 0; i < 6; i++) {
        peer_put(&port(A)->free, offsets[i], 0);
    }
    collect_returns();
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], 5);
    CHECK_EQUAL(peer_count(&settings.driver.free), POOL - 2);
    peer_put(&port(A)->free, last, 0);
    give_back_all(B);
    check_all_free(&settings.driver, DMA);
}

static uint64_t rejects_before_delivery;

static void note_first_delivery(void) {
    if (peer_count(&port(B)->active) && !rejects_before_delivery) {
        rejects_before_delivery = drop_counts[DROP_BAD_DESCRIPTOR];
    }
}

TEST_EACH_MODE(bad_returns_do_not_hold_up_another_ports_frame) {
    boot();
    uint32_t held = arrive(macs[A], 60);
    for (int i = 0; i < QUOTA; i++) {
        peer_put(&port(A)->free, held + BUFFER_SIZE * 4, 0);
    }
    shared(&port(B)->active)->wake_at = shared(&port(B)->active)->head;
    cpu.meanwhile = note_first_delivery;
    arrive(macs[B], 60);
    /* One a look, and a mux that is not lazy looks before it routes and after. */
    CHECK_EQUAL(rejects_before_delivery, signalling == SIGNAL_LAZY ? 1 : 2);
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], QUOTA);
}

TEST(a_quota_larger_than_its_queue_is_refused) {
    configure();
    settings.ports[B].quota++;
    CHECK(traps(init));
}

static void broadcast_udp(uint16_t to_port, uint64_t about, uint32_t length) {
    uint8_t *frame = buffer_bytes(&settings.driver, queue_frame(BROADCAST, length));
    write_big_endian(frame + 12, 3, 0x080045);
    frame[23] = 17;
    write_big_endian(frame + 36, 2, to_port);
    write_big_endian(frame + 70, MAC_SIZE, about);
    kernel_run();
}

TEST_EACH_MODE(a_broadcast_dhcp_reply_goes_to_the_client_that_it_names_and_no_other) {
    boot();
    broadcast_udp(68, macs[B], 300);
    broadcast_udp(68, 0x020000000009, 300);
    broadcast_udp(67, macs[A], 300);
    broadcast_udp(68, macs[A], 75);
    CHECK_EQUAL(peer_count(&port(A)->active), 0);
    CHECK_EQUAL(peer_count(&port(B)->active), 1);
    CHECK_EQUAL(peer_count(&port(ARP)->active), 2);
    CHECK_EQUAL(drop_counts[DROP_UNKNOWN_MAC], 1);
}

static _Atomic uint64_t refused;

static void boot_with_filter(uint32_t quota) {
    configure_with(quota, LARGEST_POOL);
    settings.refused = (uintptr_t)&refused;
    settings.refusal_channel = PORTS;
    init();
}

static void arrive_for_a(uint32_t frames) {
    while (frames--) {
        arrive(macs[A], 60);
    }
}

static void give_back_of_a(uint32_t frames) {
    while (frames--) {
        give_back(A);
        kernel_run();
    }
}

TEST(a_port_is_refused_from_its_first_drop_until_it_holds_a_sixth_of_its_quota, lazy) {
    boot_with_filter(LARGE_QUOTA);
    arrive_for_a(LARGE_QUOTA);
    CHECK_EQUAL(refused, 0);
    uint64_t signals = kernel.signals[PORTS];
    arrive_for_a(1);
    CHECK(refused == 1 << A && kernel.signals[PORTS] == signals + 1);
    give_back_of_a(LARGE_QUOTA - LARGE_QUOTA / 6 - 1);
    CHECK_EQUAL(refused, 1 << A);
    give_back_of_a(1);
    CHECK(refused == 0 && kernel.signals[PORTS] == signals + 2);
}

TEST(an_overloaded_port_is_refused_at_a_third_of_its_quota_until_it_has_kept_up_for_long, lazy) {
    boot_with_filter(LARGE_QUOTA);
    arrive_for_a(LARGE_QUOTA + 1);
    give_back_of_a(LARGE_QUOTA);
    arrive_for_a(LARGE_QUOTA / 3 + 1);
    CHECK_EQUAL(refused, 1 << A);
    give_back_of_a(LARGE_QUOTA / 3 + 1);
    for (int i = 0; i < 5 * LARGE_QUOTA; i++) {
        arrive_for_a(1);
        give_back_of_a(1);
    }
    arrive_for_a(LARGE_QUOTA);
    CHECK(refused == 0 && all_drops() == 1);
}

TEST(a_port_with_a_small_quota_is_never_refused, lazy) {
    boot_with_filter(QUOTA);
    arrive_for_a(2 * QUOTA);
    CHECK(refused == 0 && drop_counts[DROP_OVER_QUOTA] == QUOTA);
}

TEST(with_room_to_spare_buffers_go_back_to_the_driver_eight_at_a_time, lazy) {
    boot_with_filter(LARGE_QUOTA);
    for (uint32_t i = 0; i < 100; i++) {
        arrive_for_a(1);
        CHECK_EQUAL(peer_count(&settings.driver.free), LARGEST_POOL - 1 - i % 8);
        give_back_of_a(1);
    }
}
