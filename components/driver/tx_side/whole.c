/* The driver transmits too. */
#include "driver/transmit.h"
#include "driver/tx_side.h"

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    transmit_open(&config->tx, tx_done);
}

void tx_side_add_slots(uint32_t count) { transmit_add_slots(count); }

bool tx_side_step(void) { return transmit_step(); }

bool tx_side_lacked_slots(void) { return transmit_lacks_slots(); }
