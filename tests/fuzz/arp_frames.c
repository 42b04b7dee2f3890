/* Any frames and calls to ARP. It answers just the requests for a host's address, in that host's
 * name, and no caller can take the address of another. */
#include <string.h>

#include "arp/sightings.h"
#include "arp/table.h"
#include "lib/mmio.h"
#include "rig.h"

enum { HOSTS = 2, FIRST_IP = 0x0a00020f, CALLER = 5, REQUEST_SIZE = 42 };

extern const struct arp_config *config;
static struct arp_config settings;

uint32_t mmio_read(uintptr_t address) { return (uint32_t)address; }
void mmio_write(uintptr_t address, uint32_t value) { CHECK(address && value < 128); }

static uint32_t take_ip(void) { return take_below(4) ? FIRST_IP + take_below(8) : take(4); }

static void call(void) {
    uint32_t old_ip = take_ip();
    microkit_mr_set(0, old_ip);
    microkit_mr_set(1, take_ip());
    protected(CALLER + take_below(2), microkit_msginfo_new(take_below(5), 2));
    CHECK_EQUAL(mac_at(FIRST_IP), settings.hosts[0].mac);
}

static void arrive(void) {
    uint8_t *frame = buffer_bytes(&settings.rx, 0);
    uint32_t length = fill_frame(frame);
    bool asks = length >= REQUEST_SIZE && memcmp(frame + 12, "\x08\x06\0\1\x08\0\6\4\0\1", 10) == 0;
    uint64_t owner = asks ? mac_at(read_big_endian(frame + 38, 4)) : 0;
    bool answerable = owner && peer_count(&settings.tx.free);
    peer_put(&settings.rx.active, 0, length);
    kernel_run();
    CHECK_EQUAL(peer_take(&settings.rx.free).offset, 0);
    CHECK_EQUAL(peer_count(&settings.tx.active), answerable);
    if (answerable) {
        struct buffer sent = peer_take(&settings.tx.active);
        const uint8_t *reply = buffer_bytes(&settings.tx, sent.offset);
        CHECK(sent.length == REQUEST_SIZE && memcmp(reply, frame + 22, MAC_SIZE) == 0);
        CHECK(read_mac(reply + 22) == owner && memcmp(reply + 28, frame + 38, 4) == 0);
        if (take_below(8) < 7) {
            peer_put(&settings.tx.free, sent.offset, 0);
        }
    }
}

void fuzz(void) {
    struct sightings tables[HOSTS] = {0};
    settings = (struct arp_config){
        .rx = new_link(1, 0, 0),
        .tx = new_link(2, 1, 0),
        .host_count = HOSTS,
        .hosts = {{0x525401000000, FIRST_IP}, {0x525401000001, FIRST_IP + 1}},
        .call_channels = {NO_CHANNEL, CALLER},
        .sightings = {(uintptr_t)&tables[0], (uintptr_t)&tables[1]},
        .console = {.data_register = 1},
        .serving = take_serving(),
    };
    config = &settings;
    init();
    peer_stock(&settings.tx, 0);
    while (more_input()) {
        take_below(4) == 3 ? call() : arrive();
    }
    peer_free_all();
}
