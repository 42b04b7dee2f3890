/* Under lazy signalling: an interrupt spends the driver's budget, so each is on only while nothing
 * else will do. Frames that nobody watches are reaped in passing. */
#include "driver/moderation.h"
#include "driver/nic.h"

#define WORTH_A_LOOK 8 /* few, so that a buffer is still in the cache when it is used again */
#define STREAM 2       /* frames in a batch */
#define SOON_NS 200000
#define SHORT_WINDOW 32 /* frames, which the wire can be through with long before the interrupt */

static enum moderation_state state;

/* What is on the Tx ring. */
static struct {
    uint32_t window; /* the most frames */
    bool is_clock;   /* one interrupt stands for many frames, and comes soon */
    uint32_t frames;
    uint32_t awaited;
    uint32_t pressing; /* frames up to the last that blocks a short window */
    uint32_t doubted;  /* frames up to the last whose kick the NIC may have missed */
    bool is_awaited[MAX_RING_SLOTS];
} ring;

static void watch_tx(void) {
    if (!(state & TX_ONLY)) {
        state |= TX_ONLY;
        nic_tx_interrupts(true);
    }
}

static void stop_watching_tx(void) {
    state &= ~TX_ONLY;
    nic_tx_interrupts(false);
}

void moderation_open(uint32_t tx_window, const struct coalescing_config *tx_coalescing) {
    ring.window = tx_window;
    ring.is_clock = tx_coalescing->frames > STREAM && tx_coalescing->delay_ns <= SOON_NS;
    state = RX_AND_TX;
    stop_watching_tx();
}

void moderation_frame_given(struct ring_slot slot, bool awaited, unsigned batch) {
    bool blocks_sender = ++ring.frames == ring.window || awaited;
    if (blocks_sender && ring.frames <= SHORT_WINDOW) {
        ring.pressing = ring.frames;
    }
    ring.is_awaited[slot.index] = blocks_sender || (ring.is_clock && batch >= STREAM);
    if (ring.is_awaited[slot.index]) {
        ring.awaited++;
        watch_tx();
    }
}

void moderation_kick_doubted(void) {
    ring.doubted = ring.frames;
    watch_tx();
}

void moderation_frame_reaped(struct ring_slot slot) {
    ring.frames--;
    if (state & TX_ONLY) { /* else no frame is watched */
        ring.awaited -= ring.is_awaited[slot.index];
        ring.pressing -= ring.pressing != 0;
        ring.doubted -= ring.doubted != 0;
        if (!ring.awaited && !ring.doubted) {
            stop_watching_tx();
        }
    }
}

/* If we lack buffers the Rx mux has a backlog, and will signal before it is through, since the
 * pool is the ring and its ports' quotas. The Tx interrupt will do too, but it is not soon enough
 * for a sender that has run out of a few buffers. */
bool moderation_step_ended(bool lacks_rx_buffers) {
    bool will_be_woken = lacks_rx_buffers || (ring.awaited && ring.is_clock && !ring.pressing);
    bool rx_is_on = state & RX_ONLY;
    if (rx_is_on != will_be_woken) {
        return false;
    }
    state ^= RX_ONLY;
    nic_rx_interrupts(!will_be_woken);
    return !will_be_woken;
}

enum moderation_state moderation_state(void) { return state; }

bool moderation_should_reap(bool looking) {
    (void)looking;
    return state & TX_ONLY || ring.frames >= WORTH_A_LOOK;
}

bool moderation_in_doubt(void) { return ring.doubted; }

uint32_t moderation_least_refill(uint32_t rx_slots) { return sixteenth_of_ring(rx_slots); }
