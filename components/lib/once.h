/* A word that another component may use at the same moment, read or written by exactly one access.
 * A relaxed atomic would do, but after each one the compiler loads all our private state again. */
#pragma once

#include <stdint.h>

static inline uint64_t load_once(const _Atomic uint64_t *word) {
    return *(const volatile uint64_t *)word;
}

static inline void store_once(_Atomic uint64_t *word, uint64_t value) {
    *(volatile uint64_t *)word = value;
}
