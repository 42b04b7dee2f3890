/* The driver transmits too. */
#include "driver/transmit.h"
#include "driver/tx_side.h"

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    transmit_open(&config->tx, &config->tx_slots, tx_done);
}

bool tx_side_step(void) { return transmit_step(); }
