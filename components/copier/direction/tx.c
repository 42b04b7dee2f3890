/* From a client to the Tx mux. A frame must say truly whom it is from. The client can still write
 * to it, so the header that goes out is the one that was checked. */
#include "copier/direction.h"

/* An IP address of 0 is not known, and is not checked. Any other protocol than IPv4 and ARP, or a
 * VLAN tag, could hide an address. */
static bool is_from(const struct host_config *host, const uint8_t *frame) {
    enum { SOURCE = 6, TYPE = 12, IP_SOURCE = 26, ARP_MAC = 22, ARP_IP = 28 };
    enum { IPV4 = 0x0800, ARP = 0x0806 };
    uint64_t type = read_big_endian(frame + TYPE, 2);
    uint64_t ip = read_big_endian(frame + (type == ARP ? ARP_IP : IP_SOURCE), 4);
    return read_mac(frame + SOURCE) == host->mac && (!host->ip || ip == host->ip) &&
           (type == IPV4 || (type == ARP && read_mac(frame + ARP_MAC) == host->mac));
}

void direction_open(struct receiver *from) { receiver_stock(from, 0); }

bool direction_admits(const struct host_config *sender, const uint8_t *frame,
                      struct header *checked) {
    __builtin_memcpy(checked, frame, sizeof *checked);
    atomic_signal_fence(memory_order_seq_cst); /* or the compiler may read the frame again */
    return is_from(sender, checked->bytes);
}

void direction_seal(uint8_t *copy, const struct header *checked) {
    __builtin_memcpy(copy, checked, sizeof *checked);
}
