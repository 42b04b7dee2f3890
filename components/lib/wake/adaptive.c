/* Poll for a while after the last work, and then sleep. */
#include "lib/clock.h"
#include "lib/wake.h"

static uint64_t poll_ticks;
static uint64_t polls_until;

void wake_open(const struct serving_config *config) {
    poll_ticks = rescale(config->poll_ns, NS_PER_S, counter_hz());
}

void wake_insist(void) { poll_ticks = polls_until = INT64_MAX; }

bool wake_polls(void) { return true; }

bool wake_keeps_polling(bool queued) {
    bool moved = end_polling_turn(queued);
    uint64_t now = counter_ticks();
    polls_until = moved ? now + poll_ticks : polls_until;
    return now < polls_until;
}
