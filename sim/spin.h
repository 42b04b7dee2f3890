/* Polling loops, which give themselves away by a YIELD after each turn that found nothing. The full
 * engine also finds short loops that only wait, such as the one for the kernel's lock.
 *
 * Once a turn has repeated the last with nothing changing, so would the next. Its core then leaves
 * out whole turns, and is charged for them. Whoever is about to change anything first lets it run
 * the part of a turn that is left, so it sees the change just when it would have. */
#pragma once

#include "hardware/counts.h"

struct core;

/* What a thread ran from one YIELD to the next. */
struct effort {
    time_ps time;
    uint64_t instructions;
};

struct spin {
    struct effort since_yield;
    struct effort turn; /* the latest that was fruitless from end to end */
    bool polls;
    time_ps yielded_at;
    time_ps began_at;      /* the first of this row of fruitless turns */
    uint64_t changes_seen; /* at the last YIELD, as are the next two */
    uint64_t predictor_state;
    struct counts counts;    /* the core's */
    uint64_t mispredictions; /* in `turn` */
    uint64_t unbroken;       /* instructions since a system call, a fault or a YIELD */
};

extern bool anyone_spins;       /* until then nobody needs to count changes */
extern uint64_t shared_changes; /* events, and stores that another thread could see */
extern uint32_t skipping_cores;

void spins_init(void);

/* The core's thread has ended a turn, by a YIELD if it polls. This may set core->skips_to. */
void spin_turned(struct core *core, bool polls);

/* The core's thread runs no instruction, and is charged in turns of this length. */
void spin_rest(struct core *core, time_ps turn);

/* Charge the whole turns that end by `now`, and have the thread run again. */
void spin_resume(struct core *core, time_ps now);
void spins_resume_all(time_ps now);
