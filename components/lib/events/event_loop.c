/* Microkit's own loop also serves calls and faults. So it copies four message registers to and from
 * the IPC buffer, and tests each bit of a badge, which together take longer than a light step. */
#include "lib/event_loop.h"

#include <microkit.h>
#include <stdbool.h>
#include <stdint.h>

/* Where Microkit 2.3 puts these in every protection domain. */
enum { INPUT_CAP = 1, REPLY_CAP = 4 };

static seL4_Word cap_of(microkit_channel channel, bool is_irq) {
    return (is_irq ? BASE_IRQ_CAP : BASE_OUTPUT_NOTIFICATION_CAP) + channel;
}

static microkit_msginfo message_of(bool is_irq) {
    return microkit_msginfo_new(is_irq ? IRQAckIRQ : 0, 0);
}

void send_signal(microkit_channel channel, bool is_irq) {
    register uint64_t x0 __asm__("x0") = cap_of(channel, is_irq);
    register microkit_msginfo x1 __asm__("x1") = message_of(is_irq);
    register int64_t x7 __asm__("x7") =
        is_irq ? seL4_SysNBSend : seL4_SysSend; /* which has a fastpath */
    __asm__ volatile("svc #0" : "+r"(x0), "+r"(x1) : "r"(x7) : "x2", "x3", "x4", "x5", "memory");
}

void defer_signal(microkit_channel channel, bool is_irq) {
    microkit_have_signal = true;
    microkit_signal_cap = cap_of(channel, is_irq);
    microkit_signal_msg = message_of(is_irq);
}

/* Sends the deferred signal, if there is one. Returns a bit for each channel that has signalled. */
static inline uint64_t wait(void) {
    register uint64_t x0 __asm__("x0") = INPUT_CAP;
    register microkit_msginfo x1 __asm__("x1") = microkit_signal_msg;
    register uint64_t x6 __asm__("x6") = REPLY_CAP;
    register int64_t x7 __asm__("x7") = microkit_have_signal ? seL4_SysNBSendRecv : seL4_SysRecv;
    register uint64_t x8 __asm__("x8") = microkit_signal_cap;
    __asm__ volatile("svc #0"
                     : "+r"(x0), "+r"(x1)
                     : "r"(x6), "r"(x7), "r"(x8)
                     : "x2", "x3", "x4", "x5", "memory");
    microkit_have_signal = false;
    return x0;
}

__attribute__((noinline, flatten)) void run_event_loop(void) {
    /* As Microkit does, since an interrupt for another core is off until then (seL4#1536). */
    for (uint64_t irqs = microkit_irqs; irqs; irqs &= irqs - 1) {
        send_signal(__builtin_ctzll(irqs), true);
    }
    for (;;) {
        uint64_t channels = wait();
        do {
            notified(__builtin_ctzll(channels));
            channels &= channels - 1;
        } while (channels);
    }
}
