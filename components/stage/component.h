/* A stage of your own on the Rx or Tx path, as a function of a frame. It copies nothing.
 * docs/reference/own-components.md explains it, and starter/components/filter.c is an example. */
#pragma once

#include <stdint.h>

#include "lib/clock.h"
#include "lib/ethernet.h"
#include "lib/param.h"

enum verdict {
    PASS,
    DROP, /* counted in drops.csv as `filtered` */
    HOLD, /* it and those behind it wait, and you are asked again; see stage_retry_at */
};

/* Give either `inspects` or `changes`. A frame starts with its Ethernet header. */
struct component {
    void (*start)(void); /* optional: at boot, and after a restart */
    enum verdict (*inspects)(const uint8_t *frame, uint32_t length);
    /* It may set any length from ETHERNET_HEADER_SIZE to ETHERNET_MAX_FRAME. */
    enum verdict (*changes)(uint8_t *frame, uint32_t *length);
};

/* Whose frame this is, counting the clients from 0. ANY_CLIENT between the driver and a mux. */
unsigned stage_client(void);

/* Before you answer HOLD: have the frame offered again by this time of clock_ns(). */
void stage_retry_at(uint64_t deadline_ns);

extern const struct component component;

/* The name must be that of the component's file. */
#define COMPONENT(name, ...) const struct component component = {__VA_ARGS__};
