/* The driver, lwIP and the application in one protection domain. They still talk through their
 * queues, but nobody needs a signal. */
#include "client/client.h"
#include "driver/driver.h"
#include "lib/event_loop.h"
#include "lib/signalling.h"

const struct monolith_config *config;

static bool step(void) {
    bool more = driver_step();
    return client_step() || more;
}

void init(void) {
    serving_open(&config->client.serving);
    driver_open(&config->driver);
    client_open(&config->client);
    serve(step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    driver_notified(channel);
    serve(step);
}
