/* Both interrupts stay on. */
#include "driver/moderation.h"

void moderation_open(uint32_t tx_window, const struct coalescing_config *tx_coalescing) {
    (void)tx_window, (void)tx_coalescing;
}

void moderation_frame_given(struct ring_slot slot, bool awaited, unsigned batch) {
    (void)slot, (void)awaited, (void)batch;
}

void moderation_kick_doubted(void) {}

void moderation_frame_reaped(struct ring_slot slot) { (void)slot; }

bool moderation_step_ended(bool lacks_rx_buffers) {
    (void)lacks_rx_buffers;
    return false;
}

enum moderation_state moderation_state(void) { return RX_AND_TX; }

bool moderation_should_reap(bool looking) { return looking; }

bool moderation_in_doubt(void) { return true; }

uint32_t moderation_least_refill(uint32_t rx_slots) {
    (void)rx_slots;
    return 1;
}
