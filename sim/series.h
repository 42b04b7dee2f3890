/* A ratio, such as bytes over time, that is followed through the consecutive blocks of a window. */
#pragma once

#include <stdbool.h>

#define MOST_BLOCKS 128

/* Running totals at the edges of the blocks, so entry 0 is the window's start. */
struct series {
    double numerator[MOST_BLOCKS + 1];
    double denominator[MOST_BLOCKS + 1];
};

/* What the totals have grown by. */
double series_numerator(const struct series *series, unsigned blocks);
double series_denominator(const struct series *series, unsigned blocks);

/* 0 if the denominator is. */
double series_mean(const struct series *series, unsigned blocks);

/* How far the mean of a far longer window may be from this one's, at about 99%. */
double series_margin(const struct series *series, unsigned blocks);

/* Whether the window's start differs from its second half by more than noise explains. `samples`
 * is how many packets are behind the series. */
bool series_has_moved(const struct series *series, unsigned blocks, double samples);

/* Joins each pair of its MOST_BLOCKS blocks. */
void series_halve(struct series *series);
