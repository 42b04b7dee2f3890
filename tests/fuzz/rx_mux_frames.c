/* Any frames through the Rx mux. Each reaches the one port that it is for, or is counted. */
#include <string.h>

#include "rig.h"

enum { PORTS = 3, QUOTA = 2, POOL = 8, DMA = 0x40000000 };

extern const struct rx_mux_config *config;
extern uint8_t *ledger;
static struct rx_mux_config settings;
static const uint8_t macs[PORTS][MAC_SIZE] = {
    {0x52, 0x54, 1, 0, 0, 0}, {0x52, 0x54, 1, 0, 0, 1}, {255, 255, 255, 255, 255, 255}};
static uint32_t lengths[POOL];
static uint64_t unaccounted;

static const uint8_t *addressee(const uint8_t *frame, uint32_t length) {
    bool dhcp_reply = length >= 78 && memcmp(frame, macs[PORTS - 1], MAC_SIZE) == 0 &&
                      memcmp(frame + 12, "\x08\x00\x45", 3) == 0 && frame[23] == 17 &&
                      frame[36] == 0 && frame[37] == 68;
    return dhcp_reply ? frame + 70 : frame;
}

static void arrive(void) {
    uint32_t offset = peer_take(&settings.driver.free).offset - DMA;
    uint8_t *frame = buffer_bytes(&settings.driver, offset);
    uint32_t to = take_below(PORTS + 1);
    uint32_t length = lengths[offset / BUFFER_SIZE] = fill_frame(frame);
    if (to < PORTS) {
        memcpy(frame, macs[to], MAC_SIZE);
    }
    /* A NIC may also report a length that no frame has. */
    uint32_t bad_length = take_below(2) ? take_below(14) : 1515 + take(2);
    peer_put(&settings.driver.active, DMA + offset, take_below(16) == 15 ? bad_length : length);
    unaccounted++;
}

static void consume(int port) {
    const struct link_config *link = &settings.ports[port].link;
    while (peer_count(&link->active)) {
        struct buffer frame = peer_take(&link->active);
        const uint8_t *bytes = buffer_bytes(link, frame.offset);
        CHECK_EQUAL(frame.length, lengths[frame.offset / BUFFER_SIZE]);
        CHECK(memcmp(addressee(bytes, frame.length), macs[port], MAC_SIZE) == 0);
        forbid(bytes, BUFFER_SIZE);
        peer_put(&link->free, frame.offset, 0);
        unaccounted--;
    }
}

void fuzz(void) {
    static uint8_t holders[POOL];
    settings = (struct rx_mux_config){
        .driver = new_link(POOL, PORTS, DMA), .port_count = PORTS, .serving = take_serving()};
    for (int i = 0; i < PORTS; i++) {
        settings.ports[i] = (struct rx_port_config){.link = new_link(QUOTA, i, 0),
                                                    .mac = read_big_endian(macs[i], MAC_SIZE),
                                                    .quota = QUOTA};
        settings.ports[i].link.pool = settings.driver.pool;
    }
    config = &settings;
    ledger = holders;
    init();
    while (more_input()) {
        uint32_t action = take_below(8);
        if (action < 4 && peer_count(&settings.driver.free)) {
            arrive();
        } else if (action == 4) {
            consume(take_below(PORTS));
        } else {
            kernel_run();
        }
    }
    for (int i = 0; i < PORTS * (POOL + 1); i++) {
        prod(PORTS);
        consume(i % PORTS);
    }
    prod(PORTS);
    check_all_free(&settings.driver, DMA);
    CHECK_EQUAL(unaccounted, drop_counts[DROP_UNKNOWN_MAC] + drop_counts[DROP_OVER_QUOTA] +
                                 drop_counts[DROP_BAD_LENGTH]);
    peer_free_all();
}
