/* What the driver needs of a NIC. Buffers are given by their DMA address.
 *
 * nic_tx_give and nic_tx_kick may run in another component than the rest, on another core. The
 * two sides share nothing but the device's rings and the Tx slot numbers that one hands the other.
 */
#pragma once

#include "lib/queue.h"

struct ring_sizes {
    uint32_t rx;
    uint32_t tx;
};

/* The harness looks for this on the console, since nothing more can leave by the network. */
#define BUS_ERROR_LINE "coresweep: NIC bus error\r\n"

enum rx_result { RX_NONE, RX_FRAME, RX_DAMAGED };

/* Find the device, without touching it. */
void nic_attach(const struct nic_config *config);

/* Reset and start it. The rings may be smaller than asked for, and are 0 if it can't be used. */
struct ring_sizes nic_start(struct ring_sizes wanted);

/* False if a bus error has stopped the device. */
bool nic_clear_irq(void);

/* Whether frames that complete from now on interrupt, as all do at first. */
void nic_rx_interrupts(bool wanted);
void nic_tx_interrupts(bool wanted);

/* The device gets what was given at the next kick, which must have something to pass on. A taken
 * frame's bytes may be read only after dma_read_barrier(). */
void nic_rx_give(uint32_t address);
void nic_rx_kick(void);
enum rx_result nic_rx_take(struct buffer *frame);

/* Slots must be used in the order in which nic_tx_take freed them, at first from 0 up. */
void nic_tx_give(uint32_t slot, struct buffer frame);
bool nic_tx_take(uint32_t *slot, uint32_t *address);

/* False if the device, busy with earlier frames, may yet stop short of these. Then a completion is
 * sure to come, and nic_tx_resume must follow the nic_tx_take that it leads to. */
bool nic_tx_kick(void);

/* After nic_tx_take has returned false: start the device if it has stopped with frames to send. */
void nic_tx_resume(void);
