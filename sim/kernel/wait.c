#include "kernel/wait.h"

uint32_t cores_with_event;

/* Taking a cycle lets whoever resumed it go first. */
static HANDLER(wait) {
    WAIT_FOR_TURN();
    struct thread *thread = threads[cpu->thread];
    if (op->kind == WFE && cores_with_event & cpu->core_bit) {
        cores_with_event &= ~cpu->core_bit;
        cpu->instructions -= thread->waits; /* it was counted when it began */
        thread->waits = false;
        NEXT();
    }
    cpu->instructions += !thread->waits;
    cpu->now += cpu->instruction_cost;
    thread->waits = true;
    return stop_at(cpu, op, STOP_WAIT);
}

static void send(uint32_t targets, time_ps now) {
    cores_with_event |= targets;
    spins_resume_all(now);
}

static HANDLER(send_event) {
    WAIT_FOR_TURN();
    if (op->kind == SEV) {
        send(UINT32_MAX, cpu->now);
        end_run_soon(cpu);
    }
    cores_with_event |= cpu->core_bit;
    NEXT();
}

handler *decode_wait(struct op *op, uint32_t word) {
    *op = (struct op){.kind = bits(word, 11, 5)};
    if (!is_hint(word) || op->kind < WFE || op->kind > SEVL) {
        return NULL;
    }
    return op->kind <= WFI ? wait : send_event;
}

void wait_begin(struct core *core) { spin_rest(core, core->cpu->instruction_cost); }

void wait_lost_reservation(unsigned core, time_ps now) { send(1U << core, now); }
