/* Stands in for components/lib/arch.h. See cpu.h. */
#pragma once

#include <stdint.h>

void dma_write_barrier(void);
void dma_read_barrier(void);
void finish_device_writes(void);
void clean_line(uintptr_t line);
void invalidate_line(uintptr_t line);
void finish_cache_maintenance(void);
void spin_hint(void);
uint64_t counter_ticks(void);
uint64_t counter_hz(void);
uint64_t cycle_count(void);
