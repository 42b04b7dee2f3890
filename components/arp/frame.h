/* An Ethernet frame that carries ARP for IPv4 (RFC 826). */
#pragma once

#include <stdbool.h>

#include "lib/ethernet.h"

enum arp_offset {
    AT_DESTINATION = 0,
    AT_SOURCE = 6,
    AT_FORMAT = 12,
    AT_OPERATION = 20,
    AT_SENDER_MAC = 22,
    AT_SENDER_IP = 28,
    AT_TARGET_MAC = 32,
    AT_TARGET_IP = 38,
};

#define ARP_FRAME_SIZE 42
#define IP_SIZE 4

/* EtherType ARP, hardware Ethernet, protocol IPv4, and the sizes of their addresses. */
#define ETHERNET_IPV4 0x0806000108000604ULL
#define FORMAT_SIZE 8

static inline bool is_arp(const uint8_t *frame, uint32_t length) {
    return length >= ARP_FRAME_SIZE &&
           read_big_endian(frame + AT_FORMAT, FORMAT_SIZE) == ETHERNET_IPV4;
}

static inline uint32_t arp_target_ip(const uint8_t *frame) {
    return read_big_endian(frame + AT_TARGET_IP, IP_SIZE);
}
