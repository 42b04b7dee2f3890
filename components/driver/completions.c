#include "driver/completions.h"

#include "driver/nic.h"

#define WORTH_A_LOOK 8 /* few, so that a buffer is still in the cache when it is used again */
#define STREAM 2       /* frames in a batch */
#define SOON_NS 200000
#define SHORT_WINDOW 32 /* frames, which the wire can be through with long before the interrupt */

static uint32_t slots; /* 0 unless deferred */
static uint32_t on_ring;
static uint32_t awaited_count;
static uint32_t pressing; /* frames on the ring, up to the last that blocks a short window */
static uint32_t doubted;  /* likewise, up to the last whose kick the NIC may have missed */
static bool is_clock;
static bool is_awaited[MAX_RING_SLOTS];

void completions_defer(uint32_t ring_slots, const struct coalescing_config *coalescing) {
    is_clock = coalescing->frames > STREAM && coalescing->delay_ns <= SOON_NS;
    slots = ring_slots;
    nic_tx_interrupts(false);
}

void completion_expected(uint32_t slot, bool awaited, unsigned batch) {
    if (slots == 0) {
        return;
    }
    bool fills_ring = ++on_ring == slots;
    if ((awaited || fills_ring) && on_ring <= SHORT_WINDOW) {
        pressing = on_ring;
    }
    is_awaited[slot] = awaited || fills_ring || (is_clock && batch >= STREAM);
    if (is_awaited[slot] && awaited_count++ == 0 && !doubted) {
        nic_tx_interrupts(true);
    }
}

void completions_doubt(void) {
    if (slots && !awaited_count && !doubted) {
        nic_tx_interrupts(true);
    }
    doubted = on_ring;
}

bool completions_in_doubt(void) { return !slots || doubted; }

bool completions_keep_time(void) { return is_clock && awaited_count && !pressing; }

void completion_reaped(uint32_t slot) {
    if (slots == 0) {
        return;
    }
    on_ring--;
    pressing -= pressing != 0;
    bool was_watched = is_awaited[slot] || doubted;
    awaited_count -= is_awaited[slot];
    doubted -= doubted != 0;
    if (was_watched && !awaited_count && !doubted) {
        nic_tx_interrupts(false);
    }
}

bool completions_are_due(bool interrupted) {
    return slots ? awaited_count || doubted || on_ring >= WORTH_A_LOOK : interrupted;
}
