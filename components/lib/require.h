#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Keeps the code for a fault, or for anything as rare, out of the usual path's cache lines. */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* Fault at boot on a config that would corrupt memory or lose buffers later. */
static inline void require(bool condition) {
    if (!condition) {
        __builtin_trap();
    }
}

static inline bool is_power_of_two(uint64_t count) { return count && !(count & (count - 1)); }
