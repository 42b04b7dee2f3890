#include "client/checksum.h"

#include <stdbool.h>
#include <stddef.h>

typedef unsigned long long word; /* as the carry builtin has it */

#define INLINE __attribute__((always_inline)) static inline
#define PAIR (2 * sizeof(word)) /* what one instruction loads */

/* The bytes that are still to be summed and, if it `copies`, where they go. */
struct run {
    const uint8_t *from;
    uint8_t *to;
    size_t left;
    bool copies;
};

INLINE void take(struct run *run, word *words, size_t size) {
    __builtin_memcpy(words, run->from, size);
    run->from += size;
    run->left -= size;
    if (run->copies) {
        __builtin_memcpy(run->to, words, size);
        run->to += size;
    }
}

/* Each turn is one chain of additions with carry, whose last carry goes round to the bottom. */
INLINE word add_while_fits(word sum, struct run *run, size_t pairs) {
    while (run->left >= pairs * PAIR) {
        word carry = 0;
#pragma unroll
        for (size_t i = 0; i < pairs; i++) {
            word pair[2];
            take(run, pair, PAIR);
            sum = __builtin_addcll(sum, pair[0], carry, &carry);
            sum = __builtin_addcll(sum, pair[1], carry, &carry);
        }
        sum = __builtin_addcll(sum, 0, carry, &carry);
        sum += carry;
    }
    return sum;
}

/* 2^16 is 1 modulo 2^16 - 1, so words of any width may be summed and folded at the end. */
INLINE uint64_t sum_of(struct run run) {
    word sum = add_while_fits(0, &run, 16);
    sum = add_while_fits(sum, &run, 4);
    sum = add_while_fits(sum, &run, 1);
    sum = (sum >> 32) + (uint32_t)sum;
    while (run.left) {
        word next = 0;
        run.left >= 4   ? take(&run, &next, 4)
        : run.left >= 2 ? take(&run, &next, 2)
                        : take(&run, &next, 1);
        sum += next;
    }
    return sum;
}

__attribute__((noinline)) uint16_t sum_of_any_size(const void *data, int size) {
    return fold_sum(sum_of((struct run){.from = data, .left = size}));
}

uint64_t copy_and_sum(void *to, const void *from, int size) {
    return sum_of((struct run){from, to, size, .copies = true});
}
