/* A port's bandwidth limit (thesis 6.1.3). Each frame moves its `due_ns` on by what the frame takes
 * at that rate, and the next may not go before then. */
#pragma once

#include "lib/clock.h"

/* Unused credit lasts this long, so a client loses none while the mux or the link is busy. */
#define BURST_NS (2 * NS_PER_MS)
/* Wake this late, so that one timeout releases several frames. */
#define SLACK_NS (NS_PER_MS / 4)

struct limit {
    uint64_t kbps; /* 0 for none */
    uint64_t due_ns;
};

/* If not, `wake_ns` is brought forward to when it will. */
static inline bool limit_allows(struct limit *limit, uint64_t *wake_ns) {
    uint64_t now = clock_ns();
    if (limit->due_ns > now) {
        *wake_ns = limit->due_ns + SLACK_NS < *wake_ns ? limit->due_ns + SLACK_NS : *wake_ns;
        return false;
    }
    if (now - limit->due_ns > BURST_NS) {
        limit->due_ns = now - BURST_NS;
    }
    return true;
}

static inline void limit_charge(struct limit *limit, uint32_t length) {
    /* Rounded up, or short frames would pass the limit. */
    limit->due_ns += (8 * NS_PER_MS * length + limit->kbps - 1) / limit->kbps;
}
