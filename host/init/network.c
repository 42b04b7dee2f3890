#include "network.h"

#include <err.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common.h"

#define INTERFACE "eth0"
#define LINK_LOOKS 100
#define LOOK_EVERY_US 100000

static int control;

static void write_file(const char *path, const char *text) {
    int file = open(path, O_WRONLY);
    if (file < 0 || write(file, text, strlen(text)) < 0) {
        err(1, "can't write %s to %s", text, path);
    }
    close(file);
}

static void ask(int command, struct ifreq *request, const char *what) {
    if (ioctl(control, command, request)) {
        err(1, "can't %s %s", what, request->ifr_name);
    }
}

static void bring_up(struct ifreq *request) {
    request->ifr_flags |= IFF_UP;
    ask(SIOCSIFFLAGS, request, "start");
}

void network_start(void) {
    control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0) {
        err(1, "the kernel has no IPv4");
    }
    struct ifreq request = {.ifr_name = INTERFACE};
    if (ioctl(control, SIOCGIFFLAGS, &request)) {
        errx(1, "the kernel has no driver for the ENET; build it with CONFIG_FEC=y, or set "
                "linux.modules to the folder that holds its fec.ko");
    }
    bring_up(&request);
    for (unsigned looks = 0; looks < LINK_LOOKS; looks++) {
        usleep(LOOK_EVERY_US);
        ask(SIOCGIFFLAGS, &request, "look at");
        if (request.ifr_flags & IFF_RUNNING) {
            return;
        }
    }
    errx(1, "the link of %s never came up", INTERFACE);
}

static void replace_unless_0(uint32_t *value, unsigned other) { *value = other ? other : *value; }

void network_coalesce(struct coalescing rx, struct coalescing tx) {
    struct ethtool_coalesce values = {.cmd = ETHTOOL_GCOALESCE};
    struct ifreq request = {.ifr_name = INTERFACE, .ifr_data = (void *)&values};
    ask(SIOCETHTOOL, &request, "read the coalescing of");
    values.cmd = ETHTOOL_SCOALESCE;
    replace_unless_0(&values.rx_max_coalesced_frames, rx.frames);
    replace_unless_0(&values.rx_coalesce_usecs, rx.us);
    replace_unless_0(&values.tx_max_coalesced_frames, tx.frames);
    replace_unless_0(&values.tx_coalesce_usecs, tx.us);
    ask(SIOCETHTOOL, &request, "set the coalescing of");
}

void network_interrupt_on(const char *cores) {
    FILE *interrupts = fopen("/proc/interrupts", "r");
    char line[1024];
    while (interrupts && fgets(line, sizeof line, interrupts)) {
        if (strstr(line, ".ethernet")) { /* as the device tree names it */
            snprintf(line, sizeof line, "/proc/irq/%ld/smp_affinity_list", strtol(line, NULL, 10));
            write_file(line, cores);
            fclose(interrupts);
            return;
        }
    }
    errx(1, "/proc/interrupts does not list the ENET");
}

void network_allow_any_address(void) {
    /* Until Linux has some address, it takes any that a socket binds for a broadcast one. Every
     * server would then reply from the first client's. */
    bring_up(&(struct ifreq){.ifr_name = "lo"});
    write_file("/proc/sys/net/ipv4/ip_nonlocal_bind", "1");
}

void network_add_address(unsigned index, const char *address, const char *netmask) {
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s:%u", INTERFACE, index);
    struct sockaddr_in value = parse_address(address, 0);
    memcpy(&request.ifr_addr, &value, sizeof value);
    ask(SIOCSIFADDR, &request, "give an address to");
    value = parse_address(netmask, 0);
    memcpy(&request.ifr_netmask, &value, sizeof value);
    ask(SIOCSIFNETMASK, &request, "give a netmask to");
}
