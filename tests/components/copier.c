/* The copier. The test plays both of its neighbours. */
#include <string.h>

#include "check.h"
#include "cpu.h"
#include "kernel.h"
#include "peer.h"

enum { BUFFERS = 64 };

extern const struct copier_config *config;
static struct copier_config settings;

static void boot(bool with_spares) {
    settings =
        (struct copier_config){.from = new_link(BUFFERS, 0, 0), .to = new_link(BUFFERS, 1, 0)};
    if (with_spares) {
        add_spares(&settings.to);
    }
    config = &settings;
    peer_stock(&settings.from, 0);
    init();
}

static void send(uint32_t length, uint8_t fill) {
    uint32_t offset = peer_take(&settings.from.free).offset;
    memset(buffer_bytes(&settings.from, offset), fill, BUFFER_SIZE);
    peer_put(&settings.from.active, offset, length);
}

/* Bytes past the frame are an earlier frame's, perhaps another client's, and must stay behind. */
static void expect(uint32_t length, uint8_t fill) {
    struct buffer copy = peer_take(&settings.to.active);
    CHECK_EQUAL(copy.length, length);
    for (uint32_t i = 0; i < BUFFER_SIZE; i++) {
        CHECK_EQUAL(buffer_bytes(&settings.to, copy.offset)[i], i < length ? fill : 0);
    }
}

static void check_frames_wait(bool with_spares) {
    boot(with_spares);
    for (uint32_t i = 0; i < BUFFERS; i++) {
        send(14 + 23 * i, i + 1);
    }
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.to.active), 0);
    peer_stock(&settings.to, 0);
    kernel_run();
    for (uint32_t i = 0; i < BUFFERS; i++) {
        expect(14 + 23 * i, i + 1);
    }
    check_all_free(&settings.from, 0);
    CHECK_EQUAL(all_drops() + cpu.cleaned.lines, 0);
}

TEST_EACH_MODE(frames_wait_for_a_buffer_and_are_then_copied_exactly_and_in_order) {
    check_frames_wait(false);
}

TEST_EACH_MODE(frames_wait_for_a_spare_too) { check_frames_wait(true); }

static void check_finished_before_published(void) {
    CHECK(peer_count(&settings.to.active) <= 4 * cpu.cache_barriers);
}

TEST_EACH_MODE(frames_for_the_nic_are_cleaned_with_one_barrier_before_each_batch_is_seen) {
    settings = (struct copier_config){.from = new_link(BUFFERS, 0, 0),
                                      .to = new_link(BUFFERS, 1, 0x70000000),
                                      .serving.batch = 4};
    config = &settings;
    peer_stock(&settings.from, 0);
    init();
    peer_stock(&settings.to, 0);
    for (int i = 0; i < 10; i++) {
        send(1514, 1);
    }
    cpu.meanwhile = check_finished_before_published;
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.to.active), 10);
    CHECK_EQUAL(cpu.cleaned.lines, 10 * 24);
    CHECK_EQUAL(cpu.cleaned.last_line % BUFFER_SIZE, 23 * CACHE_LINE);
    CHECK_EQUAL(cpu.cache_barriers, 3);
}

static void check_bad_buffers(bool with_spares) {
    boot(with_spares);
    send(60, 7);
    const uint32_t offsets[] = {BUFFERS * BUFFER_SIZE, BUFFERS * BUFFER_SIZE - 1, -BUFFER_SIZE, 0};
    for (int i = 0; i < 4; i++) {
        peer_put(&settings.to.free, offsets[i], UINT32_MAX);
    }
    kernel_run();
    expect(60, 7);
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], 3);
}

TEST_EACH_MODE(bad_buffers_from_the_client_are_skipped_and_cost_no_frame) {
    check_bad_buffers(false);
}

TEST_EACH_MODE(bad_buffers_never_become_spares) { check_bad_buffers(true); }

TEST_EACH_MODE(lone_frames_all_go_through_one_spare) {
    boot(true);
    peer_stock(&settings.to, 0);
    for (int i = 0; i < 200; i++) {
        send(60, i);
        kernel_run();
        uint32_t offset = peer_take(&settings.to.active).offset;
        CHECK_EQUAL(offset, (BUFFERS - 1) * BUFFER_SIZE);
        peer_put(&settings.to.free, offset, 0);
        CHECK_EQUAL(kernel.pending, 0);
    }
}

TEST_EACH_MODE(bad_frames_from_the_client_are_not_copied) {
    boot(false);
    peer_stock(&settings.to, 0);
    send(BUFFER_SIZE + 1, 1);
    peer_put(&settings.from.active, BUFFERS * BUFFER_SIZE, 60);
    send(1514, 2);
    kernel_run();
    expect(1514, 2);
    CHECK(drop_counts[DROP_BAD_LENGTH] == 1 && drop_counts[DROP_BAD_DESCRIPTOR] == 1);
    check_all_free(&settings.from, 0);
}

static const uint8_t own_ip_frame[34] = {[6] = 2, 0, 0, 0, 0, 7, 8, 0, [26] = 10, 0, 2, 15};
static const uint8_t own_arp_frame[34] = {[6] = 2, 0, 0, 0, 0, 7,  8, 6, [22] = 2,
                                          0,       0, 0, 0, 7, 10, 0, 2, 15};

/* The bytes, as a set of bits, whose change keeps the frame from passing. */
static uint64_t checked_bytes(const uint8_t *frame, uint64_t ip) {
    settings = (struct copier_config){.from = new_link(BUFFERS, 0, 0),
                                      .to = new_link(BUFFERS, 1, 0),
                                      .sender = {0x020000000007, ip}};
    config = &settings;
    init();
    peer_stock(&settings.to, 0);
    uint64_t checked = 0;
    for (unsigned changed = 0; changed < sizeof own_ip_frame; changed++) {
        uint32_t offset = peer_take(&settings.from.free).offset;
        uint8_t *bytes = memcpy(buffer_bytes(&settings.from, offset), frame, sizeof own_ip_frame);
        bytes[changed] ^= 0x81;
        peer_put(&settings.from.active, offset, sizeof own_ip_frame);
        kernel_run();
        if (peer_count(&settings.to.active)) {
            uint8_t *copy = buffer_bytes(&settings.to, peer_take(&settings.to.active).offset);
            CHECK(memcmp(copy, bytes, sizeof own_ip_frame) == 0);
        } else {
            checked |= 1ULL << changed;
        }
    }
    CHECK_EQUAL(drop_counts[DROP_FORGED_SOURCE], __builtin_popcountll(checked));
    check_all_free(&settings.from, 0);
    return checked;
}

TEST(an_ip_frame_must_have_the_clients_addresses, tx) {
    CHECK_EQUAL(checked_bytes(own_ip_frame, 0x0a00020f), 0xffULL << 6 | 0xfULL << 26);
}

TEST(an_arp_frame_must_have_them_in_its_body_too, tx) {
    CHECK_EQUAL(checked_bytes(own_arp_frame, 0x0a00020f), 0xffULL << 6 | 0x3ffULL << 22);
}

TEST(a_leased_address_is_not_checked, tx) {
    CHECK_EQUAL(checked_bytes(own_ip_frame, 0), 0xffULL << 6);
}
