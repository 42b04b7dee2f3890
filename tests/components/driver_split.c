/* The transmit side of the split driver. The test plays the interrupt side and the Tx mux. */
#include "check.h"
#include "cpu.h"
#include "device.h"
#include "driver/nic.h"
#include "kernel.h"
#include "peer.h"

enum { SLOTS = 8, FRAMES = 1000 };

extern const struct driver_tx_config *config;
static struct driver_tx_config settings;
static uint32_t queued;
static uint32_t sent;

static void queue_frame(void) {
    peer_put(&settings.tx.active, ++queued * BUFFER_SIZE,
             60 | (random_below(2) ? AWAITED_BACK : 0));
}

/* peer_put fails if the transmit side has yet to release what the device has already sent. */
static void complete_and_refill(void) {
    for (struct buffer frame; device_send(&frame);) {
        CHECK_EQUAL(frame.offset, ++sent * BUFFER_SIZE);
        CHECK_EQUAL(frame.length, 60);
    }
    for (uint32_t left = nic_tx_sent(); left; left--) {
        (void)nic_tx_take();
        peer_put(&settings.tx_slots, 1, 0);
        if (queued < FRAMES) {
            queue_frame();
        }
    }
}

static void boot(void) {
    settings = (struct driver_tx_config){.nic = device_plug(SLOTS),
                                         .tx.active = new_queue(SLOTS, 0),
                                         .tx_slots = new_queue(SLOTS, 1)};
    config = &settings;
    init();
    CHECK_EQUAL(nic_start((struct ring_sizes){SLOTS, SLOTS}).tx, SLOTS);
}

TEST_EACH_MODE(a_waiting_frame_is_sent_when_a_slot_comes_free) {
    boot();
    struct buffer frame;
    queue_frame();
    kernel_run();
    CHECK(!device_send(&frame));
    peer_put(&settings.tx_slots, 1, 0);
    kernel_run();
    CHECK(device_send(&frame));
}

TEST_EACH_MODE(other_cores_may_run_at_any_point_of_a_transmission) {
    boot();
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        peer_put(&settings.tx_slots, 1, 0);
        queue_frame();
    }
    cpu.meanwhile = complete_and_refill;
    for (int round = 0; round < FRAMES; round++) {
        kernel_run();
        let_others_run();
    }
    CHECK_EQUAL(sent, FRAMES);
}
