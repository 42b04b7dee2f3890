/* A new driver takes over the Tx frames of one that has crashed, for SPIN.
 *
 * The Tx mux does not reset this link. The driver may crash at any point, also while it takes
 * over, and the NIC goes on sending until it is reset. Each frame must be sent at most once, and
 * must come back once, in order, and only when the NIC no longer reads it. A frame is its number.
 * See docs/design/model_checking.md.
 *
 * Stands for:
 *   driver/driver.c: driver_open take_over driver_notified reap
 *   driver/transmit.c: transmit_open transmit_step
 *   mux/tx_mux.c: reclaim
 */
#include "../lib/check.pml"

#define FRAMES 3
#define CRASHES 2

byte frames_tail, frames_head, done_tail, done_head;
byte done_entries[2 * FRAMES];
byte nic_next, nic_end, last_sent; /* it has yet to send those from nic_next up to nic_end */
bool mux_told, driver_told, irq_raised, irq_masked, irq_pending, crashed;
bool sent_once = true, in_order = true, nic_has_let_go = true;

inline give_back(frame) {
    done_entries[tail] = frame;
    tail++
}

#define nic_reset() d_step { nic_next = frames_head; nic_end = frames_head; irq_raised = false }

inline driver_open() {
#ifndef RETURN_BEFORE_RESET
    nic_reset();
#endif
    d_step {
        head = frames_head; tail = done_tail;
#ifndef NO_TAKE_OVER
        do
        :: tail < head -> give_back(tail)
        :: else -> break
        od;
#endif
#ifndef NO_NEW_ACKNOWLEDGEMENT
        owes_ack = true;
#endif
        reaped = head
    };
#ifdef RETURN_BEFORE_RESET
    done_tail = tail;
    nic_reset()
#endif
}

inline serve() {
    head = frames_tail;
#ifndef LATE_RELEASE
    frames_head = head;
#endif
    nic_end = head;
    do
    :: d_step { reaped < nic_next; give_back(reaped); reaped++ }
    :: reaped == nic_next -> break
    od;
    frames_head = head;
    if
    :: done_tail != tail -> done_tail = tail; mux_told = true
    :: else
    fi;
    d_step { irq_masked = irq_masked && !owes_ack; owes_ack = false }
}

proctype driver() {
    byte head, tail, reaped;
    bool owes_ack;
    do
    :: {
           driver_open();
           do
           :: serve();
end:
              if
              :: d_step { driver_told; driver_told = false }
              :: d_step { irq_pending; irq_pending = false }; irq_raised = false; owes_ack = true
              fi
           od
       } unless d_step {
           crashed; crashed = false;
           head = 0; tail = 0; reaped = 0; owes_ack = false;
#ifndef MUX_NOT_ASKED
           mux_told = true /* the supervisor asks it, though it has nothing to reclaim */
#endif
       }
    od
}

inline mux_collects() {
    mux_told; mux_told = false;
    do
    :: done_head < done_tail ->
        check(in_order, done_entries[done_head] == done_head);
        check(nic_has_let_go, done_head < nic_next || done_head >= nic_end);
        done_head++
    :: else -> break
    od;
    skip
}

/* The Tx mux, the NIC and the kernel. Traffic and crashes may stop for good at any time, so that
 * no later event hides a lost wake-up. */
init {
    byte crashes;
    bool quiet, all_returned;
    run driver();
    do
    :: d_step { !quiet && frames_tail < FRAMES; frames_tail++; driver_told = true }
    :: d_step { !quiet && !crashed && crashes < CRASHES; crashes++; crashed = true }
    :: d_step { !quiet; quiet = true }
    :: d_step { mux_collects() }
    :: d_step {
           nic_next < nic_end;
           nic_next++; irq_raised = true;
           check(sent_once, nic_next > last_sent); last_sent = nic_next
       }
    :: d_step { irq_raised && !irq_masked; irq_masked = true; irq_pending = true }
    :: timeout -> break
    od;
    check(all_returned, done_head == frames_tail)
}
