#include "client/udp_app.h"
#include "lib/exchange.h"

/* Not inlined, so that a client with no work pays nothing for it. */
__attribute__((noinline)) void client_work(const struct pbuf *payload,
                                           const struct client_config *client) {
    const struct work_mix *mix = &client->work_mix;
    uint64_t passes = mix->count ? work_drawn(mix, payload->payload, payload->len) : client->work;
    for (uint64_t pass = 0; pass < passes; pass++) {
        work_once(payload);
    }
}
