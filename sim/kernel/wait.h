/* WFE and WFI, which seL4 does not trap: the thread keeps its core, and is charged for the wait.
 * Its pc stays at the instruction, which is tried again whenever anything may have changed. */
#pragma once

#include "cpu/op.h"
#include "kernel/kernel.h"

extern uint32_t cores_with_event;

handler *decode_wait(struct op *op, uint32_t word); /* and SEV and SEVL */

/* After a run that ended with STOP_WAIT. */
void wait_begin(struct core *core);

/* Any interrupt ends a wait. */
static inline void wait_end(struct thread *thread) {
    if (thread && thread->waits) {
        thread->waits = false;
        thread->cpu.pc += 4;
    }
}

void wait_lost_reservation(unsigned core, time_ps now);
