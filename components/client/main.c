/* A client as a component of its own. */
#include "client/client.h"
#include "client/netif.h"
#include "lib/event_loop.h"
#include "lib/mailbox.h"
#include "lib/signalling.h"

const struct client_config *config;

static step_function served;

void init(void) {
    serving_open(&config->serving);
    served = supervised(&config->serving.mailbox, client_step, netif_reclaim);
    client_open(config);
    serve(served);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(served);
}
