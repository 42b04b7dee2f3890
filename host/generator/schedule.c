#include "schedule.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "requests.h"

#define MOST_DRAWN 200000000

enum draw { GAP, SIZE };

/* A fraction in [0, 1) that follows from the seed and the number alone. The mixer is Murmur3's. */
static double draw(const struct schedule *schedule, enum draw what, uint64_t number) {
    uint64_t bits = (2 * number + what + 1) * 0x9e3779b97f4a7c15U + schedule->seed;
    bits = (bits ^ bits >> 33) * 0xff51afd7ed558ccdU;
    bits = (bits ^ bits >> 33) * 0xc4ceb9fe1a85ec53U;
    return (double)((bits ^ bits >> 33) >> 11) * 0x1p-53;
}

void schedule_read_sizes(struct schedule *schedule, char *text) {
    unsigned total = 0;
    for (char *pair; (pair = strsep(&text, ","));) {
        const char *size = strsep(&pair, ":");
        if (!pair || schedule->size_count == MOST_SIZES) {
            errx(2, "give 1 to %d payload sizes, as SIZE:WEIGHT,...", MOST_SIZES);
        }
        total += parse_whole("a weight", pair, 1, HEAVIEST);
        schedule->weights_up_to[schedule->size_count] = total;
        schedule->sizes[schedule->size_count++] =
            parse_whole("the payload", size, REQUEST_HEADER_SIZE, LARGEST_PAYLOAD);
    }
}

void schedule_plan(struct schedule *schedule, time_ns ends) {
    if (schedule->arrivals != POISSON) {
        return;
    }
    double mean = schedule->per_s * (double)ends / SECOND;
    double room = mean + 10 * sqrt(mean) + 10;
    schedule->drawn = room > MOST_DRAWN ? NULL : malloc((size_t)room * sizeof(time_ns));
    if (!schedule->drawn) {
        errx(2, "no room for the times of %.0f Poisson requests", mean);
    }
    for (double at = 0; schedule->drawn_count < (uint64_t)room;) {
        at -= log(1 - draw(schedule, GAP, schedule->drawn_count)) * SECOND / schedule->per_s;
        if (!(at < (double)ends)) {
            break;
        }
        schedule->drawn[schedule->drawn_count++] = (time_ns)at;
    }
}

time_ns schedule_due(const struct schedule *schedule, uint64_t number) {
    if (schedule->arrivals == POISSON) {
        return number < schedule->drawn_count ? schedule->drawn[number] : NEVER;
    }
    double due = ((double)number + schedule->phase) * SECOND / schedule->per_s;
    if (schedule->arrivals == ON_OFF) { /* each period's requests are pressed into its start */
        double period = SECOND * (schedule->on_s + schedule->off_s);
        due -= fmod(due, period) * SECOND * schedule->off_s / period;
    }
    return due < (double)(NEVER / 2) ? (time_ns)due : NEVER;
}

uint64_t schedule_count_before(const struct schedule *schedule, time_ns time) {
    uint64_t count = 0;
    for (uint64_t step = 1ULL << 62; step; step /= 2) {
        count += schedule_due(schedule, count + step - 1) < time ? step : 0;
    }
    return count;
}

unsigned schedule_size(const struct schedule *schedule, uint64_t number) {
    unsigned i = 0;
    if (schedule->size_count > 1) {
        double drawn =
            draw(schedule, SIZE, number) * schedule->weights_up_to[schedule->size_count - 1];
        while (drawn >= schedule->weights_up_to[i]) {
            i++;
        }
    }
    return schedule->sizes[i];
}
