#include "rig.h"

#include <string.h>

#include "lib/signalling.h"

IN_MODE(on_demand, signalling_signals);
IN_MODE(on_demand, signalling_awaits_returns);
IN_MODE(always, signalling_signals);
IN_MODE(always, signalling_awaits_returns);
IN_MODE(lazy, signalling_signals);
IN_MODE(lazy, signalling_awaits_returns);

enum signalling signalling;

static const struct {
    bool (*signals)(bool asked);
    bool (*awaits_returns)(bool needed);
} protocols[] = {
    [SIGNAL_ON_DEMAND] = {on_demand_signalling_signals, on_demand_signalling_awaits_returns},
    [SIGNAL_ALWAYS] = {always_signalling_signals, always_signalling_awaits_returns},
    [SIGNAL_LAZY] = {lazy_signalling_signals, lazy_signalling_awaits_returns},
};

bool signalling_signals(bool asked) { return protocols[signalling].signals(asked); }

bool signalling_awaits_returns(bool needed) { return protocols[signalling].awaits_returns(needed); }

struct serving_config take_serving(void) {
    static uint64_t counts[DROP_CAUSES];
    drop_counts = counts;
    uint32_t choice = take(1);
    signalling = choice % 3;
    return (struct serving_config){.batch = choice / 3 % 4};
}

void prod(microkit_channel channel) {
    kernel.pending |= 1ULL << channel;
    kernel_run();
}

uint32_t fill_frame(uint8_t *buffer) {
    allow(buffer, BUFFER_SIZE);
    memset(buffer, 0, ETHERNET_HEADER_SIZE);
    uint32_t length = take_bytes(buffer, ETHERNET_MAX_FRAME);
    length = length < ETHERNET_HEADER_SIZE ? ETHERNET_HEADER_SIZE : length;
    forbid(buffer + length, BUFFER_SIZE - length);
    return length;
}

/* Mostly near to what would be right, since nearly every other value fails the first check. */
static uint32_t take_index(uint32_t right) {
    return take_below(4) ? right + take_below(33) - 16 : take(4);
}

static uint64_t take_descriptor(void) {
    uint32_t offset = take_below(4) ? take_below(40) * BUFFER_SIZE : take(4);
    uint64_t length = take_below(4) ? take_below(2 * BUFFER_SIZE) : take(4);
    return length << 32 | offset;
}

void abuse_as_producer(const struct queue_config *config) {
    struct queue *queue = shared(config);
    uint32_t how = take_below(4);
    if (how == 0) {
        queue->tail = take_index(queue->tail);
    } else {
        uint32_t slot = how == 1 ? take(1) : queue->tail++;
        queue->slots[slot % config->slots] = take_descriptor();
    }
    kernel.pending |= take(1) % 2 << config->channel;
}

void abuse_as_consumer(const struct queue_config *config) {
    struct queue *queue = shared(config);
    if (take_below(2)) {
        queue->head = take_index(queue->head);
    } else {
        queue->wake_at = take_index(queue->tail);
    }
    kernel.pending |= take(1) % 2 << config->channel;
}
