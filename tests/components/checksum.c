#include "client/checksum.h"

#include <string.h>

#include "check.h"
#include "client/outgoing.h"
#include "lwip/pbuf.h"

static uint8_t data[UINT16_MAX + 8];

/* RFC 1071, a big-endian word at a time. */
static uint16_t reference(const uint8_t *bytes, int size) {
    uint32_t sum = 0;
    for (int i = 0; i < size; i += 2) {
        sum += bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return sum;
}

static void compare(int start, int size) {
    uint16_t sum = ones_complement_sum(data + start, size);
    CHECK_EQUAL(__builtin_bswap16(sum), reference(data + start, size));
    static uint8_t copy[sizeof data];
    uint8_t beyond = copy[size];
    CHECK_EQUAL(fold_sum(copy_and_sum(copy, data + start, size)), sum);
    CHECK(memcmp(copy, data + start, size) == 0 && copy[size] == beyond);
}

static void compare_all(void) {
    for (int start = 0; start < 8; start++) {
        for (int size = 0; size <= 1514; size++) {
            compare(start, size);
        }
        compare(start, UINT16_MAX);
    }
}

TEST(random_bytes_match_the_reference_at_every_size_and_alignment) {
    for (size_t i = 0; i < sizeof data; i++) {
        data[i] = random_below(256);
    }
    compare_all();
}

TEST(no_carry_is_lost) {
    memset(data, 0xff, sizeof data);
    compare_all();
}

TEST(zeros_sum_to_zero) { compare_all(); }

/* Sums that land on, or just beside, all ones: where a carry makes another carry. */
TEST(carries_that_ripple_through_every_fold_are_kept) {
    const uint64_t words[] = {0,          1,          2,          UINT64_MAX, UINT64_MAX - 1,
                              UINT32_MAX, 1ULL << 32, 1ULL << 63, 0xffff,     0x10000,
                              ~0xffffULL, ~0ULL << 32};
    for (int round = 0; round < 20000; round++) {
        int size = (int)random_below(round % 2 ? 32 : 600);
        for (int at = 0; at < size; at += 8) {
            uint64_t word = random_below(2) ? UINT64_MAX : words[random_below(12)];
            memcpy(data + at, &word, sizeof word);
        }
        compare(0, size);
    }
}

TEST(udp_and_tcp_get_their_checksums_as_they_are_copied_and_nothing_else_changes) {
    enum { TYPE = 12, PROTOCOL = 23, ADDRESSES = 26, SEGMENT = 34, HEADERS = 54 };
    const struct {
        uint8_t type, protocol, checksum_at;
    } kinds[] = {{0x00, 17, 40}, {0x00, 6, 50}, {0x00, 1, 0}, {0x06, 17, 0}}; /* then ICMP, ARP */
    static uint8_t sent[1514];
    for (int round = 0; round < 4000; round++) {
        uint16_t size = HEADERS + random_below(sizeof sent - HEADERS + 1);
        uint16_t first = random_below(2) ? size : HEADERS + random_below(size - HEADERS + 1);
        for (int i = 0; i < size; i++) {
            data[i] = random_below(256);
        }
        int at = kinds[round % 4].checksum_at;
        data[TYPE] = 0x08, data[TYPE + 1] = kinds[round % 4].type;
        data[PROTOCOL] = kinds[round % 4].protocol;
        data[at] = data[at + 1] = 0;
        struct pbuf rest = {.payload = data + first, .len = size - first};
        struct pbuf frame = {
            .next = rest.len ? &rest : NULL, .payload = data, .tot_len = size, .len = first};
        copy_frame_with_checksum(sent, &frame);
        if (at) {
            uint32_t sum = reference(sent + ADDRESSES, size - ADDRESSES);
            CHECK_EQUAL((sum + data[PROTOCOL] + size - SEGMENT) % 0xffff, 0);
            sent[at] = sent[at + 1] = 0;
        }
        CHECK(memcmp(sent, data, size) == 0);
    }
}
