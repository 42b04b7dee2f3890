/* The interrupts that a lazy driver does without, and those that it must not. */
#include "check.h"
#include "cpu.h"
#include "device.h"
#include "driver/moderation.h"
#include "driver_rig.h"
#include "kernel.h"
#include "peer.h"

static uint32_t send_all(void) {
    uint32_t sent = 0;
    for (struct buffer frame; device_send(&frame); sent++) {
        kernel_run();
    }
    return sent;
}

static void receive_one(void) {
    uint32_t address;
    CHECK(device_receive(60, false, &address));
}

TEST_EACH_MODE(a_lone_frame_costs_a_tx_interrupt_unless_lazy) {
    boot(64, 64);
    submit(0, 60);
    CHECK_EQUAL(send_all(), 1);
    CHECK_EQUAL(kernel.irq_acks, signalling != SIGNAL_LAZY);
    CHECK_EQUAL(peer_count(&settings.tx.free), signalling != SIGNAL_LAZY);
}

TEST(lone_frames_are_reaped_in_passing_with_no_interrupt, lazy) {
    boot(64, 256);
    for (uint32_t i = 0; i < 200; i++) {
        submit(i, 60);
        CHECK_EQUAL(send_all(), 1);
        CHECK(i < peer_count(&settings.tx.free) + 8);
    }
    CHECK_EQUAL(kernel.irq_acks, 0);
}

TEST(a_full_ring_interrupts_though_nobody_awaits_a_buffer, lazy) {
    boot(8, 32);
    for (uint32_t i = 0; i < 20; i++) {
        submit(i, 60);
    }
    CHECK_EQUAL(send_all(), 20);
}

TEST(tx_interrupts_last_until_every_awaited_buffer_is_back_and_no_longer, lazy) {
    boot(64, 64);
    for (uint32_t i = 0; i < 4; i++) {
        submit(i, i % 2 ? 60 | AWAITED_BACK : 60);
    }
    CHECK_EQUAL(send_all(), 4);
    CHECK_EQUAL(peer_count(&settings.tx.free), 4);
    uint64_t interrupts = kernel.irq_acks;
    submit(4, 60);
    CHECK_EQUAL(send_all(), 1);
    CHECK_EQUAL(kernel.irq_acks, interrupts);
}

static int countdown;

static void send_from_zero(void) {
    struct buffer frame;
    if (countdown-- <= 0) {
        (void)device_send(&frame);
    }
}

TEST(an_awaited_frame_that_leaves_at_any_point_of_the_handler_comes_back, lazy) {
    boot(8, 16);
    for (int point = 0; point < 20; point++) {
        countdown = point;
        cpu.meanwhile = send_from_zero;
        submit(0, 60 | AWAITED_BACK);
        cpu.meanwhile = NULL;
        send_all();
        CHECK_EQUAL(peer_take(&settings.tx.free).offset, TX_DMA);
    }
    CHECK(countdown > 0); /* the last point lay past the handler's end */
}

/* With no buffer beyond the ring's, the driver lacks one as soon as it has delivered a frame. */
static void starve(void) {
    receive_one();
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.rx.active), 1);
}

TEST(a_starved_driver_takes_no_rx_interrupt_until_it_has_buffers_again, lazy) {
    boot(8, 8);
    starve();
    CHECK_EQUAL(fill_rx_ring(), 7);
    kernel_run();
    CHECK_EQUAL(kernel.irq_acks, 1);
    give_back_all();
    kernel_run();
    CHECK_EQUAL(peer_count(&settings.rx.active), 7);
    give_back_all();
    kernel_run();
    starve();
}

static void watch_a_frame(void) { submit(0, 60 | AWAITED_BACK); }

static void reap_it(void) { CHECK_EQUAL(send_all(), 1); }

static void feed(void) {
    give_back_all();
    kernel_run();
}

TEST(moderation_makes_each_transition_in_its_table, lazy) {
    const struct {
        void (*event)(void);
        enum moderation_state after;
    } walk[] = {
        {watch_a_frame, RX_AND_TX}, {starve, TX_ONLY},
        {reap_it, NEITHER},         {feed, RX_ONLY},
        {starve, NEITHER},          {watch_a_frame, TX_ONLY},
        {feed, RX_AND_TX},          {reap_it, RX_ONLY},
    };
    boot(8, 8);
    CHECK_EQUAL(moderation_state(), RX_ONLY);
    for (unsigned i = 0; i < sizeof walk / sizeof *walk; i++) {
        walk[i].event();
        CHECK_EQUAL(moderation_state(), walk[i].after);
    }
}

static void receive_at_zero(void) {
    if (countdown-- == 0) {
        receive_one();
    }
}

TEST(a_frame_that_completes_at_any_point_as_starvation_ends_is_delivered, lazy) {
    boot(8, 8);
    for (int point = 0;; point++) {
        starve();
        give_back_all();
        countdown = point;
        cpu.meanwhile = receive_at_zero;
        kernel_run();
        cpu.meanwhile = NULL;
        if (countdown >= 0) {
            CHECK(point > 3);
            break;
        }
        CHECK_EQUAL(peer_count(&settings.rx.active), 1);
        give_back_all();
        kernel_run();
    }
}

TEST(refills_are_put_off_but_most_of_the_ring_stays_ready, lazy) {
    boot(64, 128);
    for (int i = 0; i < 203; i++) {
        receive_one();
        kernel_run();
        CHECK_EQUAL(peer_count(&settings.rx.active), 1);
        give_back_all();
    }
    uint32_t ready = fill_rx_ring();
    CHECK(ready >= 60 && ready < 64);
}
