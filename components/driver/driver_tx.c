/* The client side of the two-threaded driver (thesis 5.4.1). It gets no Tx slot, and so leaves
 * the device alone, until the interrupt side has started it. */
#include "driver/nic.h"
#include "driver/transmit.h"
#include "lib/event_loop.h"
#include "lib/signalling.h"

const struct driver_tx_config *config;

static struct producer rejected;
static struct consumer free_slots; /* each entry is a number of them */

static bool step(void) {
    while (queue_poll(&free_slots)) {
        transmit_add_slots(queue_take_word(&free_slots));
    }
    queue_release(&free_slots); /* before the slots are used, and so can come free again */
    return transmit_step() || (transmit_lacks_slots() && queue_await(&free_slots));
}

void init(void) {
    serving_open(&config->serving);
    nic_attach(&config->nic);
    if (config->tx.free.address) { /* only for a direct client */
        producer_open(&rejected, &config->tx.free);
    }
    transmit_open(&config->tx, &rejected);
    consumer_open(&free_slots, &config->tx_slots);
    serve(step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(step);
}
