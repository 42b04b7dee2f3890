/* The echo client with lwIP. The test plays the copier, the Tx mux and a peer at 10.0.2.2. */
#include <string.h>

#include "check.h"
#include "cpu.h"
#include "kernel.h"
#include "lib/clock.h"
#include "lib/ethernet.h"
#include "peer.h"

enum { RX_BUFFERS = 128, TX_BUFFERS = 4, HEADERS = 42, PAYLOAD = 100 };
enum { ETHER_TYPE = 12, DESTINATION_PORT = 36, ARP = 0x0806, IPV4 = 0x0800 };

extern const struct client_config *config;
static struct client_config settings;

static const uint8_t udp_headers[] = "\x52\x54\x01\x00\x00\x00\x02\x11\x22\x33\x44\x55\x08\x00"
                                     "\x45\x00\x00\x80\x00\x00\x00\x00\x40\x11\x62\x5d"
                                     "\x0a\x00\x02\x02\x0a\x00\x02\x0f"
                                     "\x9c\x40\x04\xd3\x00\x6c\x00\x00";
static const uint8_t arp_reply[] = "\x52\x54\x01\x00\x00\x00\x02\x11\x22\x33\x44\x55\x08\x06"
                                   "\x00\x01\x08\x00\x06\x04\x00\x02"
                                   "\x02\x11\x22\x33\x44\x55\x0a\x00\x02\x02"
                                   "\x52\x54\x01\x00\x00\x00\x0a\x00\x02\x0f";

static void boot_with(uint64_t replies, uint32_t tx_buffers, bool trusts_rx_checksums) {
    static uint64_t heap[HEAP_SIZE / sizeof(uint64_t)];
    settings = (struct client_config){
        .heap = (uintptr_t)heap,
        .rx = new_link(RX_BUFFERS, 0, 0),
        .tx = new_link(tx_buffers, 1, 0),
        .host = {0x525401000000, 0x0a00020f},
        .netmask = 0xffffff00,
        .timer_channel = TIMER_CHANNEL,
        .arp_channel = NO_CHANNEL,
        .app = "echo",
        .replies = replies,
        .trusts_rx_checksums = trusts_rx_checksums,
    };
    if (signalling == SIGNAL_LAZY) { /* so that both orders of reuse are run */
        add_spares(&settings.tx);
    }
    config = &settings;
    init();
    peer_stock(&settings.tx, 0);
}

static void boot(uint64_t replies) { boot_with(replies, TX_BUFFERS, false); }

static uint8_t *deliver(const uint8_t *headers, uint8_t fill) {
    uint32_t offset = peer_take(&settings.rx.free).offset;
    uint8_t *frame = buffer_bytes(&settings.rx, offset);
    memcpy(frame, headers, HEADERS);
    memset(frame + HEADERS, fill, PAYLOAD);
    peer_put(&settings.rx.active, offset, HEADERS + PAYLOAD);
    return frame;
}

static const uint8_t *expect(uint16_t ether_type) {
    kernel_run();
    struct buffer sent = peer_take(&settings.tx.active);
    uint32_t offset = sent.offset;
    CHECK_EQUAL(sent.length, HEADERS + (ether_type == IPV4 ? PAYLOAD : 0));
    peer_put(&settings.tx.free, offset, 0);
    const uint8_t *frame = buffer_bytes(&settings.tx, offset);
    CHECK_EQUAL(read_big_endian(frame + ETHER_TYPE, 2), ether_type);
    return frame;
}

static uint16_t sum_of(const uint8_t *bytes, int size, uint32_t sum) {
    for (int i = 0; i < size; i += 2) {
        sum += read_big_endian(bytes + i, 2);
    }
    return sum % 0xffff; /* 0 if the checksum among them is right */
}

enum { IP = 14, ADDRESSES = 26, UDP = 34, UDP_SIZE = 8 + PAYLOAD, UDP_PROTOCOL = 17 };

static void check_headers(const uint8_t *frame) {
    CHECK_EQUAL(read_big_endian(frame, MAC_SIZE), 0x021122334455);
    CHECK_EQUAL(read_big_endian(frame + MAC_SIZE, MAC_SIZE), settings.host.mac);
    CHECK_EQUAL(read_big_endian(frame + IP + 2, 2), UDP - IP + UDP_SIZE);
    CHECK_EQUAL(read_big_endian(frame + ADDRESSES, 8), 0x0a00020f0a000202);
    CHECK_EQUAL(read_big_endian(frame + UDP + 4, 2), UDP_SIZE);
    CHECK_EQUAL(sum_of(frame + IP, UDP - IP, 0), 0);
}

static void expect_echo(uint8_t fill) {
    const uint8_t *frame = expect(IPV4);
    check_headers(frame);
    CHECK_EQUAL(sum_of(frame + ADDRESSES, 8 + UDP_SIZE, UDP_PROTOCOL + UDP_SIZE), 0);
    CHECK_EQUAL(read_big_endian(frame + DESTINATION_PORT, 2), 40000);
    for (int i = 0; i < PAYLOAD; i++) {
        CHECK_EQUAL(frame[HEADERS + i], fill);
    }
}

TEST_EACH_MODE(a_reply_waits_for_arp) {
    boot(1);
    deliver(udp_headers, 7);
    expect(ARP);
    deliver(arp_reply, 0);
    expect_echo(7);
    check_all_free(&settings.rx, 0);
}

TEST(a_replys_headers_overwrite_the_requests) {
    boot(1);
    deliver(arp_reply, 0);
    const uint8_t *request = deliver(udp_headers, 7);
    expect_echo(7);
    check_headers(request);
}

TEST_EACH_MODE(several_replies_wait_for_arp_while_their_buffer_is_used_again) {
    boot(3);
    uint8_t *request = deliver(udp_headers, 7);
    expect(ARP);
    check_all_free(&settings.rx, 0);
    memset(request, 0xee, BUFFER_SIZE);
    deliver(arp_reply, 0);
    for (int i = 0; i < 3; i++) {
        expect_echo(7);
    }
    CHECK_EQUAL(peer_count(&settings.tx.active) + all_drops(), 0);
}

TEST_EACH_MODE(one_tx_buffer_is_enough) {
    boot_with(3, 1, false);
    deliver(arp_reply, 0);
    deliver(udp_headers, 1);
    deliver(udp_headers, 2);
    for (int i = 0; i < 6; i++) {
        expect_echo(1 + i / 3);
    }
    CHECK_EQUAL(all_drops(), 0);
}

TEST_EACH_MODE(a_returned_tx_buffer_wakes_no_client_that_has_another) {
    boot(1);
    deliver(arp_reply, 0);
    deliver(udp_headers, 7);
    expect_echo(7);
    CHECK_EQUAL(kernel.pending, 0);
}

TEST(a_client_that_trusts_rx_checksums_still_makes_its_own) {
    boot_with(1, TX_BUFFERS, true);
    deliver(arp_reply, 0);
    deliver(udp_headers, 1)[24 /* IP checksum */] ^= 1;
    deliver(udp_headers, 2)[40 /* UDP checksum */] ^= 1;
    expect_echo(1);
    expect_echo(2);
    CHECK_EQUAL(all_drops(), 0);
}

TEST_EACH_MODE(replies_wait_for_tx_buffers_and_none_is_lost) {
    boot(3);
    deliver(arp_reply, 0);
    for (int i = 0; i < 100; i++) {
        deliver(udp_headers, i);
    }
    for (int i = 0; i < 300; i++) {
        expect_echo(i / 3);
    }
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.tx.active) + all_drops(), 0);
    check_all_free(&settings.rx, 0);
}

TEST(replies_that_cannot_wait_for_arp_are_counted) {
    boot(1);
    for (int i = 0; i < 40; i++) {
        deliver(udp_headers, i);
    }
    expect(ARP);
    CHECK_EQUAL(drop_counts[DROP_SEND_FAILED], 40 - 32);
    check_all_free(&settings.rx, 0);
}

TEST(frames_that_lwip_rejects_are_counted_past_32_bits) {
    boot(1);
    drop_counts[DROP_STACK_REJECTED] = 5000000000;
    const int damaged_bytes[] = {ETHER_TYPE, 24 /* IP checksum */, 40 /* UDP checksum */};
    for (int i = 0; i < 3; i++) {
        deliver(udp_headers, 0)[damaged_bytes[i]] ^= 1;
        kernel_run();
    }
    CHECK_EQUAL(all_drops(), 5000000003);
    check_all_free(&settings.rx, 0);
}

TEST(an_unanswered_arp_request_is_repeated) {
    boot(1);
    deliver(udp_headers, 0);
    expect(ARP);
    kernel_run_after(NS_PER_S);
    expect(ARP);
}

/* The client signals us between batches, and by then there is always more for it. */
static void overload(void) {
    cpu.ticks += cpu.hz / 10;
    if (clock_ns() < 2 * NS_PER_S) {
        while (peer_count(&settings.rx.free)) {
            deliver(udp_headers, 0);
        }
        shared(&settings.rx.free)->wake_at = shared(&settings.rx.free)->tail;
    }
}

TEST(timeouts_run_in_a_client_too_busy_to_sleep) {
    boot(1);
    overload();
    cpu.meanwhile = overload;
    notified(0);
    CHECK(clock_ns() >= 2 * NS_PER_S);
    CHECK(peer_count(&settings.tx.active) >= 2); /* the ARP request, and its repeat */
}
