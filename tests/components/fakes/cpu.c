#include "cpu.h"

#include <stdbool.h>

#include "lib/arch.h"

struct cpu cpu = {.hz = 8000000};

void let_others_run(void) {
    static bool running;
    if (cpu.meanwhile && !running) {
        running = true;
        cpu.meanwhile();
        running = false;
    }
}

static void barrier(void (*hook)(void)) {
    let_others_run();
    if (hook) {
        hook();
    }
}

static void record(struct cache_log *log, uintptr_t line) {
    let_others_run();
    log->lines++;
    log->last_line = line;
    cpu.lines_unfinished++;
}

void dma_write_barrier(void) { barrier(cpu.on_write_barrier); }
void dma_read_barrier(void) { barrier(cpu.on_read_barrier); }
void finish_device_writes(void) { barrier(cpu.on_device_writes); }
void clean_line(uintptr_t line) { record(&cpu.cleaned, line); }

void invalidate_line(uintptr_t line) {
    record(&cpu.invalidated, line);
    if (cpu.on_invalidate) {
        cpu.on_invalidate(line);
    }
}

void finish_cache_maintenance(void) {
    let_others_run();
    cpu.lines_unfinished = 0;
    cpu.cache_barriers++;
}

void spin_hint(void) {
    cpu.ticks++;
    let_others_run();
}

uint64_t counter_ticks(void) { return cpu.ticks; }
uint64_t counter_hz(void) { return cpu.hz; }
