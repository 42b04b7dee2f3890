/* ICMP echo (RFC 792). With a port, each message travels in a UDP datagram, to a relay. */
#pragma once

#include "flow.h"

#define ICMP_HEADER_BYTES 8
#define LONGEST_IP_HEADER 60

enum icmp_kind { ICMP_OTHER, ICMP_DAMAGED, ICMP_REPLY };

/* A ping socket if this user may have one, and otherwise a raw one. Negative if neither. */
int icmp_socket(struct flow *flow);

/* Puts the header in front of a payload that is in place. */
void icmp_wrap(const struct flow *flow, uint64_t request, uint8_t *message, size_t length);

/* Narrows what the socket gave to the payload, if it is a reply. */
enum icmp_kind icmp_unwrap(const struct flow *flow, const uint8_t **bytes, size_t *length);
