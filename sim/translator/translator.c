/* Installs translations, and samples what is still interpreted. */
#include "translator/translator.h"

#include <signal.h>
#include <stdlib.h>

#include "translator/folder.h"

/* In instructions. The gaps between samples grow, so that a long run spends little on them. */
#define SAMPLE 40000
#define FIRST_GAP 1000000
#define LONGEST_GAP 50000000

/* Code that a run has interpreted less than this is not worth a file. */
#define FEWEST_TO_SAVE 200000
#define SMALLEST_EAGER_SHARE 500 /* one instruction in so many */

#define INSTRUCTIONS_A_CALCULATION 2.5

struct adopted {
    struct mapping *text;
    bool is_translated;
    struct op_usage *samples; /* for each op, or NULL while there are none */
    struct adopted *next;
};

int64_t instructions_to_sample_edge = INT64_MAX;

static const char *folder;
static bool is_eager;
static struct adopted *all;

static bool is_sampling;
static int64_t stretch; /* how long the present sample or gap was to be */
static int64_t gap;
static uint64_t sampled;
static uint64_t unsampled;

static void note(struct cpu *cpu, struct op *op, code_mark first) {
    struct adopted *adopted = cpu->text->adopted;
    if (!adopted->samples) {
        adopted->samples = allocate(cpu->text->size / 4, sizeof *adopted->samples);
    }
    op_decode(cpu->text, op);
    usage_note(&adopted->samples[index_of(op->mark)], cpu, op, first);
}

static HANDLER(sample) {
    note(cpu, op, first);
    CONTINUE_WITH(interpreter_of(op));
}

static __attribute__((noinline)) HANDLER(sample_fallen_back) {
    note(cpu, op, first);
    CONTINUE_WITH(op->interpret);
}

HANDLER(fall_back) { CONTINUE_WITH(is_sampling ? sample_fallen_back : op->interpret); }

static void route(const struct mapping *text) {
    for (struct op *op = text->code; op < text->code + text->size / 4; op++) {
        if (!op->is_translated) {
            op->run = is_sampling ? sample : interpreter_of(op);
        }
    }
}

static void forget_samples(struct adopted *adopted) {
    free(adopted->samples);
    adopted->samples = NULL;
}

static void install(struct adopted *adopted) {
    const struct block *block = folder_translation(folder, adopted->text);
    adopted->is_translated = block;
    for (; block && block->run; block++) {
        adopted->text->code[block->index].run = block->run;
        adopted->text->code[block->index].is_translated = true;
    }
}

void translator_adopt(struct mapping *text) {
    if (!folder) {
        return;
    }
    if (!text->adopted) {
        text->adopted = allocate(1, sizeof *text->adopted);
        *text->adopted = (struct adopted){.text = text, .next = all};
        all = text->adopted;
    }
    forget_samples(text->adopted);
    install(text->adopted);
    if (is_sampling) {
        route(text);
    }
}

static void begin_stretch(bool samples, int64_t instructions) {
    instructions_to_sample_edge = stretch = instructions;
    if (samples != is_sampling) {
        is_sampling = samples;
        for (const struct adopted *each = all; each; each = each->next) {
            route(each->text);
        }
    }
}

static void end_stretch(void) {
    *(is_sampling ? &sampled : &unsampled) += stretch - instructions_to_sample_edge;
}

void translator_at_sample_edge(void) {
    end_stretch();
    if (is_sampling) {
        gap = (int64_t)min(2 * gap, LONGEST_GAP);
    }
    begin_stretch(!is_sampling, is_sampling ? gap : SAMPLE);
}

void translator_start(void) {
    folder = getenv("SIM_TRANSLATIONS");
    signal(SIGXFSZ, SIG_IGN); /* a file that can't be written costs only speed */
    is_eager = getenv("SIM_TRANSLATE_EAGERLY");
    if (!folder) {
        return;
    }
    for (struct adopted *each = all; each; each = each->next) { /* since its original booted */
        if (!each->is_translated) {
            install(each);
        }
    }
    sampled = unsampled = 0;
    gap = FIRST_GAP;
    begin_stretch(is_eager, is_eager ? INT64_MAX : gap);
}

/* It is judged by the calculations, since no translation would have left any of those. */
static uint64_t needlessly_interpreted(const struct adopted *adopted) {
    uint64_t calculations = 0;
    for (size_t i = 0; i < adopted->text->size / 4; i++) {
        uint64_t runs = adopted->samples[i].runs;
        calculations += runs && calculation_name(&adopted->text->code[i]) ? runs : 0;
    }
    return (uint64_t)(INSTRUCTIONS_A_CALCULATION * (double)calculations *
                      (double)(sampled + unsampled) / (double)max(sampled, 1));
}

void translator_finish(void) {
    if (!folder) {
        return;
    }
    end_stretch();
    for (struct adopted *each = all; each; each = each->next) {
        uint64_t interpreted = each->samples ? needlessly_interpreted(each) : 0;
        if (interpreted > (is_eager ? sampled / SMALLEST_EAGER_SHARE : FEWEST_TO_SAVE)) {
            folder_add(folder, each->text, each->samples, interpreted,
                       is_eager && !each->is_translated);
        }
        forget_samples(each);
    }
}
