/* The client side of the two-threaded driver (thesis 5.4.1). It gets no Tx slot, and so leaves
 * the device alone, until the interrupt side has started it. */
#include "driver/nic.h"
#include "driver/transmit.h"
#include "lib/signalling.h"

const struct driver_tx_config *config;

static struct producer rejected;

void init(void) {
    serving_open(&config->serving);
    nic_attach(&config->nic);
    if (config->tx.free.address) { /* only for a direct client */
        producer_open(&rejected, &config->tx.free);
    }
    transmit_open(&config->tx, &config->tx_slots, &rejected);
    serve(transmit_step);
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(transmit_step);
}
