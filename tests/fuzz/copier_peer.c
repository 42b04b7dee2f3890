/* A copier between a mux and a client that writes anything into its queues. As an Rx copier it
 * gives each of the mux's buffers back once; as a Tx copier it sends only in buffers that it has,
 * and only in its client's name. */
#include <string.h>

#include "copier/direction.h"
#include "rig.h"

enum { BUFFERS = 4, HEADER = 32 };

static const struct host_config host = {.mac = 0x020000000001, .ip = 0x0a000002};
/* The headers of IPv4 and of ARP, with only their types and sources filled in. */
static const uint8_t honest[2][HEADER] = {
    {[6] = 2, [11] = 1, [12] = 8, [26] = 10, [29] = 2},
    {[6] = 2, [11] = 1, [12] = 8, [13] = 6, [22] = 2, [27] = 1, [28] = 10, [31] = 2},
};

extern const struct copier_config *config;
static struct copier_config settings;
static bool with_copier[BUFFERS]; /* the mux's buffers */
static bool receives;

IN_MODE(rx, direction_open);
IN_MODE(rx, direction_admits);
IN_MODE(rx, direction_seal);
IN_MODE(tx, direction_open);
IN_MODE(tx, direction_admits);
IN_MODE(tx, direction_seal);

void direction_open(struct receiver *from) {
    (receives ? rx_direction_open : tx_direction_open)(from);
}

/* A Tx copier also runs without its check of addresses, so that more frames get through. */
bool direction_admits(const struct host_config *sender, const uint8_t *frame,
                      struct header *checked) {
    return (sender->mac ? tx_direction_admits : rx_direction_admits)(sender, frame, checked);
}

void direction_seal(uint8_t *copy, const struct header *checked) {
    (settings.sender.mac ? tx_direction_seal : rx_direction_seal)(copy, checked);
}

static void hand_over(const struct queue_config *queue, uint32_t index, uint32_t length) {
    if (!with_copier[index]) {
        with_copier[index] = true;
        allow(buffer_bytes(queue == &settings.to.free ? &settings.to : &settings.from,
                           index * BUFFER_SIZE),
              length);
        peer_put(queue, index * BUFFER_SIZE, length);
    }
}

static bool is_honest(const uint8_t *frame) {
    bool arp = frame[13] != 0;
    size_t from = arp ? 22 : 26;
    return memcmp(frame + 6, honest[arp] + 6, 8) == 0 &&
           memcmp(frame + from, honest[arp] + from, arp ? 10 : 4) == 0;
}

static void write_header(void) {
    uint8_t *frame = buffer_bytes(&settings.from, take_below(BUFFERS) * BUFFER_SIZE);
    memcpy(frame, honest[take_below(2)], HEADER);
    uint32_t at = take_below(HEADER);
    frame[at] ^= take(1);
}

static void take_back(const struct link_config *link, const struct queue_config *queue) {
    while (peer_count(queue)) {
        struct buffer buffer = peer_take(queue);
        CHECK(buffer.offset % BUFFER_SIZE == 0 && buffer.offset / BUFFER_SIZE < BUFFERS);
        CHECK(with_copier[buffer.offset / BUFFER_SIZE]);
        CHECK(queue == &link->free ||
              (buffer.length >= ETHERNET_HEADER_SIZE && buffer.length <= ETHERNET_MAX_FRAME));
        CHECK(!settings.sender.mac || is_honest(buffer_bytes(link, buffer.offset)));
        with_copier[buffer.offset / BUFFER_SIZE] = false;
        forbid(buffer_bytes(link, buffer.offset), BUFFER_SIZE);
    }
}

/* The client mends its ways, and sends or takes enough frames to flush the copier. */
static void reform(void) {
    const struct queue_config *own = receives ? &settings.to.free : &settings.from.active;
    const struct queue_config *other = receives ? &settings.to.active : &settings.from.free;
    shared(own)->tail = shared(own)->head;
    shared(other)->head = shared(other)->tail;
    if (!receives) {
        memcpy(buffer_bytes(&settings.from, 0), honest[0], HEADER);
    }
    peer_put(own, 0, ETHERNET_MAX_FRAME);
    prod(own->channel);
}

void fuzz(void) {
    receives = take_below(2);
    settings = (struct copier_config){
        .from = new_link(BUFFERS, 0, 0), .to = new_link(BUFFERS, 1, 0), .serving = take_serving()};
    if (take_below(2)) {
        add_spares(&settings.to);
    }
    if (!receives && take_below(2)) {
        settings.sender = host;
    }
    const struct link_config *mux = receives ? &settings.from : &settings.to;
    const struct link_config *client = receives ? &settings.to : &settings.from;
    const struct queue_config *from_mux = receives ? &mux->active : &mux->free;
    const struct queue_config *to_mux = receives ? &mux->free : &mux->active;
    forbid(buffer_bytes(mux, 0), BUFFERS * BUFFER_SIZE);
    config = &settings;
    init();
    while (more_input()) {
        uint32_t action = take_below(7);
        if (action == 0) {
            uint32_t length = receives ? 14 + take_below(1501) : ETHERNET_MAX_FRAME;
            hand_over(from_mux, take_below(BUFFERS), length);
        } else if (action <= 2) {
            abuse_as_producer(receives ? &client->free : &client->active);
        } else if (action == 3) {
            abuse_as_consumer(receives ? &client->active : &client->free);
        } else if (action == 4 && !receives) {
            write_header();
        } else {
            kernel_run();
            take_back(mux, to_mux);
        }
    }
    for (int i = 0; i < 3 * BUFFERS; i++) {
        reform();
        take_back(mux, to_mux);
    }
    for (int i = 0; i < BUFFERS; i++) {
        CHECK(!with_copier[i]);
    }
    peer_free_all();
}
