/* driver_tx.c transmits, and checks a direct client's frames. A queue has one producer, so those
 * that it refuses go back to the client through us. */
#include "driver/tx_side.h"
#include "lib/signalling.h"

static struct producer free_slots;
static struct consumer rejected;
static struct producer *to_owner;

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    consumer_open(&rejected, &config->tx_rejected);
    producer_open(&free_slots, &config->tx_slots);
    to_owner = tx_done;
}

void tx_side_add_slots(uint32_t count) { queue_put_word(&free_slots, count); }

bool tx_side_step(void) {
    unsigned returned = 0;
    for (; returned < serving.batch && queue_await(&rejected); returned++) {
        queue_put(to_owner, queue_take(&rejected));
    }
    return returned == serving.batch;
}

bool tx_side_lacked_slots(void) { return false; }
