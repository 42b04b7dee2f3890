/* Ethernet frames that carry ARP, or UDP, TCP or ICMP over IPv4 with no options. */
#pragma once

#include "base.h"

#define MIN_FRAME 60
#define MAX_FRAME 1514
#define FCS_SIZE 4
#define ARP_FRAME_SIZE 42
#define IP_OFFSET 14
#define UDP_OFFSET 34
#define PAYLOAD_OFFSET 42

#define BROADCAST_MAC 0xffffffffffffULL
#define TYPE_IPV4 0x0800
#define TYPE_ARP 0x0806
#define IPV4_PLAIN 0x45
#define PROTOCOL_ICMP 1
#define PROTOCOL_TCP 6
#define PROTOCOL_UDP 17

#define DOTTED(ip) (ip) >> 24, (ip) >> 16 & 255, (ip) >> 8 & 255, (ip) & 255
#define FIELD(offset, size) ((offset) << 4 | (size))

enum field {
    ETHERNET_DESTINATION = FIELD(0, 6),
    ETHERNET_SOURCE = FIELD(6, 6),
    ETHERNET_TYPE = FIELD(12, 2),
    ARP_FORMAT = FIELD(14, 6),
    ARP_OPERATION = FIELD(20, 2),
    ARP_SENDER_MAC = FIELD(22, 6),
    ARP_SENDER_IP = FIELD(28, 4),
    ARP_TARGET_MAC = FIELD(32, 6),
    ARP_TARGET_IP = FIELD(38, 4),
    IP_VERSION = FIELD(14, 1),
    IP_LENGTH = FIELD(16, 2),
    IP_TTL = FIELD(22, 1),
    IP_PROTOCOL = FIELD(23, 1),
    IP_CHECKSUM = FIELD(24, 2),
    IP_SOURCE = FIELD(26, 4),
    IP_DESTINATION = FIELD(30, 4),
    UDP_SOURCE = FIELD(34, 2),
    UDP_DESTINATION = FIELD(36, 2),
    UDP_LENGTH = FIELD(38, 2),
    UDP_CHECKSUM = FIELD(40, 2),
    TCP_CHECKSUM = FIELD(50, 2),
    ICMP_TYPE_AND_CODE = FIELD(34, 2),
    ICMP_CHECKSUM = FIELD(36, 2),
    SEQUENCE = FIELD(42, 4), /* ours: the start of a request's payload */
};

static inline uint64_t get_field(const uint8_t *frame, enum field field) {
    uint64_t value = 0;
    for (unsigned i = 0; i < (field & 15U); i++) {
        value = value << 8 | frame[(field >> 4) + i];
    }
    return value;
}

static inline void set_field(uint8_t *frame, enum field field, uint64_t value) {
    for (unsigned i = field & 15U; i-- > 0; value >>= 8) {
        frame[(field >> 4) + i] = (uint8_t)value;
    }
}

struct endpoint {
    uint64_t mac;
    uint32_t ip;
    uint16_t port;
};

void packet_start_ethernet(uint8_t *frame, uint64_t from, uint64_t to);

/* A whole frame of ARP_FRAME_SIZE. */
void packet_arp_broadcast(uint8_t *frame, bool is_reply, uint64_t mac, uint32_t ip,
                          uint32_t target_ip);

/* Every header of a frame of this length, with no checksums yet. */
void packet_start_ip(uint8_t *frame, size_t length, unsigned protocol, struct endpoint from,
                     struct endpoint to);
void packet_start_udp(uint8_t *frame, size_t length, struct endpoint from, struct endpoint to);

/* One of the three, if its lengths agree with each other and fit the frame. Otherwise 0. */
unsigned packet_protocol(const uint8_t *frame, size_t length);

/* These leave other frames alone. A field must be zero to come out right. */
void packet_insert_checksums(uint8_t *frame, size_t length, bool ip, bool protocol);
bool packet_checksums_ok(const uint8_t *frame, size_t length, bool ip, bool protocol);
