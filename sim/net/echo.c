/* UDP echo, and the payloads and datagrams that other workloads use too. */
#include <string.h>

#include "net/wire.h"
#include "net/workload.h"
#include "random.h"

#define FIRST_OWN_PORT 40000
#define NUMBER FIELD(0, 4)
#define NUMBER_SIZE 4
#define PATTERNS 4093

static uint8_t noise[PATTERNS + MAX_FRAME];

unsigned port_of(const struct flow *flow) { return FIRST_OWN_PORT + (flow - flows); }

void payloads_init(uint64_t *random) {
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (uint8_t)(uniform(random) * 256);
    }
}

static const uint8_t *pattern_of(const struct flow *flow, uint32_t number) {
    return noise + (number + 997ULL * port_of(flow)) % PATTERNS;
}

void payload_write(const struct flow *flow, uint32_t number, uint8_t *payload) {
    set_field(payload, NUMBER, number);
    memcpy(payload + NUMBER_SIZE, pattern_of(flow, number),
           flow->requests[number].size - NUMBER_SIZE);
}

bool payload_is_of(const struct flow *flow, uint32_t number, const uint8_t *payload, size_t size) {
    return get_field(payload, NUMBER) == number &&
           same_bytes(payload + NUMBER_SIZE, pattern_of(flow, number), size - NUMBER_SIZE);
}

bool datagram_send(const struct flow *flow, unsigned port, uint8_t *frame, size_t size,
                   time_ps now) {
    size_t length = PAYLOAD_OFFSET + size;
    packet_start_udp(frame, length, (struct endpoint){LOAD_MAC, load_ip, port},
                     (struct endpoint){flow->mac, flow->ip, APP_PORT});
    packet_insert_checksums(frame, length, true, true);
    return wire_to_board(frame, length, now);
}

bool is_for_us(const struct flow *flow, const uint8_t *frame, size_t length) {
    return packet_checksums_ok(frame, length, true, true) &&
           get_field(frame, ETHERNET_DESTINATION) == LOAD_MAC &&
           get_field(frame, IP_SOURCE) == flow->ip && get_field(frame, IP_DESTINATION) == load_ip;
}

int datagram_size(const struct flow *flow, unsigned port, const uint8_t *frame, size_t length) {
    if (packet_protocol(frame, length) != PROTOCOL_UDP || !is_for_us(flow, frame, length) ||
        get_field(frame, UDP_SOURCE) != APP_PORT || get_field(frame, UDP_DESTINATION) != port) {
        return -1;
    }
    return (int)get_field(frame, UDP_LENGTH) - (PAYLOAD_OFFSET - UDP_OFFSET);
}

bool echo_send(struct flow *flow, time_ps now) {
    uint8_t frame[MAX_FRAME];
    payload_write(flow, flow->sent, frame + PAYLOAD_OFFSET);
    return datagram_send(flow, port_of(flow), frame, flow->requests[flow->sent].size, now);
}

bool echo_receive(struct flow *flow, const uint8_t *frame, int size, time_ps end) {
    if (size < NUMBER_SIZE) {
        return false;
    }
    uint32_t number = get_field(frame, SEQUENCE);
    if (!flow_awaits(flow, number, size) ||
        !payload_is_of(flow, number, frame + PAYLOAD_OFFSET, size)) {
        return false;
    }
    flow_time_reply(flow, number, end);
    flow_count_reply(flow, number);
    return true;
}

static bool receive(struct flow *flow, const uint8_t *frame, size_t length, time_ps end) {
    return echo_receive(flow, frame, datagram_size(flow, port_of(flow), frame, length), end);
}

const struct workload udp_echo = {.name = "echo", .send = echo_send, .receive = receive};
