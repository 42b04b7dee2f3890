/* driver_tx.c transmits, and checks a direct client's frames. A queue has one producer, so those
 * that it refuses go back to the client through us. */
#include "driver/tx_side.h"
#include "lib/signalling.h"

static struct consumer rejected;
static struct producer *to_owner;

void tx_side_open(const struct driver_config *config, struct producer *tx_done) {
    consumer_open(&rejected, &config->tx_rejected);
    to_owner = tx_done;
}

bool tx_side_step(void) {
    unsigned returned = 0;
    for (; returned < serving.batch && queue_await(&rejected); returned++) {
        queue_put(to_owner, queue_take(&rejected));
    }
    return returned == serving.batch;
}
