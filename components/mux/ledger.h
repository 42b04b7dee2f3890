/* Which port holds each buffer of the Rx pool. Both sides of a split mux map it. */
#pragma once

#include "lib/link.h"

extern uint8_t *ledger; /* a byte a buffer: 1 + the port that holds it, or 0 */

static inline void ledger_lend(uint32_t offset, unsigned port) {
    ledger[offset / BUFFER_SIZE] = port + 1;
}

/* Take a buffer from the port's free queue. False if it was not that port's to return. */
static inline bool ledger_take_back(struct consumer *free, const struct pool_config *pool,
                                    unsigned port, struct buffer *buffer) {
    if (!take_checked(free, pool, buffer)) {
        return false;
    }
    uint8_t *holder = &ledger[buffer->offset / BUFFER_SIZE];
    if (RARELY(*holder != port + 1)) {
        return reject(free, DROP_BAD_DESCRIPTOR);
    }
    *holder = 0;
    return true;
}
