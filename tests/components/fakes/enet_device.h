/* How the ENET is found at boot. Set these before device_plug. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern struct enet_options {
    enum { HALTED, RUNNING, UNUSED } left; /* by the boot loader */
    uint32_t link_mbps;
    bool link_down;
    bool clock_delays; /* the board needs the MAC's, and the boot loader set them */
    bool reset_hangs;
    uint32_t doorbells_lost; /* writes to TDAR that are ignored after each stop */
    bool stops_early;        /* it sends only what it had been given when it started */
    bool outruns_driver;     /* it starts on a batch as soon as the first frame is its own */
} enet;

/* A DMA access has failed, and the device disables itself. */
void enet_bus_error(void);

/* Would it take a frame whose address has this hash, from 0 to 63? */
bool enet_accepts(unsigned hash, bool is_group);
