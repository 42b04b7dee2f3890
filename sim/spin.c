#include "spin.h"

#include "kernel/kernel.h"
#include "observers/observer.h"

/* A loop that reads a clock may have a deadline. It overshoots by no more than this many
 * microseconds, nor by more than one part in so many of its wait. */
#define USUAL_SKIP_US 1
#define PARTS_OF_A_WAIT 100

bool anyone_spins;
uint64_t shared_changes;
uint32_t skipping_cores;

static time_ps longest_timed_skip;

void spins_init(void) {
    longest_timed_skip = (time_ps)(setting_or("spin_skip_us", USUAL_SKIP_US) * PS_PER_US);
}

static void book_as_polling(const struct core *core, struct effort effort) {
    if (!core->current->spin.polls) {
        return;
    }
    struct account *account = &core->current->accounts[core->index];
    account->polling += effort.time;
    account->polling_instructions += effort.instructions;
    OBSERVE(polled, core, effort.time)
}

static void start_skipping(struct core *core) {
    const struct spin *spin = &core->current->spin;
    time_ps room = max(next_interrupt(core), core->now) - core->now;
    if (core->cpu->read_a_clock) {
        room = min(room, min(longest_timed_skip, (core->now - spin->began_at) / PARTS_OF_A_WAIT));
    }
    if (longest_timed_skip && spin->turn.time && room >= spin->turn.time) {
        time_ps end = core->now + room;
        core->skips_to = end == NEVER ? NEVER : end - room % spin->turn.time;
        skipping_cores |= 1U << core->index;
    }
}

/* What a miss evicts is left to chance, so the next turn need not be like one that had any. */
static bool has_missed(const struct counts *before, const struct counts *after) {
    bool missed = false;
    for (int i = 0; i < COUNTS; i++) {
        missed |= i != MISPREDICTIONS && after->of[i] != before->of[i];
    }
    return missed;
}

void spin_turned(struct core *core, bool polls) {
    struct cpu *cpu = core->cpu;
    struct spin *spin = &core->current->spin;
    struct effort ran = spin->since_yield;
    const struct counts *counts = &core->hardware.counts;
    bool repeats = ran.time == spin->turn.time && ran.instructions == spin->turn.instructions &&
                   predictor_state(&core->hardware.predictor) == spin->predictor_state;
    bool undisturbed =
        ran.time == core->now - spin->yielded_at && spin->changes_seen == shared_changes;
    spin->polls = polls;
    cpu->fruitless &= polls || ran.instructions == cpu->loop_length;
    if (cpu->fruitless) {
        spin->turn = ran;
    } else {
        spin->began_at = core->now;
    }
    /* Work is followed by one fruitless turn with no mark at its start. It is taken to be usual. */
    book_as_polling(core, (struct effort){min(ran.time, spin->turn.time),
                                          min(ran.instructions, spin->turn.instructions)});
    if (cpu->fruitless && repeats && undisturbed && !has_missed(&spin->counts, counts)) {
        spin->mispredictions = counts->of[MISPREDICTIONS] - spin->counts.of[MISPREDICTIONS];
        start_skipping(core);
    }
    spin->since_yield = (struct effort){0};
    spin->predictor_state = predictor_state(&core->hardware.predictor);
    spin->counts = *counts;
    spin->yielded_at = core->now;
    spin->changes_seen = shared_changes;
    cpu->fruitless = true;
    cpu->read_a_clock = false;
    anyone_spins = true;
}

void spin_rest(struct core *core, time_ps turn) {
    struct spin *spin = &core->current->spin;
    spin->turn = (struct effort){turn, 0};
    spin->polls = false;
    spin->mispredictions = 0;
    core->cpu->fruitless = false;
    core->skips_to = NEVER;
    skipping_cores |= 1U << core->index;
}

void spin_resume(struct core *core, time_ps now) {
    struct thread *thread = core->current;
    struct effort turn = thread->spin.turn;
    time_ps from = core->now;
    uint64_t turns = (max(min(now, core->skips_to), from) - from) / turn.time;
    struct effort skipped = {turns * turn.time, turns * turn.instructions};
    core->skips_to = 0;
    skipping_cores &= ~(1U << core->index);
    core->ran_from_pc = core->cpu->pc;
    core_charge(core, skipped);
    uint64_t mispredictions = turns * thread->spin.mispredictions;
    thread->accounts[core->index].counts.of[MISPREDICTIONS] += mispredictions;
    core->hardware.counts.of[MISPREDICTIONS] += mispredictions;
    thread->spin.counts = core->hardware.counts;
    thread->spin.yielded_at = core->now;
    thread->spin.unbroken += thread->spin.polls ? 0 : skipped.instructions;
    book_as_polling(core, skipped);
}

void spins_resume_all(time_ps now) {
    while (skipping_cores) {
        spin_resume(&cores[__builtin_ctz(skipping_cores)], now);
    }
}
