/* How the interpreter has been used on some code. It guides a translation, which is right anyway.
 */
#pragma once

#include "cpu/op.h"

struct op_usage {
    uint64_t runs;
    uint64_t starts;  /* of a straight run */
    uint64_t turns;   /* that a load or a store had to take */
    uint64_t detours; /* that it made through the general handler */
    uint64_t offsets; /* a bit for each place in a line at which it began */
};

/* Adds this run of a decoded op, which is about to be interpreted. */
void usage_note(struct op_usage *usage, const struct cpu *cpu, const struct op *op,
                code_mark first);

/* An op that ran less often than this is not worth translating. */
uint64_t usage_threshold(const struct op_usage *ops, size_t count);

void usage_add(struct op_usage *total, const struct op_usage *more);
