#include "client/relearn.h"

#include <string.h>

#include "lib/ethernet.h"
#include "lib/order.h"
#include "lwip/etharp.h"
#include "lwip/prot/iana.h"
#include "lwip/prot/ip4.h"
#include "lwip/sys.h"

/* As an ARP reply. lwIP makes a new entry only if the `target` is its own address. */
static void tell_lwip(const struct eth_addr *mac, const ip4_addr_t *ip, const ip4_addr_t *target,
                      struct netif *interface) {
    struct etharp_hdr header = {
        .hwtype = PP_HTONS(LWIP_IANA_HWTYPE_ETHERNET),
        .proto = PP_HTONS(ETHTYPE_IP),
        .hwlen = ETH_HWADDR_LEN,
        .protolen = sizeof *ip,
        .opcode = PP_HTONS(ARP_REPLY),
        .shwaddr = *mac,
    };
    memcpy(&header.sipaddr, ip, sizeof *ip);
    memcpy(&header.dipaddr, target, sizeof *ip);
    /* Not from the heap, which may be full. The second reference keeps lwIP from freeing it. */
    struct pbuf reply = {
        .payload = &header, .tot_len = sizeof header, .len = sizeof header, .ref = 2};
    etharp_input(&reply, interface);
}

bool relearn_from(const uint8_t *frame, uint32_t length, struct netif *interface) {
    static uint32_t first_ms;
    first_ms = first_ms ? first_ms : sys_now();
    const struct eth_hdr *ethernet = (const struct eth_hdr *)frame;
    if (length >= SIZEOF_ETH_HDR + IP_HLEN && ethernet->type == PP_HTONS(ETHTYPE_IP)) {
        ip4_addr_t hop = {((const struct ip_hdr *)(frame + SIZEOF_ETH_HDR))->src.addr};
        if (!ip4_addr_net_eq(&hop, netif_ip4_addr(interface), netif_ip4_netmask(interface))) {
            hop = *netif_ip4_gw(interface);
        }
        struct eth_addr *known_mac;
        const ip4_addr_t *known_ip;
        if (etharp_find_addr(interface, &hop, &known_mac, &known_ip) < 0) {
            tell_lwip(&ethernet->src, &hop, netif_ip4_addr(interface), interface);
        }
    }
    return sys_now() - first_ms < ARP_TMR_INTERVAL;
}

void relearn_sighted(struct sightings *table, struct netif *interface) {
    static uint32_t known;
    uint32_t latest = load_acquire(&table->latest);
    if (latest == known) {
        return;
    }
    for (uint32_t i = 0, count = table->count; i < count; i++) {
        uint32_t ip;
        uint64_t mac;
        if (sighting_read(&table->hosts[i], known, &ip, &mac)) {
            struct eth_addr bytes;
            write_big_endian(bytes.addr, MAC_SIZE, mac);
            tell_lwip(&bytes, &(ip4_addr_t){lwip_htonl(ip)}, IP4_ADDR_ANY4, interface);
        }
    }
    known = latest;
}
