/* What branches do, for the interpreter and for translated code. A taken one ends a straight run,
 * and is where a thread can be preempted. */
#pragma once

#include "cpu/op.h"

#define LINK_REGISTER 30

INLINE bool if_flags(const struct cpu *cpu, const struct op *op) { return holds(cpu, op); }
INLINE bool if_clear(const struct cpu *cpu, const struct op *op) { return !(X(n) & op->mask); }
INLINE bool if_set(const struct cpu *cpu, const struct op *op) { return X(n) & op->mask; }

/* Returns how long the core stalls. */
EXPORTED time_ps learn_direction(struct hardware *hardware, unsigned site, bool taken);

INLINE void predict(struct cpu *cpu, const struct op *op, bool taken) {
    if (UNLIKELY(!is_sure_of(&cpu->hardware->predictor, op->site, taken))) {
        cpu->now += learn_direction(cpu->hardware, op->site, taken);
    } else {
        note_outcome(&cpu->hardware->predictor, taken);
    }
}

/* The target issues in a later cycle, and later still unless this branch was the last one taken.
 * `branch` only tells it from other branches. */
INLINE void retire_taken(struct cpu *cpu, code_mark first, code_mark mark, const void *branch) {
    struct predictor *predictor = &cpu->hardware->predictor;
    retire_to(cpu, first, mark + MARK(1, 1));
    cpu->now += predictor->latest_taken == branch ? 0 : cpu->bubble_cost;
    predictor->latest_taken = branch;
}

INLINE void link_to_next(struct cpu *cpu, const struct op *op) {
    note_call(&cpu->hardware->predictor, cpu->x[LINK_REGISTER] = pc_of(cpu, op) + 4);
}

/* A branch to a fixed place in its own mapping, for the translator. */
struct near_branch {
    enum { NOT_NEAR, JUMPS, CALLS, TESTS } kind;
    const char *test; /* the name of one of the functions above */
    uint32_t target;  /* an index */
};

struct near_branch near_branch_of(const struct mapping *text, const struct op *op);
