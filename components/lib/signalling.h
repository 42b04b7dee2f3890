/* The signalling protocol: how a component goes to sleep without missing work. */
#pragma once

#include <microkit.h>
#include <stdbool.h>

#include "lib/queue.h"

#define USUAL_BATCH 32

/* `batch` is the most frames that a step handles before its neighbours get to see them. */
extern struct serving_config serving;

void serving_open(const struct serving_config *config);

/* A program is linked with one protocol from lib/signalling/, which answers these two questions.
 * Does a consumer get a signal for new entries, given whether it `asked` for one? */
bool signalling_signals(bool asked);

/* Do returned buffers wake their sender, given whether it `needed` them to go on? If not, they
 * wait until something else does. */
bool signalling_awaits_returns(bool needed);

static inline bool queue_await_returns(struct consumer *end, bool needed) {
    return signalling_awaits_returns(needed) ? queue_await(end) : queue_poll(end);
}

/* Call `step` until it has nothing left to do, publishing what it queued after each call.
 * A step returns true if it stopped at `batch`. Else it has hit queue_await on whatever it lacks,
 * and those queues' producers will signal. A component that polls never returns from here. */
void serve(bool (*step)(void));

/* Have the next serve() acknowledge this interrupt as it goes to sleep. */
void acknowledge_later(microkit_channel irq);

/* In a step: have serve() signal this channel, whether or not anything was queued for it. */
void notify_later(microkit_channel channel);
