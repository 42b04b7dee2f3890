/* A closed loop, for the simulator's load and the built-in generator, each in its own unit of time.
 *
 * A user sends a request, waits for its replies, thinks, and sends the next. One that has waited
 * for `timeout` gives the request up, and sends a new one at once. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/exchange.h"

#define MOST_USERS 1024
#define NO_REQUEST UINT64_MAX

struct users {
    unsigned count;
    int64_t think;
    bool thinks_at_random; /* exponentially, with that mean */
    int64_t timeout;
    uint64_t random;

    unsigned next; /* whose turn comes first */
    int64_t due[MOST_USERS];
    uint64_t awaits[MOST_USERS];
};

static inline double users_fraction(struct users *users) {
    users->random += 0x9e3779b97f4a7c15;
    return (double)(scrambled(users->random) >> 11) * 0x1p-53;
}

static inline void users_set(struct users *users, unsigned user, uint64_t awaits, int64_t due) {
    users->awaits[user] = awaits;
    users->due[user] = due;
    for (unsigned i = 0; i < users->count; i++) {
        users->next = users->due[i] < users->due[users->next] ? i : users->next;
    }
}

/* Given the first group of fields. Each starts part of the way through its thinking. */
static inline void users_start(struct users *users, int64_t now) {
    for (unsigned i = 0; i < users->count; i++) {
        users_set(users, i, NO_REQUEST, now + (int64_t)(users_fraction(users) * users->think));
    }
}

static inline int64_t users_next_due(const struct users *users) { return users->due[users->next]; }

/* By the user whose turn it is. True if that gave up an earlier request. */
static inline bool users_sent(struct users *users, uint64_t request, int64_t now) {
    bool gave_up = users->awaits[users->next] != NO_REQUEST;
    users_set(users, users->next, request, now + users->timeout);
    return gave_up;
}

/* With the last of its replies. False if that came too late. */
static inline bool users_answered(struct users *users, uint64_t request, int64_t at) {
    for (unsigned i = 0; i < users->count; i++) {
        if (users->awaits[i] == request && at <= users->due[i]) {
            double share = users->thinks_at_random ? -log(1 - users_fraction(users)) : 1;
            users_set(users, i, NO_REQUEST, at + (int64_t)(share * users->think));
            return true;
        }
    }
    return false;
}
