#include "icmp.h"

#include <netinet/ip_icmp.h>
#include <sys/socket.h>

#include "payload.h"

int icmp_socket(struct flow *flow) {
    int made = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, IPPROTO_ICMP);
    flow->is_raw = made < 0;
    return flow->is_raw ? socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK, IPPROTO_ICMP) : made;
}

static uint16_t checksum(const uint8_t *bytes, size_t length) {
    uint32_t sum = length % 2 ? bytes[length - 1] << 8 : 0;
    for (size_t i = 0; i + 1 < length; i += 2) {
        sum += bytes[i] << 8 | bytes[i + 1];
    }
    sum = (sum >> 16) + (sum & UINT16_MAX);
    return htons(~(sum + (sum >> 16)));
}

static uint16_t identifier(const struct flow *flow) { return flow->key >> 32; }

void icmp_wrap(const struct flow *flow, uint64_t request, uint8_t *message, size_t length) {
    struct icmphdr header = {.type = ICMP_ECHO, .un.echo = {identifier(flow), htons(request)}};
    memcpy(message, &header, sizeof header);
    header.checksum = checksum(message, length);
    memcpy(message, &header, sizeof header);
}

enum icmp_kind icmp_unwrap(const struct flow *flow, const uint8_t **bytes, size_t *length) {
    size_t start = flow->is_raw ? 4 * (**bytes & 15U) : 0;
    struct icmphdr header;
    if (*length < start + sizeof header) {
        return ICMP_DAMAGED;
    }
    memcpy(&header, *bytes + start, sizeof header);
    /* A raw socket hears all that the peer says to this host. A ping socket hears only its own. */
    if (flow->is_raw && (header.type != ICMP_ECHOREPLY || header.un.echo.id != identifier(flow))) {
        return ICMP_OTHER;
    }
    const uint8_t *message = *bytes + start;
    *bytes = message + sizeof header;
    *length -= start + sizeof header;
    bool right = *length >= REQUEST_HEADER_SIZE && *length <= LARGEST_PAYLOAD &&
                 header.type == ICMP_ECHOREPLY && !header.code &&
                 !checksum(message, sizeof header + *length) &&
                 header.un.echo.sequence == htons(payload_request(flow, *bytes));
    return right ? ICMP_REPLY : ICMP_DAMAGED;
}
