/* The driver's share of transmitting. A driver is linked with one of driver/tx_side/. */
#pragma once

#include "lib/queue.h"

/* `tx_done` takes Tx buffers back to their owner. */
void tx_side_open(const struct driver_config *config, struct producer *tx_done);

/* That many more slots of the Tx ring are free. */
void tx_side_add_slots(uint32_t count);

/* True if it stopped at a full batch. */
bool tx_side_step(void);

/* Would the next step send more, if slots have come free since this one? */
bool tx_side_lacked_slots(void);
