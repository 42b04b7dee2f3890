/* What lies behind the fake lib/arch.h: a counter, a log of cache operations, and hooks. */
#pragma once

#include <stdint.h>

struct cache_log {
    uint64_t lines;
    uintptr_t last_line;
};

extern struct cpu {
    uint64_t ticks;
    uint64_t hz;
    struct cache_log cleaned;
    struct cache_log invalidated;
    uint64_t lines_unfinished; /* since the last finish_cache_maintenance */
    uint64_t cache_barriers;
    void (*on_invalidate)(uintptr_t line);
    void (*on_write_barrier)(void);
    void (*on_read_barrier)(void);
    void (*on_device_writes)(void); /* when the program waits for them to finish */
    void (*meanwhile)(void);
} cpu;

/* Runs cpu.meanwhile: the rest of the machine, acting in the middle of a component's handler.
 * The fakes call it at each barrier, cache operation, register access and system call. */
void let_others_run(void);
