/* The one Ethernet interface. Each function exits with a message if it fails. */
#pragma once

struct coalescing {
    unsigned frames; /* 0 leaves the driver's own value, as does */
    unsigned us;
};

void network_start(void); /* and waits for its link */
void network_coalesce(struct coalescing rx, struct coalescing tx);
void network_interrupt_on(const char *cores);
void network_allow_any_address(void); /* to be bound before it is added */
void network_add_address(unsigned index, const char *address, const char *netmask);
