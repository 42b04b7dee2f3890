/* The Rx mux, with one port that writes anything into its queues and one that behaves. No buffer
 * of the good port's or the driver's is lost or handed to another, and the good port gets every
 * frame that its quota has room for, in order. */
#include "rig.h"
#include "rx_mux_rig.h"

enum { BAD, GOOD, PORTS, QUOTA = 4, POOL = 16, DMA = 0x40000000, MAC = 0x5254 };
enum place { WITH_MUX, WITH_DRIVER, FOR_BAD, FOR_GOOD, WITH_GOOD };

extern const struct rx_mux_config *config;
extern uint8_t *ledger;
static struct rx_mux_config settings;
static enum place places[POOL];
static uint32_t good_frames; /* sent to it, and not yet given back */
static uint32_t sent;
static uint32_t received;

static const struct link_config *port(int index) { return &settings.ports[index].link; }

static int find(enum place place, uint32_t from) {
    for (uint32_t i = from; i < from + POOL; i++) {
        if (places[i % POOL] == place) {
            return (int)(i % POOL);
        }
    }
    return -1;
}

static uint32_t index_of(uint32_t offset) {
    CHECK(offset % BUFFER_SIZE == 0 && offset / BUFFER_SIZE < POOL);
    return offset / BUFFER_SIZE;
}

static void run(void) {
    kernel_run();
    while (peer_count(&settings.driver.free)) {
        uint32_t index = index_of(peer_take(&settings.driver.free).offset - DMA);
        CHECK(places[index] == WITH_MUX || places[index] == FOR_BAD);
        places[index] = WITH_DRIVER;
    }
    while (peer_count(&port(GOOD)->active)) {
        struct buffer frame = peer_take(&port(GOOD)->active);
        CHECK_EQUAL(places[index_of(frame.offset)], FOR_GOOD);
        CHECK_EQUAL(frame.length, 60 + received++ % 1000);
        places[index_of(frame.offset)] = WITH_GOOD;
    }
    CHECK_EQUAL(received, sent);
}

static void arrive(int to) {
    int index = find(WITH_DRIVER, take(1));
    if (index >= 0 && (to == BAD || good_frames < QUOTA)) {
        places[index] = to == BAD ? FOR_BAD : FOR_GOOD;
        good_frames += to == GOOD;
        write_big_endian(buffer_bytes(&settings.driver, index * BUFFER_SIZE), MAC_SIZE, MAC + to);
        peer_put(&settings.driver.active, DMA + index * BUFFER_SIZE,
                 60 + (to == GOOD ? sent++ % 1000 : 0));
    }
}

static void give_back(void) {
    int index = find(WITH_GOOD, take(1));
    if (index >= 0) {
        places[index] = WITH_MUX;
        good_frames--;
        peer_put(&port(GOOD)->free, index * BUFFER_SIZE, 0);
    }
}

void fuzz(void) {
    static uint8_t holders[POOL];
    settings = (struct rx_mux_config){
        .driver = new_link(POOL, PORTS, DMA), .port_count = PORTS, .serving = take_serving()};
    for (int i = 0; i < PORTS; i++) {
        settings.ports[i] =
            (struct rx_port_config){.link = new_link(QUOTA, i, 0), .mac = MAC + i, .quota = QUOTA};
        settings.ports[i].link.pool = settings.driver.pool;
    }
    config = &settings;
    ledger = holders;
    nic_never_drops = take_below(2);
    init();
    run();
    while (more_input()) {
        uint32_t action = take_below(8);
        if (action <= GOOD) {
            arrive((int)action);
        } else if (action == 2) {
            give_back();
        } else if (action <= 4) {
            abuse_as_producer(&port(BAD)->free);
        } else if (action == 5) {
            abuse_as_consumer(&port(BAD)->active);
        } else {
            run();
        }
    }
    run();
    while (good_frames) {
        give_back();
    }
    prod(PORTS);
    run();
    int kept = 0;
    for (int i = 0; i < POOL; i++) {
        CHECK(places[i] == WITH_DRIVER || places[i] == FOR_BAD);
        kept += places[i] == FOR_BAD;
    }
    CHECK(kept <= QUOTA);
    peer_free_all();
}
