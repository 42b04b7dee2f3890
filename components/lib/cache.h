/* Cache maintenance around DMA, which on the i.MX8M does not snoop the cores' caches.
 * It takes effect at finish_cache_maintenance(), one of which will do for a whole batch. */
#pragma once

#include <stddef.h>

#include "lib/arch.h"

#define CACHE_LINE 64

static inline void cache_maintain(const void *start, size_t size, void (*operation)(uintptr_t)) {
    enum { AT_ONCE = 8 };
    uintptr_t line = (uintptr_t)start & ~(uintptr_t)(CACHE_LINE - 1);
    uintptr_t end = (uintptr_t)start + size;
    size_t ahead = (size_t)(AT_ONCE - 1) * CACHE_LINE;
    while (size > ahead && line + ahead < end) { /* by its size, a short range needs no such code */
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, line += CACHE_LINE) {
            operation(line);
        }
    }
    for (; line < end; line += CACHE_LINE) {
        operation(line);
    }
}

/* Before a device reads: push out what any core has written. */
static inline void cache_clean(const void *start, size_t size) {
    cache_maintain(start, size, clean_line);
}

/* After a device wrote: drop stale copies, which a prefetch may have made even during the DMA. */
static inline void cache_invalidate(const void *start, size_t size) {
    cache_maintain(start, size, invalidate_line);
}
