/* Every counter in the machine at one moment. A measurement is the difference of two. */
#pragma once

#include "devices/device.h"
#include "kernel/kernel.h"
#include "net/load.h"
#include "net/wire.h"

/* Memory to report, whatever it means to the system being run. */
void snapshot_watch(uint64_t address, size_t size, bool at_end_only);

struct snapshot {
    time_ps now;
    time_ps core_clocks[MAX_CORES]; /* a busy core may be a little past `now` */
    struct account accounts[MAX_THREADS][MAX_CORES];
    uint32_t sent[MAX_FLOWS];
    struct delivered delivered[MAX_FLOWS];
    time_ps held[MAX_FLOWS];
    struct wire_counts wire;
    uint64_t device_counters[MAX_DEVICES][MAX_COUNTERS];
    uint8_t *memory;
};

void snapshot_take(struct snapshot *snapshot, time_ps now);
void snapshot_print(const char *key, const struct snapshot *snapshot);
void snapshot_print_end(void);
