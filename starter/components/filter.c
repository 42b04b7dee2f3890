/* A component: a packet filter. It drops UDP datagrams for blocked ports, and tries its rules one
 * by one, as a simple firewall does. None blocks the echo port, so each frame meets every rule. */
#include "stage/component.h"

#define MOST_RULES 4096

PARAM(rules, 100, 0, 4096);        /* how many ports are blocked */
PARAM(first_port, 2000, 0, 60000); /* the lowest of them */

static uint16_t blocked[MOST_RULES];

static void start(void) {
    for (int64_t i = 0; i < rules; i++) {
        blocked[i] = first_port + i;
    }
}

static enum verdict inspect(const uint8_t *frame, uint32_t length) {
    enum { TYPE = 12, IP_HEADER = 14, PROTOCOL = 23, IPV4 = 0x0800, UDP = 17 };
    if (length <= PROTOCOL || read_big_endian(frame + TYPE, 2) != IPV4 || frame[PROTOCOL] != UDP) {
        return PASS;
    }
    uint32_t port_at = IP_HEADER + (4 * (frame[IP_HEADER] & 15)) + 2;
    if (port_at + 2 > length) {
        return DROP;
    }
    uint64_t port = read_big_endian(frame + port_at, 2);
    for (int64_t i = 0; i < rules; i++) {
        if (blocked[i] == port) {
            return DROP;
        }
    }
    return PASS;
}

/* The name must be this file's. */
COMPONENT(filter, .start = start, .inspects = inspect)
