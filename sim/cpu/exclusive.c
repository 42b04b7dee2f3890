/* Load-exclusive and store-exclusive. A core reserves one cache line, until another stores to it.
 */
#include <string.h>

#include "cpu/transfer.h"
#include "engine.h"

uint32_t reserving_cores;
static const struct line *reserved[MAX_CORES];

void reservations_break(struct cpu *cpu, const struct line *line) {
    for (uint32_t others = reserving_cores & ~cpu->core_bit; others; others &= others - 1) {
        unsigned core = __builtin_ctz(others);
        if (reserved[core] == line) {
            reservation_clear(core);
            if (engine->reservation_lost) {
                engine->reservation_lost(core, cpu->now);
                end_run_soon(cpu);
            }
        }
    }
}

static HANDLER(load_exclusive) {
    WAIT_FOR_TURN();
    cpu->pc = pc_of(cpu, op);
    uint64_t address = X(n);
    uint8_t data[16];
    if (address % transfer_size(op->kind)) {
        return alignment_fault(cpu, op, false, "unaligned exclusive load at", address);
    }
    if (!cpu_access(cpu, address, data, transfer_size(op->kind), false, true)) {
        return STOP_FAULT;
    }
    if (!cpu->last_line) {
        return cpu_fault(cpu, op, NOT_MODELLED,
                         "an exclusive load of a device register is not modelled:", address);
    }
    cpu_synchronised(cpu, address, false, op->kind & ORDERED);
    reserved[__builtin_ctz(cpu->core_bit)] = cpu->last_line;
    reserving_cores |= cpu->core_bit;
    if (engine->reserved) {
        engine->reserved(cpu, cpu->last_line);
    }
    X(d) = X(a) = 0;
    memcpy(&X(a), data + register_size(op->kind),
           transfer_size(op->kind) - register_size(op->kind));
    memcpy(&X(d), data, register_size(op->kind));
    NEXT();
}

static HANDLER(store_exclusive) {
    WAIT_FOR_TURN();
    cpu->pc = pc_of(cpu, op);
    uint64_t address = X(n);
    unsigned core = __builtin_ctz(cpu->core_bit);
    if (address % transfer_size(op->kind)) {
        return alignment_fault(cpu, op, true, "unaligned exclusive store at", address);
    }
    if (must_wake_spinners(cpu, address, true)) {
        return STOP_FOR_SPINNERS;
    }
    bool holds = reserving_cores & cpu->core_bit && reserved[core] == line_at(cpu, address);
    if (holds) {
        uint8_t data[16];
        memcpy(data, &X(d), register_size(op->kind));
        memcpy(data + register_size(op->kind), &X(a), register_size(op->kind));
        if (!cpu_access(cpu, address, data, transfer_size(op->kind), true, true)) {
            return STOP_FAULT;
        }
        cpu_synchronised(cpu, address, true, op->kind & ORDERED);
    }
    reservation_clear(core);
    X(m) = !holds;
    NEXT();
}

HANDLER(clear_exclusive) {
    reservation_clear(__builtin_ctz(cpu->core_bit));
    NEXT();
}

handler *decode_exclusive(struct op *op, uint32_t word) {
    bool loads = bit(word, 22);
    bool pair = bit(word, 21);
    if (pair && !bit(word, 31)) {
        return NULL;
    }
    uint8_t (*general)(uint32_t, unsigned) = loads ? destination : source;
    op->kind = bits(word, 31, 30) | (pair ? PAIR : 0) | (bit(word, 15) ? ORDERED : 0);
    op->d = general(word, 0);
    op->a = pair ? general(word, 10) : DISCARD;
    op->m = destination(word, 16);
    return loads ? load_exclusive : store_exclusive;
}
