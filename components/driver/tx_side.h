/* The driver's share of transmitting. A driver is linked with one of driver/tx_side/. */
#pragma once

#include "lib/queue.h"

/* `tx_done` takes Tx buffers back to their owner. */
void tx_side_open(const struct driver_config *config, struct producer *tx_done);

/* True if it stopped at a full batch. */
bool tx_side_step(void);
