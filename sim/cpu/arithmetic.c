/* Integer data processing. What compilers seldom emit is left to Unicorn. */
#include "cpu/arithmetic.h"

#define HANDLER_OF(name, value)                                                                    \
    static HANDLER(name) {                                                                         \
        calculate_##name(cpu, op);                                                                 \
        NEXT();                                                                                    \
    }
CALCULATIONS(HANDLER_OF)

#define LISTED(name, value) name,
static handler *const immediate[] = {WITH_OPERAND(LISTED, immediate, )};
static handler *const plain[] = {WITH_OPERAND(LISTED, plain, )};
static handler *const shifted[] = {WITH_OPERAND(LISTED, shifted, )};
static handler *const extended[] = {WITH_OPERAND(LISTED, extended, )};

const char *calculation_name(const struct op *op) {
#define NAMED(name, value) {name, #name},
    static const struct {
        handler *run;
        const char *name;
    } all[] = {CALCULATIONS(NAMED)};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (all[i].run == op->interpret) {
            return all[i].name;
        }
    }
    return NULL;
}

static void decode_operands(struct op *op, uint32_t word) {
    *op = (struct op){
        .mask = ones(bit(word, 31) ? 64 : 32),
        .d = destination(word, 0),
        .n = source(word, 5),
        .m = source(word, 16),
        .a = source(word, 10),
    };
}

/* Where register 31 is the stack pointer, it is so as a destination only if no flags are set. */
static void use_stack_pointer(struct op *op, uint32_t word) {
    op->n = bits(word, 9, 5);
    op->d = bit(word, 29) ? op->d : bits(word, 4, 0);
}

static handler *decode_logical_immediate(struct op *op, uint32_t word) {
    unsigned pattern = bit(word, 22) << 6 | (~bits(word, 15, 10) & 0x3f);
    if (pattern < 2 || (bit(word, 22) && !bit(word, 31))) {
        return NULL;
    }
    unsigned size = 1U << (31 - __builtin_clz(pattern));
    unsigned count = (bits(word, 15, 10) & (size - 1)) + 1;
    unsigned rotation = bits(word, 21, 16) & (size - 1);
    if (count == size) {
        return NULL;
    }
    op->imm = (ones(count) >> rotation | ones(count) << (size - 1 - rotation) << 1) & ones(size);
    for (; size < 64; size *= 2) {
        op->imm |= op->imm << size;
    }
    enum operation operation = AND + bits(word, 30, 29);
    op->d = operation == ANDS ? op->d : bits(word, 4, 0);
    return immediate[operation];
}

static handler *decode_move(struct op *op, uint32_t word) {
    op->amount = 16 * bits(word, 22, 21);
    if (op->amount >= width_of(op) || bits(word, 30, 29) == 1) {
        return NULL;
    }
    op->imm = (uint64_t)bits(word, 20, 5) << op->amount;
    if (bit(word, 29)) {
        op->n = source(word, 0);
        return move_keep;
    }
    op->imm = bit(word, 30) ? op->imm : ~op->imm;
    op->n = ZERO;
    return immediate[ADD];
}

static handler *decode_field(struct op *op, uint32_t word) {
    static handler *const forms[] = {field_signed, field_insert, field_unsigned, NULL};
    unsigned immr = bits(word, 21, 16);
    unsigned imms = bits(word, 15, 10);
    if (bit(word, 22) != bit(word, 31) || (immr | imms) >= width_of(op)) {
        return NULL;
    }
    op->amount = imms >= immr ? immr : 0;
    op->extra = imms >= immr ? 0 : width_of(op) - immr;
    op->kind = imms + 1 - op->amount;
    op->imm = ones(op->kind);
    op->a = source(word, 0);
    return forms[bits(word, 30, 29)];
}

handler *decode_immediate(struct op *op, uint32_t word, uint64_t pc) {
    decode_operands(op, word);
    switch (bits(word, 25, 23)) {
    case 0:
    case 1: { /* ADR, ADRP */
        uint64_t offset = sign_extend(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21);
        op->imm = bit(word, 31) ? (pc & ~0xfffULL) + (offset << 12) : pc + offset;
        op->mask = ones(64);
        op->n = ZERO;
        return immediate[ADD];
    }
    case 2:
        use_stack_pointer(op, word);
        op->imm = bits(word, 21, 10) << (12 * bit(word, 22));
        return immediate[ADD + bits(word, 30, 29)];
    case 4:
        return decode_logical_immediate(op, word);
    case 5:
        return decode_move(op, word);
    case 6:
        return decode_field(op, word);
    case 7:
        op->amount = bits(word, 15, 10);
        return bits(word, 30, 29) == 0 && bits(word, 22, 21) == 2U * bit(word, 31) &&
                       op->amount < width_of(op)
                   ? extract
                   : NULL;
    default:
        return NULL;
    }
}

static handler *decode_two_operands(struct op *op, uint32_t word) {
    bool logical = !bit(word, 24);
    enum operation operation = (logical ? AND : ADD) + bits(word, 30, 29);
    if (!logical && bit(word, 21)) {
        use_stack_pointer(op, word);
        op->kind = bits(word, 15, 13);
        op->amount = bits(word, 12, 10);
        return bits(word, 23, 22) == 0 && op->amount <= 4 ? extended[operation] : NULL;
    }
    op->kind = bits(word, 23, 22);
    op->amount = bits(word, 15, 10);
    op->imm = bit(word, 21) ? ones(64) : 0;
    if (op->amount >= width_of(op) || (!logical && op->kind == ROR)) {
        return NULL;
    }
    return op->amount ? shifted[operation] : plain[operation];
}

static handler *decode_multiply(struct op *op, uint32_t word) {
    enum { UXTW = 2, UXTX = 3, SXTW = 6 };
    unsigned op31 = bits(word, 23, 21);
    if (bits(word, 30, 29) || (op31 && !bit(word, 31))) {
        return NULL;
    }
    if (op31 == 2 || op31 == 6) {
        handler *high = op31 == 6 ? multiply_high : multiply_high_signed;
        return bit(word, 15) ? NULL : high;
    }
    op->imm = bit(word, 15) ? -1ULL : 1;
    op->kind = op31 == 0 ? UXTX : op31 == 1 ? SXTW : UXTW;
    return op31 == 0 || op31 == 1 || op31 == 5 ? multiply : NULL;
}

static handler *decode_one_or_two_sources(struct op *op, uint32_t word) {
    unsigned opcode = bits(word, 15, 10);
    if (!bit(word, 30)) {
        op->kind = opcode & (opcode < 8 ? 1 : 3);
        return opcode >> 1 == 1 ? quotient : opcode >> 2 == 2 ? shift_by_register : NULL;
    }
    handler *const forms[] = {reverse_bits, reverse_halfwords, bit(word, 31) ? NULL : reverse_bytes,
                              bit(word, 31) ? reverse_bytes : NULL, leading_zeros};
    return bits(word, 20, 16) == 0 && opcode < COUNT(forms) ? forms[opcode] : NULL;
}

handler *decode_register(struct op *op, uint32_t word) {
    decode_operands(op, word);
    if (!bit(word, 28)) {
        return decode_two_operands(op, word);
    }
    if (bit(word, 24)) {
        return decode_multiply(op, word);
    }
    bool flags = bit(word, 29);
    op->imm = bit(word, 30) ? ones(64) : 0;
    op->extra = condition_of(bits(word, 15, 12));
    switch (bits(word, 23, 21)) {
    case 0:
        return bits(word, 15, 10) ? NULL : flags ? add_carry_flags : add_carry;
    case 2:
        op->d = DISCARD;
        op->kind = bit(word, 30);
        op->amount = bits(word, 3, 0);
        op->imm = bit(word, 11) ? bits(word, 20, 16) : 0;
        op->m = bit(word, 11) ? ZERO : op->m;
        return flags && !bit(word, 10) && !bit(word, 4) ? compare_if : NULL;
    case 4:
        op->amount = bit(word, 10);
        return flags || bit(word, 11) ? NULL : select_if;
    case 6:
        return flags ? NULL : decode_one_or_two_sources(op, word);
    default:
        return NULL;
    }
}
