/* System calls, barriers, cache maintenance, and the system registers that seL4 exports. */
#include "cpu/transfer.h"
#include "engine.h"
#include "observers/observer.h"
#include "ram.h"

/* Instruction words with no register or option in them. */
enum encoding {
    SVC = 0x000001,
    HINT = 0x03201f,
    YIELD = 0x03203f,
    CLREX = 0x03305f,
    DSB = 0x03309f,
    DMB = 0x0330bf,
    ISB = 0x0330df,
    DC_ZVA = 0x0b7420,
    DC_CVAC = 0x0b7a20,
    DC_CIVAC = 0x0b7e20,
    MSR_TPIDR = 0x1bd040,
    MRS_DCZID = 0x3b00e0,
    MRS_TPIDR = 0x3bd040,
    MRS_CNTFRQ = 0x3be000,
    MRS_CNTPCT = 0x3be020,
};

static time_ps dmb_cost;
static time_ps light_barrier_cost;
static time_ps dsb_cost;
static time_ps isb_cost;
static uint64_t counter_hz;

void system_read_costs(void) {
    dmb_cost = setting_cycles("dmb_cycles");
    light_barrier_cost = setting_cycles("acquire_release_cycles");
    dsb_cost = setting_cycles("dsb_cycles");
    isb_cost = setting_cycles("isb_cycles");
    counter_hz = (uint64_t)setting("counter_hz");
}

static HANDLER(system_call) {
    WAIT_FOR_TURN();
    cpu->cycle_counter_reads = 0;
    cpu->fruitless = false;
    return stop_at(cpu, op, STOP_SYSCALL);
}

static HANDLER(spin_hint) {
    retire(cpu, first, op + 1);
    return stop_at(cpu, op + 1, STOP_YIELD);
}

HANDLER(hint) { NEXT(); }

static HANDLER(refetch) {
    cpu->now += isb_cost;
    NEXT();
}

/* A DMB is cheap if it has only loads to order, since the core has waited for those already. */
static HANDLER(load_barrier) {
    cpu->now += light_barrier_cost;
    OBSERVE(barrier, cpu, false)
    NEXT();
}

static HANDLER(barrier) {
    retire(cpu, first, op);
    first = op->mark;
    cpu->now = stores_drained(&cpu->hardware->cache.stores, cpu->now);
    cpu->now += op->kind ? dsb_cost : cpu->has_stored ? dmb_cost : light_barrier_cost;
    cpu->has_stored = false;
    OBSERVE(barrier, cpu, op->kind)
    NEXT();
}

INLINE void maintain(struct cpu *cpu, const struct op *op, struct line *line, bool cached) {
    cpu->now += cache_clean(&cpu->hardware->cache, line, op->kind, cpu->now);
    if (UNLIKELY(line->watched & OBSERVED) && cpu->thread < MAX_THREADS) {
        cpu->pc = pc_of(cpu, op);
        struct access access = {cpu, ram_base + (line - lines) * LINE_SIZE, LINE_SIZE,
                                op->kind ? TOUCH_INVALIDATE : TOUCH_CLEAN, cached};
        OBSERVE(accessed, &access)
    }
}

static __attribute__((noinline)) HANDLER(maintain_after_look_up) {
    const struct mapping *mapping = engine->mapping_for(cpu, X(n), MAY_READ);
    if (!mapping) {
        return cpu_fault(cpu, op, WRITE_FAULT, "may not clean", X(n));
    }
    uint64_t physical = cpu_translate(cpu, mapping, X(n));
    if (ram_at(physical, 1)) {
        maintain(cpu, op, &lines[(physical - ram_base) >> LINE_BITS], mapping->cached);
    }
    NEXT();
}

HANDLER(maintain_line) {
    WAIT_FOR_TURN();
    const struct tlb_entry *entry = tlb_for(cpu, X(n));
    if (UNLIKELY(entry->tag[0] != tag_of(X(n)))) {
        CONTINUE_WITH(maintain_after_look_up);
    }
    maintain(cpu, op, line_from(entry, start_of_line(X(n))), true);
    NEXT();
}

INLINE enum stop turn_to_maintain(struct cpu *cpu, code_mark first, code_mark mark,
                                  struct line *line, bool invalidate) {
    if (is_early_at(cpu, first, mark)) {
        return STOP_TIME;
    }
    cpu->now += cache_clean(&cpu->hardware->cache, line, invalidate, cpu->now);
    return GO_ON;
}

enum stop turn_to_clean(struct cpu *cpu, code_mark first, code_mark mark, struct line *line) {
    return turn_to_maintain(cpu, first, mark, line, false);
}

enum stop turn_to_invalidate(struct cpu *cpu, code_mark first, code_mark mark, struct line *line) {
    return turn_to_maintain(cpu, first, mark, line, true);
}

HANDLER(read_counter) {
    retire(cpu, first, op);
    first = op->mark;
    cpu->read_a_clock = true;
    X(d) = ticks_in(cpu->now, op->imm);
    NEXT();
}

HANDLER(read_constant) {
    X(d) = op->imm;
    NEXT();
}

static HANDLER(read_tpidr) {
    X(d) = cpu->tpidr;
    NEXT();
}

static HANDLER(write_tpidr) {
    cpu->tpidr = X(n);
    NEXT();
}

static handler *with(struct op *op, handler *run, uint64_t imm) {
    op->imm = imm;
    return run;
}

handler *decode_user_system(struct op *op, uint32_t word) {
    *op = (struct op){.d = destination(word, 0), .n = source(word, 0)};
    uint32_t low = bits(word, 23, 0);
    if (bit(word, 25)) { /* ERET */
        return NULL;
    }
    if (!bit(word, 24)) {
        return (low & 0xe0001f) == SVC ? system_call : NULL;
    }
    if ((low & ~0xfe0U) == HINT) {
        return low == YIELD ? spin_hint : hint;
    }
    switch (low & ~0xf00U) {
    case DSB:
    case DMB:
        op->kind = (low & ~0xf00U) == DSB;
        return !op->kind && bits(word, 9, 8) == 1 ? load_barrier : barrier;
    case CLREX:
        return clear_exclusive;
    case ISB:
        return refetch;
    default:
        break;
    }
    switch (low & ~0x1fU) {
    case DC_CVAC:
    case DC_CIVAC:
        op->kind = (low & ~0x1fU) == DC_CIVAC;
        return maintain_line;
    case MRS_CNTPCT:
        return with(op, read_counter, counter_hz);
    case DC_ZVA:
        return zero_line;
    case MRS_DCZID:
        return with(op, read_constant, LINE_BITS - 2);
    case MRS_CNTFRQ:
        return with(op, read_constant, counter_hz);
    case MRS_TPIDR:
        return read_tpidr;
    case MSR_TPIDR:
        return write_tpidr;
    default:
        return bits(word, 23, 22) ? NULL : decode_pmu(op, word);
    }
}
