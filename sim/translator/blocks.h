/* What translated code is written in. A block is a handler that does the work of several ops, with
 * their fields as constants. Op number `i` is the constant op_i, and the interpreter's is
 * cpu->code[i]. Whatever is unusual is left to the interpreter, before it has had any effect. */
#pragma once

#include "cpu/arithmetic.h"
#include "cpu/branch.h"
#include "cpu/transfer.h"

/* A library has an array of these, named `blocks`, which ends with a NULL handler. */
struct block {
    uint32_t index;
    handler *run;
};

/* Interprets an op that a block has given up on. */
EXPORTED HANDLER(fall_back);

#define BLOCK(i)                                                                                   \
    static __attribute__((noinline)) JUMPED_TO enum stop block_##i(                                \
        struct op *op, struct cpu *restrict cpu, code_mark first)

#define HAND_TO(run, i) __attribute__((musttail)) return (run)(cpu->code + (i), cpu, first)

/* A block has no use for `op`. */
#define GO_TO_BLOCK(i) CONTINUE_WITH(block_##i)

#define LEAVE_IF(condition, i)                                                                     \
    if (UNLIKELY(condition)) {                                                                     \
        HAND_TO(fall_back, i);                                                                     \
    }

#define FETCH(mark)                                                                                \
    if (UNLIKELY(!is_fetched(cpu, index_of(mark)))) {                                              \
        TAKE_TURN(turn_to_fetch, mark)                                                             \
    }

/* The interpreter looks again at the start of a line, which a tiny cache may have lost already. */
#define START_LINE(i)                                                                              \
    while (UNLIKELY(!is_fetched(cpu, i))) {                                                        \
        TAKE_TURN(turn_to_fetch, op_##i.mark)                                                      \
    }

/* Sets line_i and bytes_i. The address is expected at `offset` in its line, but for the bits in
 * `varying`. The tag's test checks that too, and so only an address that could be anywhere might
 * cross lines.
 */
#define REACH(i, offset, varying, takes_turns)                                                     \
    struct line *line_##i;                                                                         \
    uint8_t *bytes_##i;                                                                            \
    {                                                                                              \
        const bool write = !(op_##i.kind & LOAD);                                                  \
        uint64_t address = address_of(cpu, &op_##i);                                               \
        uint64_t start = (address - (offset)) & ~(uint64_t)(varying);                              \
        const struct tlb_entry *entry = tlb_for(cpu, start);                                       \
        LEAVE_IF(entry->tag[write] != tag_of_line(start), i)                                       \
        LEAVE_IF((varying) == LINE_SIZE - 1 && needs_next_line(cpu, entry, address, op_##i.kind),  \
                 i)                                                                                \
        struct line *line = line_##i = line_from(entry, start);                                    \
        bytes_##i = bytes_at(entry, address);                                                      \
        if (UNLIKELY(!is_plain_hit(cpu, line, write))) {                                           \
            LEAVE_IF(!(takes_turns) || !is_ordinary(line), i)                                      \
            GET_LINE(op_##i.mark, line, address, write)                                            \
        }                                                                                          \
    }

#define TRANSFER(i, bytes) complete_transfer(cpu, &op_##i, op_##i.kind, bytes)

#define MAINTAIN(i)                                                                                \
    {                                                                                              \
        uint64_t start = start_of_line(cpu->x[op_##i.n]);                                          \
        const struct tlb_entry *entry = tlb_for(cpu, start);                                       \
        LEAVE_IF(entry->tag[0] != tag_of_line(start), i)                                           \
        struct line *line = line_from(entry, start);                                               \
        LEAVE_IF(line->watched & OBSERVED, i)                                                      \
        TAKE_TURN((op_##i.kind ? turn_to_invalidate : turn_to_clean), op_##i.mark, line)           \
    }

/* To the op with this mark, which then starts a straight run. */
#define TAKE(i, target)                                                                            \
    retire_taken(cpu, first, op_##i.mark, cpu->code + (i));                                        \
    first = (target);                                                                              \
    if (UNLIKELY(cpu->now >= cpu->until)) {                                                        \
        cpu->pc = pc_at(cpu, first);                                                               \
        return STOP_TIME;                                                                          \
    }

/* The interpreter would look the target up again, if the mapping had been forgotten. */
#define CALL(i)                                                                                    \
    LEAVE_IF(*text_entry(cpu, op_##i.imm) != cpu->text, i)                                         \
    link_to_next(cpu, &op_##i)
