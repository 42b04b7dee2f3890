/* The driver as a component of its own. */
#include "driver/driver.h"
#include "lib/event_loop.h"
#include "lib/mailbox.h"
#include "lib/signalling.h"

const struct driver_config *config;

void init(void) {
    serving_open(&config->serving);
    mailbox = (struct mailbox *)config->serving.mailbox.address; /* our neighbours never die */
    driver_open(config);
    serve(driver_step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    driver_notified(channel);
    serve(driver_step);
}
