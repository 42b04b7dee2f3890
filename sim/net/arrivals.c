#include "net/arrivals.h"

#include <math.h>
#include <stdlib.h>

#include "net/workload.h"
#include "random.h"

static unsigned generators;
static double began;

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Each generator sends once a round. Real ones drift against each other, and a short window must
 * sample all that drift, so their phases are drawn afresh for each round. A lone flow's first
 * generator is the clock. Among several that would lock their phases, and a full switch would then
 * favour one of them. */
static double evenly_paced(struct flow *flow) {
    unsigned turn = flow->sent % generators;
    if (turn == 0) {
        for (unsigned i = flow_count == 1; i < generators; i++) {
            flow->phases[i] = uniform(&flow->random);
        }
        qsort(flow->phases, generators, sizeof *flow->phases, by_value);
    }
    double intervals = flow->sent - turn + flow->phases[turn] * generators;
    return flow->origin + intervals * flow->interval;
}

/* Each period's requests are pressed into its start. */
static double in_bursts(struct flow *flow, double even) {
    double period = flow->on_time + flow->off_time;
    uint64_t burst = (uint64_t)((even - began) / period);
    double burst_began = began + (double)burst * period;
    flow->starts_cycle = burst >= flow->bursts;
    flow->bursts = burst + 1;
    return burst_began + (even - burst_began) * flow->on_time / period;
}

void arrivals_next(struct flow *flow) {
    double due;
    flow->starts_cycle = true;
    if (flow->workload->from_board) {
        due = flow->origin + flow->sent * flow->interval;
        flow->starts_cycle = flow->sent % flow->ratio == 0;
    } else if (flow->arrivals == POISSON) {
        flow->origin -= log(1 - uniform(&flow->random)) * flow->interval;
        due = flow->origin;
    } else if (flow->arrivals == ON_OFF) {
        due = in_bursts(flow, evenly_paced(flow));
    } else {
        due = evenly_paced(flow);
    }
    flow->gained += (time_ps)(flow->hurry * flow->interval);
    time_ps at = llround(due) + flow->put_back - flow->gained;
    flow->next_at = flow->gained ? max(at, flow->next_at) : at;
}

void arrivals_start(struct flow *flow, time_ps now) {
    generators = (unsigned)min((uint64_t)setting("generators"), MAX_GENERATORS);
    began = (double)now;
    flow->origin = began + uniform(&flow->random) * generators * flow->interval;
    arrivals_next(flow);
}

uint32_t arrivals_size(struct flow *flow) {
    unsigned i = 0;
    if (flow->size_count > 1) {
        double drawn = uniform(&flow->random) * flow->weights_up_to[flow->size_count - 1];
        while (drawn >= flow->weights_up_to[i]) {
            i++;
        }
    }
    return flow->sizes[i];
}
