#include "cpu/reference.h"

#include "cpu/op.h"

uc_engine *reference_open(void) {
    uc_engine *unicorn;
    if (uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &unicorn) != UC_ERR_OK ||
        uc_ctl_set_cpu_model(unicorn, UC_CPU_ARM64_A53) != UC_ERR_OK) {
        give_up("failed", "Unicorn would not start");
    }
    return unicorn;
}

static void copy_register(uc_engine *unicorn, int number, void *value, bool to_unicorn) {
    if (to_unicorn) {
        uc_reg_write(unicorn, number, value);
    } else {
        uc_reg_read(unicorn, number, value);
    }
}

static void copy_registers(uc_engine *unicorn, struct cpu *cpu, bool to_unicorn) {
    for (int i = 0; i <= 28; i++) {
        copy_register(unicorn, UC_ARM64_REG_X0 + i, &cpu->x[i], to_unicorn);
    }
    copy_register(unicorn, UC_ARM64_REG_X29, &cpu->x[29], to_unicorn);
    copy_register(unicorn, UC_ARM64_REG_X30, &cpu->x[30], to_unicorn);
    copy_register(unicorn, UC_ARM64_REG_SP, &cpu->x[SP], to_unicorn);
    copy_register(unicorn, UC_ARM64_REG_PC, &cpu->pc, to_unicorn);
    for (int i = 0; i < 32; i++) {
        copy_register(unicorn, UC_ARM64_REG_Q0 + i, cpu->v[i], to_unicorn);
    }
    copy_register(unicorn, UC_ARM64_REG_FPCR, &cpu->fpcr, to_unicorn);
    copy_register(unicorn, UC_ARM64_REG_FPSR, &cpu->fpsr, to_unicorn);
    uint64_t nzcv = (uint64_t)nzcv_of(cpu->flags) << 28;
    copy_register(unicorn, UC_ARM64_REG_NZCV, &nzcv, to_unicorn);
    cpu->flags = flags_of(nzcv >> 28);
}

bool reference_step(uc_engine *unicorn, struct cpu *cpu) {
    copy_registers(unicorn, cpu, true);
    uc_err error = uc_emu_start(unicorn, cpu->pc, 0, 0, 1);
    copy_registers(unicorn, cpu, false);
    return error == UC_ERR_OK;
}

/* Each instruction gets an address of its own, so that Unicorn translates it only once. */
#define SLOTS_BASE 0x10000
#define SLOT_SIZE 8
#define SLOTS 0x10000

HANDLER(run_in_unicorn) {
    static uc_engine *unicorn;
    if (bits(op->imm, 27, 25) == 7) {
        NEED_FPU();
    }
    static uint64_t slots_used;
    if (!unicorn) {
        unicorn = reference_open();
        uc_mem_map(unicorn, SLOTS_BASE, (uint64_t)SLOTS * SLOT_SIZE, UC_PROT_ALL);
    }
    if (!op->mask) {
        if (slots_used == SLOTS) {
            return cpu_fault(cpu, op, NOT_MODELLED,
                             "too many floating-point instructions, the last", op->imm);
        }
        op->mask = SLOTS_BASE + SLOT_SIZE * slots_used++;
        uc_mem_write(unicorn, op->mask, &op->imm, SLOT_SIZE);
    }
    cpu->pc = op->mask;
    if (!reference_step(unicorn, cpu)) {
        retire(cpu, first, op);
        return cpu_fault(cpu, op, UNDEFINED_INSTRUCTION, "undefined instruction", op->imm);
    }
    NEXT();
}
