/* The AArch64 instructions that C can't say. */
#pragma once

#include <stdint.h>

/* A device is outside the cores' inner shareable domain, so C11 fences don't order against it. */
static inline void dma_write_barrier(void) { __asm__ volatile("dmb oshst" ::: "memory"); }

static inline void dma_read_barrier(void) { __asm__ volatile("dmb oshld" ::: "memory"); }

/* seL4 maps a device as nGnRnE, so a write is complete only once the device itself has it. */
static inline void finish_device_writes(void) { __asm__ volatile("dsb st" ::: "memory"); }

static inline void clean_line(uintptr_t line) {
    __asm__ volatile("dc cvac, %0" : : "r"(line) : "memory");
}

/* User level has no plain invalidate. On a line that nobody can write, this is one. */
static inline void invalidate_line(uintptr_t line) {
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
}

static inline void finish_cache_maintenance(void) { __asm__ volatile("dsb sy" ::: "memory"); }

/* In a polling loop that found nothing. A Cortex-A53 does nothing; the simulator skips ahead. */
static inline void spin_hint(void) { __asm__ volatile("yield" ::: "memory"); }

static inline uint64_t counter_ticks(void) {
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntpct_el0" : "=r"(ticks));
    return ticks;
}

static inline uint64_t counter_hz(void) {
    uint64_t hz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hz));
    return hz;
}

/* Only a benchmark kernel lets us read it. */
static inline uint64_t cycle_count(void) {
    uint64_t cycles;
    __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(cycles));
    return cycles;
}

/* Microkit's kernel runs at EL2, where the counter stands still unless the filter's NSH bit is
 * set. Kernel time would then vanish from every figure. */
static inline void count_cycles_in_kernel_too(void) {
    __asm__ volatile("msr pmccfiltr_el0, %0; isb" : : "r"(1ULL << 27));
}
