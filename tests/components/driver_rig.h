/* The driver between a device model and the two muxes, which the test plays. */
#pragma once

#include <stdbool.h>

#include "lib/config.h"

#define RX_DMA 0x80000000U
#define TX_DMA 0x90000000U

extern struct driver_config settings;
extern uint32_t rx_base; /* what the Rx link's offsets are from */

/* Of `settings`, it keeps the coalescing, the filter and the batch that a test has set. */
void boot(uint32_t ring_slots, uint32_t buffers);

/* Random bursts both ways. Every frame must arrive once, with its own buffer and length. */
void exchange(uint32_t frames, bool in_order);

/* Queue Tx buffer `number` and let the driver run. */
void submit(uint32_t number, uint32_t length);

/* Return to the driver every frame that it has delivered. */
void give_back_all(void);

/* Fill the NIC's Rx buffers without letting the driver run. */
uint32_t fill_rx_ring(void);
