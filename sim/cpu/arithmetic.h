/* What each integer calculation does, for the interpreter and for translated code. */
#pragma once

#include "cpu/op.h"

enum operation { ADD, ADDS, SUB, SUBS, AND, ORR, EOR, ANDS };
enum shift { LSL, LSR, ASR, ROR };

INLINE unsigned width_of(const struct op *op) { return op->mask >> 32 ? 64 : 32; }

INLINE uint64_t shift(uint64_t value, unsigned kind, unsigned amount, const struct op *op) {
    value &= op->mask;
    switch (kind) {
    case LSL:
        return value << amount;
    case LSR:
        return value >> amount;
    case ASR:
        return (uint64_t)((int64_t)sign_extend(value, width_of(op)) >> amount);
    default:
        return amount ? value >> amount | value << (width_of(op) - amount) : value;
    }
}

INLINE uint64_t add_with_flags(struct cpu *cpu, const struct op *op, uint64_t left, uint64_t right,
                               unsigned carry) {
    uint64_t sum = left + right + carry;
    unsigned top = width_of(op) - 1;
    uint64_t carries = (left & right) | ((left | right) & ~sum);
    uint64_t overflows = (left ^ sum) & (right ^ sum);
    cpu->flags = (struct flags){sum >> top & 1, !(sum & op->mask), carries >> top & 1,
                                (sum ^ overflows) >> top & 1};
    return sum;
}

/* The same as adding the inverse and a carry, in a form that the host does in one comparison. */
#define COMPARISON(width, left, right)                                                             \
    (struct flags) {                                                                               \
        (int##width##_t)((left) - (right)) < 0,                                                    \
            (uint##width##_t)(left) == (uint##width##_t)(right),                                   \
            (uint##width##_t)(left) >= (uint##width##_t)(right),                                   \
            (int##width##_t)(left) < (int##width##_t)(right)                                       \
    }

INLINE uint64_t subtract_with_flags(struct cpu *cpu, const struct op *op, uint64_t left,
                                    uint64_t right) {
    cpu->flags = width_of(op) == 64 ? COMPARISON(64, left, right) : COMPARISON(32, left, right);
    return left - right;
}

INLINE uint64_t compute(struct cpu *cpu, const struct op *op, enum operation operation,
                        uint64_t left, uint64_t right) {
    switch (operation) {
    case ADD:
        return left + right;
    case ADDS:
        return add_with_flags(cpu, op, left, right, 0);
    case SUB:
        return left - right;
    case SUBS:
        return subtract_with_flags(cpu, op, left, right);
    case AND:
        return left & right;
    case ORR:
        return left | right;
    case EOR:
        return left ^ right;
    default:
        return add_with_flags(cpu, op, left & right, 0, 0);
    }
}

INLINE uint64_t divide(uint64_t left, uint64_t right, const struct op *op) {
    if ((right & op->mask) == 0) {
        return 0;
    }
    if (!op->kind) {
        return (left & op->mask) / (right & op->mask);
    }
    int64_t divisor = (int64_t)sign_extend(right, width_of(op));
    return divisor == -1 ? -left : (uint64_t)((int64_t)sign_extend(left, width_of(op)) / divisor);
}

INLINE uint64_t reverse_in_halfwords(uint64_t value) {
    const uint64_t low_bytes = 0x00ff00ff00ff00ff;
    return (value & low_bytes) << 8 | (value >> 8 & low_bytes);
}

INLINE uint64_t compare_or_set(struct cpu *cpu, const struct op *op) {
    if (holds(cpu, op)) {
        return compute(cpu, op, op->kind ? SUBS : ADDS, VALUE(n), VALUE(m) + op->imm);
    }
    cpu->flags = flags_of(op->amount);
    return 0;
}

/* The eight operations in order, with this for their second operand. */
#define WITH_OPERAND(EACH, form, operand)                                                          \
    EACH(form##_add, compute(cpu, op, ADD, VALUE(n), operand))                                     \
    EACH(form##_adds, compute(cpu, op, ADDS, VALUE(n), operand))                                   \
    EACH(form##_sub, compute(cpu, op, SUB, VALUE(n), operand))                                     \
    EACH(form##_subs, compute(cpu, op, SUBS, VALUE(n), operand))                                   \
    EACH(form##_and, compute(cpu, op, AND, VALUE(n), operand))                                     \
    EACH(form##_orr, compute(cpu, op, ORR, VALUE(n), operand))                                     \
    EACH(form##_eor, compute(cpu, op, EOR, VALUE(n), operand))                                     \
    EACH(form##_ands, compute(cpu, op, ANDS, VALUE(n), operand))

/* Bit fields: take `kind` bits from bit `amount`, and put them at bit `extra`. */
#define BIT_FIELD (VALUE(n) >> op->amount & op->imm)

/* Each has a name, and a value for register d. With a register for the second operand, imm is all
 * ones if it is inverted. */
#define CALCULATIONS(EACH)                                                                         \
    WITH_OPERAND(EACH, immediate, op->imm)                                                         \
    WITH_OPERAND(EACH, plain, VALUE(m) ^ op->imm)                                                  \
    WITH_OPERAND(EACH, shifted, shift(VALUE(m), op->kind, op->amount, op) ^ op->imm)               \
    WITH_OPERAND(EACH, extended, extend(VALUE(m), op->kind) << op->amount)                         \
    EACH(field_unsigned, BIT_FIELD << op->extra)                                                   \
    EACH(field_signed, sign_extend(BIT_FIELD, op->kind) << op->extra)                              \
    EACH(field_insert, (VALUE(a) & ~(op->imm << op->extra)) | BIT_FIELD << op->extra)              \
    EACH(move_keep, (VALUE(n) & ~(0xffffULL << op->amount)) | op->imm)                             \
    EACH(extract,                                                                                  \
         (VALUE(m) & op->mask) >> op->amount | VALUE(n) << (width_of(op) - 1 - op->amount) << 1)   \
    EACH(add_carry, VALUE(n) + (VALUE(m) ^ op->imm) + cpu->flags.carry)                            \
    EACH(add_carry_flags, add_with_flags(cpu, op, VALUE(n), VALUE(m) ^ op->imm, cpu->flags.carry)) \
    EACH(select_if, holds(cpu, op) ? VALUE(n) : (VALUE(m) ^ op->imm) + op->amount)                 \
    EACH(multiply, VALUE(a) + op->imm * extend(VALUE(n), op->kind) * extend(VALUE(m), op->kind))   \
    EACH(multiply_high, (uint64_t)((unsigned __int128)VALUE(n) * VALUE(m) >> 64))                  \
    EACH(multiply_high_signed, (uint64_t)((__int128)(int64_t)VALUE(n) * (int64_t)VALUE(m) >> 64))  \
    EACH(quotient, divide(VALUE(n), VALUE(m), op))                                                 \
    EACH(shift_by_register, shift(VALUE(n), op->kind, VALUE(m) & (width_of(op) - 1), op))          \
    EACH(reverse_bits, __builtin_bitreverse64(VALUE(n)) >> (64 - width_of(op)))                    \
    EACH(reverse_bytes, __builtin_bswap64(VALUE(n)) >> (64 - width_of(op)))                        \
    EACH(reverse_halfwords, reverse_in_halfwords(VALUE(n)))                                        \
    EACH(leading_zeros, VALUE(n) & op->mask                                                        \
                            ? __builtin_clzll(VALUE(n) & op->mask) - (64 - width_of(op))           \
                            : width_of(op))                                                        \
    EACH(compare_if, compare_or_set(cpu, op))

#define CALCULATE(name, value)                                                                     \
    INLINE void calculate_##name(struct cpu *cpu, const struct op *op) {                           \
        uint64_t result = (value) & op->mask;                                                      \
        if (!IS_SURELY(op->d, DISCARD)) {                                                          \
            X(d) = result;                                                                         \
        }                                                                                          \
    }
CALCULATIONS(CALCULATE)

/* Of a decoded op, or NULL if it is none of these. */
const char *calculation_name(const struct op *op);
