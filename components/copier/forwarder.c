/* In a copier's place, passes descriptors on and copies nothing. What it costs is what one more
 * component costs (the design report's 11.2.2). */
#include "lib/event_loop.h"
#include "lib/link.h"
#include "lib/signalling.h"

const struct forwarder_config *config;

static struct receiver from;
static struct sender to;
static uint32_t lent;

static bool step(void) {
    struct buffer buffer;
    unsigned passed = 0;
    for (; passed < serving.batch && receiver_take(&from, &buffer); passed++) {
        lent += queue_put(&to.active, buffer);
    }
    /* With the whole quota out, no frame will come to wake us. */
    while (lent && queue_await_returns(&to.free, lent >= config->quota) &&
           take_checked(&to.free, &to.pool, &buffer)) {
        receiver_return(&from, buffer.offset);
        lent--;
    }
    return passed == serving.batch;
}

void init(void) {
    serving_open(&config->serving);
    receiver_open(&from, &config->from);
    sender_open(&to, &config->to);
    serve(step);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(step);
}
