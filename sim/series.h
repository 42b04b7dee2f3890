/* A ratio, such as bytes over time, that is followed through the consecutive blocks of a window. */
#pragma once

#define MOST_BLOCKS 128

/* Running totals at the edges of the blocks, so entry 0 is the window's start. */
struct series {
    double numerator[MOST_BLOCKS + 1];
    double denominator[MOST_BLOCKS + 1];
};

/* What it has grown by. */
double series_denominator(const struct series *series, unsigned blocks);

/* 0 if the denominator is. */
double series_mean(const struct series *series, unsigned blocks);

/* How far the mean of a far longer window may be from this one's, at about 99%. */
double series_margin(const struct series *series, unsigned blocks);

/* Batches put a total ahead of its mean rate and then behind it, but unlike chance they never take
 * it far. If that is all that the series does, this is the most that the window's edges can add to
 * its mean, as a share of it. If not, it is infinite. */
double series_sawtooth(const struct series *series, unsigned blocks);

/* How the window's start differs from its second half. */
enum change {
    NO_CHANGE,
    DRIFT, /* more than quick noise explains, but a slow wander might */
    MOVE,
};

/* `samples` is how many packets are behind the series. A step of under `ripple`, as a share of the
 * mean, is none. */
enum change series_change(const struct series *series, unsigned blocks, double samples,
                          double ripple);

/* Joins each pair of its MOST_BLOCKS blocks. */
void series_halve(struct series *series);
