#include "net/packet.h"

#include <string.h>

#define IP_HEADER_SIZE (UDP_OFFSET - IP_OFFSET)
#define TCP_HEADER_SIZE 20
#define IP_ADDRESSES_OFFSET 26

void packet_start_ethernet(uint8_t *frame, uint64_t from, uint64_t to) {
    set_field(frame, ETHERNET_DESTINATION, to);
    set_field(frame, ETHERNET_SOURCE, from);
    set_field(frame, ETHERNET_TYPE, TYPE_IPV4);
}

void packet_arp_broadcast(uint8_t *frame, bool is_reply, uint64_t mac, uint32_t ip,
                          uint32_t target_ip) {
    packet_start_ethernet(frame, mac, BROADCAST_MAC);
    set_field(frame, ETHERNET_TYPE, TYPE_ARP);
    set_field(frame, ARP_FORMAT, 0x000108000604); /* Ethernet, IPv4, and their addresses' sizes */
    set_field(frame, ARP_OPERATION, is_reply ? 2 : 1);
    set_field(frame, ARP_SENDER_MAC, mac);
    set_field(frame, ARP_SENDER_IP, ip);
    set_field(frame, ARP_TARGET_MAC, 0);
    set_field(frame, ARP_TARGET_IP, target_ip);
}

void packet_start_ip(uint8_t *frame, size_t length, unsigned protocol, struct endpoint from,
                     struct endpoint to) {
    memset(frame, 0, PAYLOAD_OFFSET);
    packet_start_ethernet(frame, from.mac, to.mac);
    set_field(frame, IP_VERSION, IPV4_PLAIN);
    set_field(frame, IP_LENGTH, length - IP_OFFSET);
    set_field(frame, IP_TTL, 64);
    set_field(frame, IP_PROTOCOL, protocol);
    set_field(frame, IP_SOURCE, from.ip);
    set_field(frame, IP_DESTINATION, to.ip);
}

void packet_start_udp(uint8_t *frame, size_t length, struct endpoint from, struct endpoint to) {
    packet_start_ip(frame, length, PROTOCOL_UDP, from, to);
    set_field(frame, UDP_SOURCE, from.port);
    set_field(frame, UDP_DESTINATION, to.port);
    set_field(frame, UDP_LENGTH, length - UDP_OFFSET);
}

unsigned packet_protocol(const uint8_t *frame, size_t length) {
    if (length < PAYLOAD_OFFSET || get_field(frame, ETHERNET_TYPE) != TYPE_IPV4 ||
        get_field(frame, IP_VERSION) != IPV4_PLAIN) {
        return 0;
    }
    size_t end = IP_OFFSET + get_field(frame, IP_LENGTH);
    unsigned protocol = get_field(frame, IP_PROTOCOL);
    bool agrees = protocol == PROTOCOL_UDP   ? end == UDP_OFFSET + get_field(frame, UDP_LENGTH)
                  : protocol == PROTOCOL_TCP ? end >= UDP_OFFSET + TCP_HEADER_SIZE
                                             : protocol == PROTOCOL_ICMP;
    return agrees && end >= PAYLOAD_OFFSET && end <= length ? protocol : 0;
}

/* RFC 1071, summed in the host's little-endian order and swapped at the end. */
static uint16_t checksum(const uint8_t *bytes, size_t size, uint16_t more) {
    unsigned long long sum = __builtin_bswap16(more);
    size_t at = 0;
    while (at + 16 * sizeof sum <= size) {
        unsigned long long carry = 0;
        for (int i = 0; i < 16; i++, at += sizeof sum) {
            unsigned long long word;
            memcpy(&word, bytes + at, sizeof word);
            sum = __builtin_addcll(sum, word, carry, &carry);
        }
        sum = (sum >> 32) + (sum & UINT32_MAX) + carry;
    }
    for (uint32_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum += word;
    }
    for (; at < size; at++) {
        sum += (uint64_t)bytes[at] << (8 * (at % 2));
    }
    while (sum >> 16) {
        sum = (sum >> 16) + (sum & UINT16_MAX);
    }
    return __builtin_bswap16(~sum);
}

static uint16_t ip_checksum(const uint8_t *frame) {
    return checksum(frame + IP_OFFSET, IP_HEADER_SIZE, 0);
}

/* UDP and TCP take in a pseudo-header, whose addresses lie just before their own. */
static uint16_t protocol_checksum(const uint8_t *frame) {
    size_t length = get_field(frame, IP_LENGTH) - IP_HEADER_SIZE;
    unsigned protocol = get_field(frame, IP_PROTOCOL);
    if (protocol == PROTOCOL_ICMP) {
        return checksum(frame + UDP_OFFSET, length, 0);
    }
    return checksum(frame + IP_ADDRESSES_OFFSET, UDP_OFFSET - IP_ADDRESSES_OFFSET + length,
                    protocol + length);
}

void packet_insert_checksums(uint8_t *frame, size_t length, bool ip, bool protocol) {
    unsigned kind = packet_protocol(frame, length);
    if (kind && ip) {
        set_field(frame, IP_CHECKSUM, ip_checksum(frame));
    }
    if (kind && protocol) {
        uint16_t sum = protocol_checksum(frame);
        if (kind == PROTOCOL_UDP) {
            set_field(frame, UDP_CHECKSUM, sum ? sum : UINT16_MAX); /* zero would mean "none" */
        } else {
            set_field(frame, kind == PROTOCOL_TCP ? TCP_CHECKSUM : ICMP_CHECKSUM, sum);
        }
    }
}

bool packet_checksums_ok(const uint8_t *frame, size_t length, bool ip, bool protocol) {
    return !packet_protocol(frame, length) ||
           ((!ip || ip_checksum(frame) == 0) && (!protocol || protocol_checksum(frame) == 0));
}
