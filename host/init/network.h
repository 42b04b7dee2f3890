/* The one Ethernet interface. Each function exits with a message if it fails. */
#pragma once

struct coalescing {
    unsigned frames; /* 0 leaves the driver's own value, as does */
    unsigned us;
};

void network_start(void); /* and waits for its link */
void network_coalesce(struct coalescing rx, struct coalescing tx);
void network_interrupt_on(const char *cores);
void network_add_address(unsigned index, const char *address, const char *netmask);

void write_file(const char *path, const char *text);
