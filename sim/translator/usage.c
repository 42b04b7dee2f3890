#include "translator/usage.h"

#include "cpu/transfer.h"

#define RAREST_HOT_OP 100000 /* one run in so many */

void usage_note(struct op_usage *usage, const struct cpu *cpu, const struct op *op,
                code_mark first) {
    usage->runs++;
    usage->starts += first == op->mark;
    if (!has_short_cut(op)) {
        return;
    }
    bool write = !(op->kind & LOAD);
    uint64_t address = address_of(cpu, op);
    const struct tlb_entry *entry = tlb_for(cpu, address);
    usage->offsets |= 1ULL << address % LINE_SIZE;
    if (entry->tag[write] != tag_of(address) || needs_next_line(cpu, entry, address, op->kind)) {
        usage->detours++;
        return;
    }
    const struct line *line = line_from(entry, start_of_line(address));
    usage->detours += !is_ordinary(line);
    usage->turns += is_ordinary(line) && !is_plain_hit(cpu, line, write);
}

uint64_t usage_threshold(const struct op_usage *ops, size_t count) {
    uint64_t runs = 0;
    for (size_t i = 0; i < count; i++) {
        runs += ops[i].runs;
    }
    return 1 + runs / RAREST_HOT_OP;
}

void usage_add(struct op_usage *total, const struct op_usage *more) {
    total->runs += more->runs;
    total->starts += more->starts;
    total->turns += more->turns;
    total->detours += more->detours;
    total->offsets |= more->offsets;
}
