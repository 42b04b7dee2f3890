/* driver_tx.c transmits, in a component of its own. */
#include "driver/tx_side.h"

static struct producer free_slots;

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    (void)tx_done;
    producer_open(&free_slots, &config->tx_slots);
}

void tx_side_add_slots(uint32_t count) { queue_put_word(&free_slots, count); }

bool tx_side_step(void) { return false; }

bool tx_side_lacked_slots(void) { return false; }
