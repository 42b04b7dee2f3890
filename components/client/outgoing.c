#include "client/outgoing.h"

#include <string.h>

#include "lib/require.h"
#include "lwip/pbuf.h"
#include "lwip/prot/ethernet.h"
#include "lwip/prot/ip.h"
#include "lwip/prot/ip4.h"
#include "lwip/prot/tcp.h"
#include "lwip/prot/udp.h"

/* lwIP sends no IP options with UDP or TCP, so the addresses of the pseudo-header come right before
 * the segment. It also keeps all the headers in a frame's first pbuf. */
#define AT_ADDRESSES (SIZEOF_ETH_HDR + offsetof(struct ip_hdr, src))
#define AT_SEGMENT (SIZEOF_ETH_HDR + IP_HLEN)

void copy_frame(uint8_t *to, const struct pbuf *frame) {
    do {
        to = (uint8_t *)memcpy(to, frame->payload, frame->len) + frame->len;
        frame = frame->next;
    } while (RARELY(frame));
}

/* Summing while copying reads each byte once. It takes many registers, so it is not inlined. */
__attribute__((noinline)) void copy_frame_with_checksum(uint8_t *to, const struct pbuf *frame) {
    const uint8_t *from = frame->payload;
    bool is_ip =
        frame->len > AT_SEGMENT && ((const struct eth_hdr *)from)->type == PP_HTONS(ETHTYPE_IP);
    uint8_t protocol = is_ip ? IPH_PROTO((const struct ip_hdr *)(from + SIZEOF_ETH_HDR)) : 0;
    if (RARELY(protocol != IP_PROTO_UDP && protocol != IP_PROTO_TCP)) {
        copy_frame(to, frame);
        return;
    }
    uint64_t sum = lwip_htonl(protocol + frame->tot_len - AT_SEGMENT);
    if (RARELY(frame->next)) {
        copy_frame(to, frame);
        sum += ones_complement_sum(to + AT_ADDRESSES, frame->tot_len - AT_ADDRESSES);
    } else {
        __builtin_memcpy(to, from, AT_ADDRESSES);
        sum += copy_and_sum(to + AT_ADDRESSES, from + AT_ADDRESSES, frame->len - AT_ADDRESSES);
    }
    uint16_t checksum = ~fold_sum(sum);
    if (protocol == IP_PROTO_UDP) {
        ((struct udp_hdr *)(to + AT_SEGMENT))->chksum =
            checksum ? checksum : UINT16_MAX; /* 0 is none */
    } else {
        ((struct tcp_hdr *)(to + AT_SEGMENT))->chksum = checksum;
    }
}
