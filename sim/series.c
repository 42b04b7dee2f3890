/* Noise is measured by the series' slowest cosine terms (Müller, "A theory of robust long-run
 * variance estimation", 2007). They take in correlation between blocks, and leave out the sawtooth
 * of batching, which cancels over a window. */
#include "series.h"

#include <math.h>
#include <stdbool.h>

#define TERMS 12
#define SLOWEST_TERMS 3
#define FEWEST_TO_MOVE 16 /* blocks */
#define FEWEST_SAMPLES 64 /* or one slow packet would pass for a change */
#define MATTERS 0.002     /* of the window's mean */
/* In standard errors. */
#define LIKELY 4
#define SURE 6
#define PLAIN 15

/* As a share of the root of the blocks' summed squares. Chance gives about 1.2, and under 0.5 less
 * than once in 1,000 windows. */
#define WIDEST_SAWTOOTH 0.5

struct part {
    const struct series *series;
    unsigned from;
    unsigned to;
};

static double numerator_of(struct part part) {
    return part.series->numerator[part.to] - part.series->numerator[part.from];
}

static double denominator_of(struct part part) {
    return part.series->denominator[part.to] - part.series->denominator[part.from];
}

static double mean_of(struct part part) {
    return denominator_of(part) > 0 ? numerator_of(part) / denominator_of(part) : 0;
}

static double residual_of(struct part part, unsigned index, double mean) {
    struct part block = {part.series, part.from + index, part.from + index + 1};
    return numerator_of(block) - mean * denominator_of(block);
}

static unsigned terms_of(struct part part) {
    return part.to - part.from > TERMS ? TERMS : part.to - part.from - 1;
}

/* Of a part's mean. */
struct errors {
    double
        cautious; /* from the slowest terms alone, if that is more, as in a series that wanders */
    double quick; /* without the first, which has nearly all of a steady rise */
};

static struct errors errors_of(struct part part) {
    unsigned blocks = part.to - part.from;
    unsigned terms = terms_of(part);
    double mean = mean_of(part);
    double sums[TERMS] = {0};
    for (unsigned i = 0; i < blocks; i++) {
        double residual = residual_of(part, i, mean);
        double first = cos(M_PI * (i + 0.5) / blocks);
        double before = 1;
        double cosine = first;
        for (unsigned k = 0; k < terms; k++) {
            sums[k] += residual * cosine;
            double next = 2 * first * cosine - before;
            before = cosine;
            cosine = next;
        }
    }
    double squares = 0;
    double variance = 0;
    for (unsigned k = 1; k <= terms; k++) {
        squares += 2 * sums[k - 1] * sums[k - 1];
        if (k == SLOWEST_TERMS || k == terms) {
            variance = fmax(variance, squares / k);
        }
    }
    double quick = (squares - 2 * sums[0] * sums[0]) / fmax(terms - 1, 1);
    return (struct errors){sqrt(variance) / denominator_of(part),
                           sqrt(fmax(quick, 0)) / denominator_of(part)};
}

double series_denominator(const struct series *series, unsigned blocks) {
    return denominator_of((struct part){series, 0, blocks});
}

double series_mean(const struct series *series, unsigned blocks) {
    return mean_of((struct part){series, 0, blocks});
}

double series_margin(const struct series *series, unsigned blocks) {
    struct part whole = {series, 0, blocks};
    if (blocks < 2 || denominator_of(whole) <= 0) {
        return INFINITY;
    }
    double student = 2.8 * (1 + 3.0 / terms_of(whole));
    return student * errors_of(whole).cautious;
}

double series_sawtooth(const struct series *series, unsigned blocks) {
    struct part whole = {series, 0, blocks};
    if (blocks < MOST_BLOCKS / 2 || denominator_of(whole) <= 0) {
        return INFINITY;
    }
    double ahead = 0;
    double most = 0;
    double least = 0;
    double squares = 0;
    for (unsigned i = 0; i < blocks; i++) {
        double residual = residual_of(whole, i, mean_of(whole));
        ahead += residual;
        most = fmax(most, ahead);
        least = fmin(least, ahead);
        squares += residual * residual;
    }
    double height = most - least;
    return height < WIDEST_SAWTOOTH * sqrt(squares) ? height / numerator_of(whole) : INFINITY;
}

enum change series_change(const struct series *series, unsigned blocks, double samples,
                          double ripple) {
    struct part whole = {series, 0, blocks};
    struct part late = {series, blocks / 2, blocks};
    if (blocks < FEWEST_TO_MOVE || denominator_of(late) <= 0) {
        return NO_CHANGE;
    }
    struct errors errors = errors_of(late);
    enum change change = NO_CHANGE;
    for (struct part early = {series, 0, blocks / 2}; early.to >= blocks / 16; early.to /= 2) {
        bool is_too_small = early.to < late.from && samples * early.to < FEWEST_SAMPLES * blocks;
        if (denominator_of(early) <= 0 || is_too_small) {
            break;
        }
        double step = fabs(mean_of(early) - mean_of(late));
        if (step * denominator_of(early) <= MATTERS * numerator_of(whole) ||
            step < ripple * mean_of(whole)) {
            continue;
        }
        step /= sqrt(1 + denominator_of(late) / denominator_of(early));
        if (step > SURE * errors.cautious || step > PLAIN * errors.quick) {
            return MOVE;
        }
        change = step > LIKELY * errors.quick ? DRIFT : change;
    }
    return change;
}

void series_halve(struct series *series) {
    for (unsigned i = 0, from = 0; from <= MOST_BLOCKS; i++, from += 2) {
        series->numerator[i] = series->numerator[from];
        series->denominator[i] = series->denominator[from];
    }
}
