/* ARP, with two hosts. The test plays the muxes. */
#include <string.h>

#include "arp/calls.h"
#include "arp/sightings.h"
#include "check.h"
#include "kernel.h"
#include "lib/ethernet.h"
#include "lib/mmio.h"
#include "peer.h"

enum { BUFFERS = 64, SIZE = 42 };

extern const struct arp_config *config;
static struct arp_config settings;
static struct sightings tables[2];

/* 10.0.2.2 asks for 10.0.2.16, the second host. */
static const uint8_t request[] = "\xff\xff\xff\xff\xff\xff\x02\x11\x22\x33\x44\x55\x08\x06"
                                 "\x00\x01\x08\x00\x06\x04\x00\x01"
                                 "\x02\x11\x22\x33\x44\x55\x0a\x00\x02\x02"
                                 "\x00\x00\x00\x00\x00\x00\x0a\x00\x02\x10";
static const uint8_t reply[] = "\x02\x11\x22\x33\x44\x55\x52\x54\x01\x00\x00\x01\x08\x06"
                               "\x00\x01\x08\x00\x06\x04\x00\x02"
                               "\x52\x54\x01\x00\x00\x01\x0a\x00\x02\x10"
                               "\x02\x11\x22\x33\x44\x55\x0a\x00\x02\x02";

static char console[256];

uint32_t mmio_read(uintptr_t address) { return (uint32_t)address; }

void mmio_write(uintptr_t address, uint32_t value) {
    (void)address;
    console[strlen(console)] = (char)value;
}

static void boot(void) {
    settings = (struct arp_config){
        .rx = new_link(BUFFERS, 0, 0),
        .tx = new_link(BUFFERS, 1, 0),
        .host_count = 2,
        .hosts = {{0x525401000000, 0x0a00020f}, {0x525401000001, 0x0a000210}},
        .sightings = {(uintptr_t)&tables[0], (uintptr_t)&tables[1]},
    };
    config = &settings;
    init();
}

static uint8_t *ask(uint32_t buffer, uint32_t length) {
    peer_put(&settings.rx.active, buffer * BUFFER_SIZE, length);
    return memcpy(buffer_bytes(&settings.rx, buffer * BUFFER_SIZE), request, SIZE);
}

TEST(each_request_for_a_client_is_answered_in_its_name) {
    boot();
    peer_stock(&settings.tx, 0);
    for (uint32_t i = 0; i < BUFFERS; i++) {
        ask(i, i % 2 ? SIZE : 60);
    }
    kernel_run();
    for (uint32_t i = 0; i < BUFFERS; i++) {
        struct buffer frame = peer_take(&settings.tx.active);
        CHECK_EQUAL(frame.length, SIZE);
        CHECK(memcmp(buffer_bytes(&settings.tx, frame.offset), reply, SIZE) == 0);
    }
    check_all_free(&settings.rx, 0);
}

TEST(anything_else_is_counted_and_returned) {
    boot();
    peer_stock(&settings.tx, 0);
    const int checked_bytes[] = {12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 38, 39, 40, 41};
    for (uint32_t i = 0; i < 14; i++) {
        ask(i, 60)[checked_bytes[i]] ^= 3;
    }
    ask(14, SIZE - 1);
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.tx.active), 0);
    CHECK_EQUAL(drop_counts[DROP_NOT_FOR_US], 15);
    CHECK_EQUAL(peer_count(&settings.rx.free), 15);
}

TEST(without_a_tx_buffer_the_request_is_counted_and_returned) {
    boot();
    ask(0, 60);
    kernel_run();
    CHECK_EQUAL(drop_counts[DROP_NO_TX_BUFFER], 1);
    CHECK_EQUAL(peer_count(&settings.rx.free), 1);
}

enum { FIRST = 5, SECOND = 6, FIRSTS = 0x0a00020f, ASKED = 0x0a000210, OTHER = 0x0a000263 };

static void boot_for_calls(void) {
    boot();
    settings.call_channels[0] = FIRST;
    settings.call_channels[1] = SECOND;
    peer_stock(&settings.tx, 0);
}

static bool call(microkit_channel channel, uint64_t label, uint32_t old_ip, uint32_t new_ip) {
    microkit_mr_set(0, old_ip);
    microkit_mr_set(1, new_ip);
    return microkit_msginfo_get_label(protected(channel, microkit_msginfo_new(label, 2))) ==
           ARP_DONE;
}

static bool is_answered(void) {
    ask(0, 60);
    kernel_run();
    peer_take(&settings.rx.free);
    if (!peer_count(&settings.tx.active)) {
        return false;
    }
    const uint8_t *frame = buffer_bytes(&settings.tx, peer_take(&settings.tx.active).offset);
    CHECK(memcmp(frame, reply, SIZE) == 0);
    return true;
}

TEST(an_address_is_answered_for_while_it_is_registered) {
    boot_for_calls();
    settings.console.data_register = 1;
    CHECK(call(SECOND, ARP_REMOVE, ASKED, 0) && !is_answered());
    CHECK(call(SECOND, ARP_REGISTER, 0, ASKED) && is_answered());
    CHECK(call(SECOND, ARP_CHANGE, ASKED, OTHER) && !is_answered());
    CHECK(strcmp(console, "coresweep: client 1 is 0.0.0.0\r\n"
                          "coresweep: client 1 is 10.0.2.16\r\n"
                          "coresweep: client 1 is 10.0.2.99\r\n") == 0);
    CHECK(call(SECOND, ARP_REGISTER, 0, ASKED) && is_answered());
}

TEST(no_call_touches_another_clients_address) {
    boot_for_calls();
    CHECK(!call(FIRST, ARP_REGISTER, 0, ASKED));
    CHECK(!call(FIRST, ARP_CHANGE, FIRSTS, ASKED));
    CHECK(!call(FIRST, ARP_CHANGE, ASKED, OTHER));
    CHECK(!call(FIRST, ARP_REMOVE, ASKED, 0));
    CHECK(!call(SECOND + 1, ARP_REMOVE, ASKED, 0));
    CHECK(is_answered() && console[0] == 0);
}

TEST(a_malformed_call_or_an_address_too_many_is_refused) {
    boot_for_calls();
    CHECK(!call(SECOND, ARP_REGISTER, 0, 0));
    CHECK(!call(SECOND, ARP_CHANGE, ASKED, 0));
    CHECK(!call(SECOND, ARP_REMOVE + 1, ASKED, 0));
    for (uint32_t held = 1; held <= ADDRESSES_A_HOST; held++) {
        CHECK_EQUAL(call(SECOND, ARP_REGISTER, 0, OTHER + held), held < ADDRESSES_A_HOST);
    }
    CHECK(is_answered());
}

enum { PEER = 0x0a000202, STRANGERS = 0x0a000300 };

static void broadcast(uint8_t operation, uint64_t mac, uint32_t ip, uint32_t target) {
    uint8_t *frame = ask(0, SIZE);
    frame[21] = operation;
    write_big_endian(frame + 22, MAC_SIZE, mac);
    write_big_endian(frame + 28, 4, ip);
    write_big_endian(frame + 38, 4, target);
    kernel_run();
    peer_take(&settings.rx.free);
}

static uint64_t mac_told(unsigned client, uint32_t wanted, uint32_t known) {
    for (unsigned i = 0; i < tables[client].count; i++) {
        uint32_t ip;
        uint64_t mac;
        if (sighting_read(&tables[client].hosts[i], known, &ip, &mac) && ip == wanted) {
            return mac;
        }
    }
    return 0;
}

TEST(a_client_is_told_who_asks_for_it_and_all_are_told_of_an_announcement) {
    boot();
    broadcast(1, 0xa1, PEER, ASKED);
    CHECK(mac_told(0, PEER, 0) == 0 && mac_told(1, PEER, 0) == 0xa1);
    broadcast(1, 0xa2, PEER, OTHER);
    CHECK(mac_told(0, PEER, 0) == 0 && mac_told(1, PEER, 0) == 0xa2);
    for (uint8_t operation = 1; operation <= 2; operation++) {
        broadcast(operation, 0xb0 + operation, PEER, PEER);
        CHECK_EQUAL(mac_told(0, PEER, 0), 0xb0 + operation);
        CHECK_EQUAL(mac_told(1, PEER, 0), 0xb0 + operation);
    }
    CHECK_EQUAL(mac_told(1, PEER, tables[1].latest), 0);
}

TEST(a_full_table_forgets_the_least_recent_host_and_strangers_push_out_none) {
    boot();
    uint32_t known = tables[0].latest = UINT32_MAX - 40;
    for (uint32_t i = 0; i < 2 * MAX_SIGHTINGS; i++) {
        broadcast(2, 0xc0, STRANGERS + i, STRANGERS + i);
    }
    broadcast(2, 0xa1, PEER, PEER);
    for (uint32_t i = 0; i < MAX_SIGHTINGS; i++) {
        broadcast(1, 0xc0, STRANGERS + i, OTHER);
    }
    CHECK_EQUAL(mac_told(0, PEER, known), 0xa1);
    CHECK_EQUAL(mac_told(0, STRANGERS + MAX_SIGHTINGS, known), 0);
    CHECK_EQUAL(mac_told(0, STRANGERS + MAX_SIGHTINGS + 1, known), 0xc0);
}
