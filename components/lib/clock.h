/* Time. Every component reads the system counter itself; only timeouts need the timer. */
#pragma once

#include <microkit.h>

#include "lib/arch.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define NEVER UINT64_MAX

/* value * to_hz / from_hz. The plain product would overflow within minutes. */
static inline uint64_t rescale(uint64_t value, uint64_t from_hz, uint64_t to_hz) {
    return value / from_hz * to_hz + value % from_hz * to_hz / from_hz;
}

static inline uint64_t clock_ns(void) { return rescale(counter_ticks(), counter_hz(), NS_PER_S); }

/* With a third of the divisions. At 62.5 MHz, the product fits for nine years. */
static inline uint64_t clock_ms(void) { return counter_ticks() * 1000 / counter_hz(); }

/* Have the timer notify us once clock_ns() reaches the deadline. Replaces an earlier request. */
static inline void clock_wake_at(microkit_channel timer, uint64_t deadline_ns) {
    microkit_mr_set(0, deadline_ns);
    microkit_ppcall(timer, microkit_msginfo_new(0, 1));
}

/* The same, unless an earlier deadline is `pending`. Set that to NEVER when the timer notifies. */
static inline void clock_wake_by(microkit_channel timer, uint64_t *pending_ns,
                                 uint64_t deadline_ns) {
    if (__builtin_expect(deadline_ns < *pending_ns, 0)) {
        *pending_ns = deadline_ns;
        clock_wake_at(timer, deadline_ns);
    }
}
