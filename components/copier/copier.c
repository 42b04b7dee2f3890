/* A copier: moves frames from one pool into another, so that a client never maps memory that is
 * shared with others. It serves Rx (mux to client) and Tx (client to mux). When the
 * far side has no buffer, frames wait here, and it is the mux that drops. */
#include <string.h>

#include "copier/direction.h"
#include "lib/event_loop.h"
#include "lib/link.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/signalling.h"

const struct copier_config *config;

static struct receiver from;
static struct sender to;
static struct buffer frame; /* taken but not yet copied; no length if there is none */

static bool have_frame(void) {
    struct buffer next;
    if (RARELY(frame.length)) {
        return true;
    }
    if (!receiver_take(&from, &next)) {
        return false;
    }
    frame = next;
    return true;
}

/* False if there is no buffer to copy into. */
static bool pass_on(void) {
    const uint8_t *bytes = pool_bytes(&from.pool, frame.offset);
    struct header checked;
    if (!direction_admits(&config->sender, bytes, &checked)) {
        count_drop(DROP_FORGED_SOURCE);
        return true;
    }
    struct buffer copy;
    if (!sender_take(&to, &copy)) {
        return false;
    }
    copy.length = frame.length;
    memcpy(pool_bytes(&to.pool, copy.offset), bytes, frame.length);
    direction_seal(pool_bytes(&to.pool, copy.offset), &checked);
    sender_send(&to, copy);
    return true;
}

static bool step(void) {
    unsigned copied = 0;
    sender_collect(&to);
    for (; copied < serving.batch && have_frame() && pass_on(); copied++) {
        receiver_return(&from, frame.offset);
        frame.length = 0;
    }
    sender_finish(&to);
    return copied == serving.batch;
}

/* Our client has died. */
static void reclaim(unsigned link) {
    if (link == RX_LINK) {
        sender_reset(&to);
    } else {
        frame.length = 0;
        receiver_reset(&from, &(struct buffer_set){0});
    }
}

static step_function served;

void init(void) {
    serving_open(&config->serving);
    receiver_open(&from, &config->from);
    sender_open(&to, &config->to);
    direction_open(&from);
    served = supervised(&config->serving.mailbox, step, reclaim);
    serve(served);
    run_event_loop();
}

void notified(microkit_channel channel) {
    (void)channel;
    serve(served);
}
