#include "kernel.h"

#include "check.h"
#include "cpu.h"
#include "lib/clock.h"
#include "lib/event_loop.h"

struct kernel kernel = {.wake_ns = NEVER};
bool microkit_have_signal;
uint64_t microkit_message[MICROKIT_MESSAGE_WORDS];

/* One slot, as in Microkit: a second deferred signal replaces the first. */
static bool deferred_is_irq;
static microkit_channel deferred_channel;

void microkit_notify(microkit_channel channel) {
    let_others_run();
    CHECK(channel < MICROKIT_MAX_CHANNELS && channel != IRQ_CHANNEL);
    CHECK_EQUAL(cpu.lines_unfinished, 0);
    kernel.signals[channel]++;
}

static void acknowledge(microkit_channel channel) {
    let_others_run();
    CHECK_EQUAL(channel, IRQ_CHANNEL);
    kernel.irq_acks++;
    kernel.irq_masked = false;
}

void send_signal(microkit_channel channel, bool is_irq) {
    (is_irq ? acknowledge : microkit_notify)(channel);
}

void defer_signal(microkit_channel channel, bool is_irq) {
    microkit_have_signal = true;
    deferred_channel = channel;
    deferred_is_irq = is_irq;
}

void microkit_deferred_irq_ack(microkit_channel channel) { defer_signal(channel, true); }

void run_event_loop(void) {} /* the test does, with kernel_run */

microkit_msginfo microkit_ppcall(microkit_channel channel, microkit_msginfo message) {
    CHECK_EQUAL(channel, TIMER_CHANNEL);
    kernel.timer_calls++;
    kernel.wake_ns = microkit_mr_get(0);
    return message;
}

static uint64_t wait(void) {
    CHECK_EQUAL(cpu.lines_unfinished, 0);
    if (microkit_have_signal) {
        microkit_have_signal = false;
        send_signal(deferred_channel, deferred_is_irq);
    }
    if (kernel.irq_line && !kernel.irq_masked && kernel.irq_line()) {
        kernel.irq_masked = true;
        kernel.pending |= 1ULL << IRQ_CHANNEL;
    }
    if (clock_ns() >= kernel.wake_ns) {
        kernel.wake_ns = NEVER;
        kernel.pending |= 1ULL << TIMER_CHANNEL;
    }
    uint64_t badge = kernel.pending;
    kernel.pending = 0;
    return badge;
}

void kernel_run(void) {
    for (uint64_t badge = wait(); badge; badge = wait()) {
        for (; badge; badge &= badge - 1) {
            notified(__builtin_ctzll(badge));
        }
    }
}

void kernel_run_after(uint64_t delay_ns) {
    cpu.ticks += (uint64_t)((unsigned __int128)delay_ns * cpu.hz / NS_PER_S);
    kernel_run();
}
