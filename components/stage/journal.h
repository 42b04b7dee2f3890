/* What a lane keeps through a restart. Its neighbours may still hold its buffers, so a new stage
 * can't start afresh. It goes on from the last step that was committed, and no neighbour notices.
 *
 * A step is committed before any of it is published, and moves each buffer at most once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct commit {
    uint32_t frames_taken;
    uint32_t frames_passed;
    uint32_t buffers_taken;
    uint32_t buffers_returned;
    uint32_t stock_due;
};

struct journal {
    _Atomic uint64_t steps; /* committed; its lowest bit picks the commit */
    struct commit commits[2];
    /* For each buffer: twice the step that last moved it, plus 1 if it is lent. */
    uint64_t loans[];
};

static inline uint64_t journal_steps(const struct journal *journal) {
    return atomic_load_explicit(&journal->steps, memory_order_relaxed);
}

static inline bool is_lent(const uint64_t *loan) { return *loan & 1; }

static inline void journal_move(const struct journal *journal, uint64_t *loan, bool lent) {
    *loan = 2 * (journal_steps(journal) + 1) + lent;
}

static inline void journal_commit(struct journal *journal, struct commit commit) {
    uint64_t steps = journal_steps(journal) + 1;
    journal->commits[steps & 1] = commit;
    atomic_signal_fence(memory_order_seq_cst); /* the only other reader is our own next life */
    atomic_store_explicit(&journal->steps, steps, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Undo the moves of a step that was never committed. Returns how many buffers are then lent. */
static inline uint32_t journal_roll_back(struct journal *journal, uint32_t buffers) {
    uint32_t lent = 0;
    for (uint64_t *loan = journal->loans; loan < journal->loans + buffers; loan++) {
        if (*loan / 2 > journal_steps(journal)) {
            *loan = !is_lent(loan);
        }
        lent += is_lent(loan);
    }
    return lent;
}
