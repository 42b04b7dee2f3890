#include "hardware/stores.h"

unsigned store_slots;

static time_ps device_latency[2][2]; /* by kind: to read, and to write */

void stores_read_costs(void) {
    store_slots = min((unsigned)setting("store_slots"), MOST_STORE_SLOTS);
    device_latency[UNCACHED_RAM][0] = setting_cycles("dram_cycles");
    device_latency[UNCACHED_RAM][1] = setting_cycles("posted_write_cycles");
    device_latency[DEVICE_REGISTER][0] = setting_cycles("device_read_cycles");
    device_latency[DEVICE_REGISTER][1] = setting_cycles("device_write_cycles");
}

time_ps stores_pass_to_device(struct stores *stores, enum device_memory kind, bool write,
                              time_ps now) {
    time_ps start = max(now, stores->device_free_at);
    stores->device_free_at = start + device_latency[kind][write];
    stores->drained_at = max(stores->drained_at, stores->device_free_at);
    return (write && store_slots ? start : stores->device_free_at) - now;
}

time_ps stores_pass_uncached(struct stores *stores, time_ps now) {
    time_ps start = stores_room_at(stores, now);
    return stores_add(stores, start, start + device_latency[UNCACHED_RAM][1]) - now;
}
