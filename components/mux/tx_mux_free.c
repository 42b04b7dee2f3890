/* The free side of a split Tx mux (thesis 7.4.3): takes sent buffers back to their owners, and
 * tells the used side how many of each port's have left. */
#include "lib/event_loop.h"
#include "lib/link.h"
#include "lib/signalling.h"
#include "mux/credit.h"

const struct tx_mux_free_config *config;

static struct consumer driver; /* its descriptors are DMA addresses */
static struct producer credits;
static struct port {
    struct producer owner;
    struct consumer rejected; /* by the used side, for their lengths */
    uint32_t sent;
} ports[MAX_PORTS];

static void return_to_owner(uint32_t dma_address) {
    for (unsigned i = 0; i < config->port_count; i++) {
        uint32_t offset = dma_address - config->ports[i].pool.dma_address;
        if (pool_has(&config->ports[i].pool, offset)) {
            queue_put(&ports[i].owner, (struct buffer){.offset = offset});
            ports[i].sent++;
            return;
        }
    }
    count_drop(DROP_BAD_DESCRIPTOR);
}

static bool step(void) {
    while (queue_await(&driver)) {
        return_to_owner(queue_take(&driver).offset);
    }
    for (unsigned i = 0; i < config->port_count; i++) {
        struct port *port = &ports[i];
        if (port->sent) {
            credit_put(&credits, (struct credit){.port = i, .buffers = port->sent});
            port->sent = 0;
        }
        for (unsigned n = 0; n < serving.batch && queue_await(&port->rejected); n++) {
            queue_put(&port->owner, queue_take(&port->rejected));
            port->rejected.awaited = true; /* for any beyond the batch */
        }
    }
    return false;
}

void init(void) {
    serving_open(&config->serving);
    consumer_open(&driver, &config->driver);
    producer_open(&credits, &config->credits);
    for (unsigned i = 0; i < config->port_count; i++) {
        producer_open(&ports[i].owner, &config->ports[i].owner);
        consumer_open(&ports[i].rejected, &config->ports[i].rejected);
        stock(&ports[i].owner, &config->ports[i].pool, 0);
    }
    serve(step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(step);
}
