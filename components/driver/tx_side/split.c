/* driver_tx.c transmits, in a component of its own. */
#include "driver/tx_side.h"

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    (void)config, (void)tx_done;
}

bool tx_side_step(void) { return false; }
