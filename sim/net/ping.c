/* ICMP echo (RFC 792). Its header is as long as UDP's, so the payload lies in the same place. */
#include "net/wire.h"
#include "net/workload.h"

#define HEADER_SIZE (PAYLOAD_OFFSET - IP_OFFSET)
#define IDENTIFIER FIELD(UDP_OFFSET + 4, 2)
#define SHORT_SEQUENCE FIELD(UDP_OFFSET + 6, 2)

enum { ECHO_REPLY = 0, ECHO_REQUEST = 8 << 8 };

static bool send_request(struct flow *flow, time_ps now) {
    uint8_t frame[MAX_FRAME];
    size_t length = PAYLOAD_OFFSET + flow->requests[flow->sent].size;
    packet_start_ip(frame, length, PROTOCOL_ICMP, (struct endpoint){LOAD_MAC, load_ip, 0},
                    (struct endpoint){flow->mac, flow->ip, 0});
    set_field(frame, ICMP_TYPE_AND_CODE, ECHO_REQUEST);
    set_field(frame, IDENTIFIER, port_of(flow));
    set_field(frame, SHORT_SEQUENCE, flow->sent);
    payload_write(flow, flow->sent, frame + PAYLOAD_OFFSET);
    packet_insert_checksums(frame, length, true, true);
    return wire_to_board(frame, length, now);
}

static bool receive(struct flow *flow, const uint8_t *frame, size_t length, time_ps end) {
    return packet_protocol(frame, length) == PROTOCOL_ICMP && is_for_us(flow, frame, length) &&
           get_field(frame, ICMP_TYPE_AND_CODE) == ECHO_REPLY &&
           get_field(frame, IDENTIFIER) == port_of(flow) &&
           echo_receive(flow, frame, (int)get_field(frame, IP_LENGTH) - HEADER_SIZE, end) &&
           get_field(frame, SHORT_SEQUENCE) == (uint16_t)get_field(frame, SEQUENCE);
}

const struct workload ping = {.name = "ping", .send = send_request, .receive = receive};
