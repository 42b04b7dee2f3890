/* The store buffer. A store that misses goes on in the background, until the buffer is full or a
 * barrier waits for it. Accesses to Device memory also wait for each other. */
#pragma once

#include "base.h"

#define MOST_STORE_SLOTS 16

struct stores {
    time_ps done_at[MOST_STORE_SLOTS];
    unsigned oldest;
    time_ps drained_at;
    time_ps device_free_at;
};

/* Both are Device memory to the core: seL4 maps uncached RAM so. */
enum device_memory { UNCACHED_RAM, DEVICE_REGISTER };

extern unsigned store_slots; /* with none, the core waits for each store itself */

void stores_read_costs(void);

/* When the next store that misses can start. */
static inline time_ps stores_room_at(const struct stores *stores, time_ps now) {
    return max(now, stores->done_at[stores->oldest]);
}

/* Returns when the core goes on. */
static inline time_ps stores_add(struct stores *stores, time_ps start, time_ps done_at) {
    if (UNLIKELY(!store_slots)) {
        return done_at;
    }
    stores->done_at[stores->oldest] = done_at;
    stores->oldest = EITHER(stores->oldest + 1 < store_slots, stores->oldest + 1, 0);
    stores->drained_at = max(stores->drained_at, done_at);
    return start;
}

/* Returns how long the core stalls. */
time_ps stores_pass_to_device(struct stores *stores, enum device_memory kind, bool write,
                              time_ps now);

/* The same for a store to Normal memory that is not cached, which need not wait for another. */
time_ps stores_pass_uncached(struct stores *stores, time_ps now);

/* When a barrier that comes now can end. */
static inline time_ps stores_drained(const struct stores *stores, time_ps now) {
    return max(now, stores->drained_at);
}
