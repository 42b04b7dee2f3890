/* Branch prediction, with the sizes of the Cortex-A53's (Technical Reference Manual, 2.1.1). Arm
 * does not say how its 3072 counters are used. Here they are a bi-mode predictor: a branch's bias
 * picks one of two tables, which its address and the latest outcomes index.
 * A `site` is the low bits of a branch's address, in instructions. */
#pragma once

#include "base.h"

#define PATTERNS 1024 /* in each of three tables */
#define INDIRECT_TARGETS 256
#define RETURN_STACK 8

struct predictor {
    /* The counters go from 0 to 3, and mean taken from 2 up. */
    uint8_t patterns[PATTERNS][2]; /* by bias */
    uint8_t biases[PATTERNS];
    uint8_t history; /* the latest outcomes */
    uint32_t digest; /* of the counters */
    uint64_t targets[INDIRECT_TARGETS];
    uint64_t returns[RETURN_STACK];
    uint32_t depth;
    const void *latest_taken; /* the one branch whose target's instructions are kept at hand */
};

/* `place` tells the counters apart. */
INLINE void train(struct predictor *predictor, uint8_t *counter, uint32_t place, bool taken,
                  bool does) {
    int32_t step = (does & (*counter != (taken ? 3 : 0))) * (taken ? 1 : -1);
    *counter += step;
    predictor->digest += step * (2 * place * place + 1);
}

INLINE size_t pattern_index(const struct predictor *predictor, unsigned site) {
    return site % 4 + 4 * (size_t)(uint8_t)(site / 4 ^ predictor->history);
}

INLINE void note_outcome(struct predictor *predictor, bool taken) {
    predictor->history = 2 * predictor->history + taken;
}

/* If so, the outcome is foreseen and teaches nothing, and it is enough to note it. */
INLINE bool is_sure_of(struct predictor *predictor, unsigned site, bool taken) {
    size_t bias = predictor->biases[site % PATTERNS];
    return bias != (taken ? 2 : 1) &&
           predictor->patterns[pattern_index(predictor, site)][bias >> 1] == (taken ? 3 : 0);
}

/* Each learns the outcome, and returns whether it had foreseen it. */

INLINE bool foresees_direction(struct predictor *predictor, unsigned site, bool taken) {
    uint8_t *bias = &predictor->biases[site % PATTERNS];
    size_t index = pattern_index(predictor, site);
    unsigned leaning = *bias >> 1;
    uint8_t *pattern = &predictor->patterns[index][leaning];
    bool is_right = *pattern >> 1 == taken;
    note_outcome(predictor, taken);
    train(predictor, bias, 2 * PATTERNS + site % PATTERNS, taken, !is_right | (leaning == taken));
    train(predictor, pattern, leaning * PATTERNS + index, taken, true);
    return is_right;
}

static inline bool foresees_target(struct predictor *predictor, unsigned site, uint64_t target) {
    uint64_t *known = &predictor->targets[site % INDIRECT_TARGETS];
    bool is_right = *known == target;
    *known = target;
    return is_right;
}

static inline bool foresees_return(struct predictor *predictor, uint64_t target) {
    return predictor->returns[--predictor->depth % RETURN_STACK] == target;
}

static inline void note_call(struct predictor *predictor, uint64_t return_address) {
    predictor->returns[predictor->depth++ % RETURN_STACK] = return_address;
}

/* If this is as it was a turn of a loop ago, the next turn is predicted as the last one was. */
static inline uint64_t predictor_state(const struct predictor *predictor) {
    return (uint64_t)predictor->digest << 32 | predictor->history;
}
