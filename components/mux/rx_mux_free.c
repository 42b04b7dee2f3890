/* The free side of a split Rx mux (thesis 7.4.3): takes buffers back to the driver, and tells the
 * used side how many each port has returned. Nothing else would wake it, so it is never lazy. */
#include "lib/event_loop.h"
#include "lib/signalling.h"
#include "mux/credit.h"
#include "mux/ledger.h"

const struct rx_mux_free_config *config;
uint8_t *ledger;

static struct producer driver;
static struct consumer dropped; /* by the used side; DMA addresses, as the driver's are */
static struct {
    struct consumer returned;
    struct producer credits;
} ports[MAX_PORTS];

static bool collect(unsigned index) {
    struct consumer *returned = &ports[index].returned;
    struct buffer buffer;
    uint32_t count = 0;
    for (; count < serving.batch && queue_await(returned) &&
           ledger_take_back(returned, &config->pool, index, &buffer);
         count++) {
        queue_put(&driver, (struct buffer){.offset = config->pool.dma_address + buffer.offset});
    }
    if (count) {
        credit_put(&ports[index].credits, (struct credit){.port = index, .buffers = count});
    }
    return count == serving.batch;
}

static bool step(void) {
    while (queue_await(&dropped)) {
        queue_put(&driver, queue_take(&dropped));
    }
    bool more = false;
    for (unsigned i = 0; i < config->port_count; i++) {
        more |= collect(i);
    }
    return more;
}

void init(void) {
    serving_open(&config->serving);
    producer_open(&driver, &config->driver);
    stock(&driver, &config->pool, config->pool.dma_address);
    consumer_open(&dropped, &config->dropped);
    for (unsigned i = 0; i < config->port_count; i++) {
        consumer_open(&ports[i].returned, &config->ports[i].returned);
        producer_open(&ports[i].credits, &config->ports[i].credits);
    }
    serve(step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(step);
}
