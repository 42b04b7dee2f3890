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
    /* From 0 to 3: taken from 2 up. The last table has the biases. */
    uint8_t counters[3][PATTERNS];
    uint8_t history; /* the latest outcomes */
    uint32_t digest; /* of the counters */
    uint64_t targets[INDIRECT_TARGETS];
    uint64_t returns[RETURN_STACK];
    uint32_t depth;
    const void *latest_taken; /* the one branch whose target's instructions are kept at hand */
};

static inline void train(struct predictor *predictor, uint8_t *counter, bool taken) {
    if (*counter != (taken ? 3 : 0)) {
        uint32_t place = counter - (uint8_t *)predictor->counters;
        *counter += taken ? 1 : -1;
        predictor->digest += (taken ? 1 : -1) * (2 * place * place + 1);
    }
}

INLINE uint8_t *bias_for(struct predictor *predictor, unsigned site) {
    return &predictor->counters[2][site % PATTERNS];
}

INLINE uint8_t *pattern_for(struct predictor *predictor, unsigned site, bool leans_to_taken) {
    return &predictor->counters[leans_to_taken][site % 4] + 4 * (size_t)(uint8_t)(site / 4 ^ predictor->history);
}

INLINE void note_outcome(struct predictor *predictor, bool taken) {
    predictor->history = 2 * predictor->history + taken;
}

/* If so, the outcome is foreseen and teaches nothing, and it is enough to note it. */
INLINE bool is_sure_of(struct predictor *predictor, unsigned site, bool taken) {
    uint8_t sure = taken ? 3 : 0;
    return *bias_for(predictor, site) == sure && *pattern_for(predictor, site, taken) == sure;
}

/* Each learns the outcome, and returns whether it had foreseen it. */

static inline bool foresees_direction(struct predictor *predictor, unsigned site, bool taken) {
    uint8_t *bias = bias_for(predictor, site);
    uint8_t *pattern = pattern_for(predictor, site, *bias >> 1);
    note_outcome(predictor, taken);
    bool is_right = *pattern >> 1 == taken;
    if (!is_right || *bias >> 1 == taken) {
        train(predictor, bias, taken);
    }
    train(predictor, pattern, taken);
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
