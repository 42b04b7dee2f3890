/* Ordinary double-precision arithmetic, on the host. A result can be taken as it is if it is a
 * normal number, the modes are the default and FPSR already says that something was inexact.
 * Unicorn has every other case, and is a thousand times slower. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "cpu/op.h"

#define FPSR_INEXACT (1U << 4)

static inline double value_of(const struct cpu *cpu, unsigned number) {
    double value;
    memcpy(&value, cpu->v[number], sizeof value);
    return value;
}

#define D(field) value_of(cpu, op->field)

/* Zig's fma() can turn an exact 0 into a power of two, so a sum that cancels is left to Unicorn. */
static inline double fused(double a, double b, double addend) {
    return a * b == -addend ? 0 : fma(a, b, addend);
}

#define RESULT(name, expression)                                                                   \
    static HANDLER(name) {                                                                         \
        double result = (expression);                                                              \
        if (cpu->fpu_traps || cpu->fpcr || !(cpu->fpsr & FPSR_INEXACT) || !isfinite(result) ||     \
            fabs(result) <= DBL_MIN) {                                                             \
            CONTINUE_WITH(run_in_unicorn);                                                         \
        }                                                                                          \
        memcpy(cpu->v[op->d], &result, sizeof result);                                             \
        cpu->v[op->d][1] = 0;                                                                      \
        NEXT();                                                                                    \
    }

RESULT(multiply, D(n) * D(m))
RESULT(divide, D(n) / D(m))
RESULT(add, D(n) + D(m))
RESULT(subtract, D(n) - D(m))
RESULT(multiply_add, fused(D(n), D(m), D(a)))
RESULT(copy, D(n))

/* FMOV with an immediate, which has a sign, three bits of exponent and four of fraction. */
static HANDLER(constant) {
    NEED_FPU();
    uint64_t exponent = bit(op->imm, 19) ? 0x3fc : 0x400;
    cpu->v[op->d][0] =
        (uint64_t)bit(op->imm, 20) << 63 | exponent << 52 | (uint64_t)bits(op->imm, 18, 13) << 48;
    cpu->v[op->d][1] = 0;
    NEXT();
}

static HANDLER(compare) {
    if (cpu->fpu_traps || cpu->fpcr || isunordered(D(n), D(m))) {
        CONTINUE_WITH(run_in_unicorn);
    }
    cpu->flags = flags_of(D(n) < D(m) ? 0x8 : D(n) > D(m) ? 0x2 : 0x6);
    NEXT();
}

handler *decode_float(struct op *op, uint32_t word) {
    static handler *const of_two[] = {multiply, divide, add, subtract};
    *op = (struct op){.imm = word,
                      .d = bits(word, 4, 0),
                      .n = bits(word, 9, 5),
                      .m = bits(word, 20, 16),
                      .a = bits(word, 14, 10)};
    if ((word & 0xffe0cc00) == 0x1e600800) {
        return of_two[bits(word, 13, 12)];
    }
    if ((word & 0xffe08000) == 0x1f400000) {
        return multiply_add;
    }
    if ((word & 0xfffffc00) == 0x1e604000) {
        return copy;
    }
    if ((word & 0xffe01fe0) == 0x1e601000) {
        return constant;
    }
    return (word & 0xffe0fc0f) == 0x1e602000 ? compare : NULL;
}
