#include "translator/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "translator/blocks.h"

#define FEWEST_RUNS_TO_TRUST 4 /* that a load or a store is always at the same place in a line */

enum role { INTERPRETED, IN_BLOCK, STARTS_BLOCK };

/* A line that a block has already found to be a plain hit. Other offsets from the same base may
 * lie in it too, and need no test. */
struct known_line {
    uint32_t found_by; /* the index of an op */
    uint8_t base;
    bool write;
    bool may_be_raced; /* since that op may have taken a turn instead */
    uint64_t start;    /* from the base */
    unsigned offset;   /* of that op in the line */
};

struct writer {
    FILE *out;
    const struct mapping *text;
    const struct op_usage *usage;
    uint8_t *roles;
    struct known_line known[OPS_A_LINE]; /* no block is longer than a line */
    unsigned known_count;
};

#define PRINT(...) fprintf(writer->out, __VA_ARGS__)

static bool is_often(uint64_t part, const struct op_usage *usage, unsigned one_in) {
    return part && part * one_in >= usage->runs;
}

static bool can_be_translated(const struct mapping *text, const struct op *op) {
    return op->interpret == hint || op->interpret == maintain_line || calculation_name(op) ||
           has_short_cut(op) || branch_form_of(text, op).kind != NO_PLAIN_BRANCH;
}

static void start_block_at(struct writer *writer, size_t index) {
    writer->roles[index] = writer->roles[index] == INTERPRETED ? INTERPRETED : STARTS_BLOCK;
}

/* A block starts wherever the interpreter or another block is likely to hand over. */
static void choose_roles(struct writer *writer, size_t count) {
    const struct mapping *text = writer->text;
    uint64_t threshold = usage_threshold(writer->usage, count);
    for (size_t i = 0; i < count; i++) {
        if (writer->usage[i].runs >= threshold) {
            op_decode(text, &text->code[i]);
            writer->roles[i] = can_be_translated(text, &text->code[i]) ? IN_BLOCK : INTERPRETED;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct op_usage *usage = &writer->usage[i];
        struct branch_form branch = branch_form_of(text, &text->code[i]);
        if (writer->roles[i] != INTERPRETED && branch.kind <= TESTS) {
            start_block_at(writer, branch.target);
        }
        if (i % OPS_A_LINE == 0 || is_often(usage->starts, usage, 8) ||
            is_often(usage->turns, usage, 4) || text->code[i].interpret == maintain_line) {
            start_block_at(writer, i);
        }
        if (writer->roles[i] == INTERPRETED ||
            (branch.kind != TESTS && branch.kind != NO_PLAIN_BRANCH) ||
            is_often(usage->detours, usage, 16)) {
            start_block_at(writer, i + 1);
        }
    }
}

static void write_constant(struct writer *writer, uint32_t i) {
    const struct op *op = &writer->text->code[i];
    PRINT("static const struct op op_%u = {.imm = 0x%" PRIx64 ", .mask = 0x%" PRIx64
          ", .d = %u, .n = %u, .m = %u, .a = %u, .kind = %u, .amount = %u, .extra = %u"
          ", .mark = 0x%" PRIx64 "};\n",
          i, op->imm, op->mask, op->d, op->n, op->m, op->a, op->kind, op->amount, op->extra,
          op->mark);
}

static void write_hand_over(struct writer *writer, uint32_t i) {
    if (writer->roles[i] == STARTS_BLOCK) {
        PRINT("    GO_TO_BLOCK(%u);\n", i);
    } else {
        PRINT("    HAND_TO(cpu->code[%u].run, %u);\n", i, i);
    }
}

/* The start of a line fetches itself. */
static void write_taken(struct writer *writer, uint32_t i, uint32_t target) {
    PRINT("    TAKE(%u, 0x%" PRIx64 ")\n", i, writer->text->code[target].mark);
    if (target % OPS_A_LINE) {
        PRINT("    FETCH(first)\n");
    }
    write_hand_over(writer, target);
}

static void forget_base(struct writer *writer, unsigned base) {
    for (unsigned i = writer->known_count; i-- > 0;) {
        if (writer->known[i].base == base) {
            writer->known[i] = writer->known[--writer->known_count];
        }
    }
}

static const struct known_line *known_line_of(const struct writer *writer, const struct op *op) {
    for (const struct known_line *line = writer->known; line < writer->known + writer->known_count;
         line++) {
        if (op->m == ZERO && line->base == op->n && line->write == !(op->kind & LOAD) &&
            op->imm - line->start <= LINE_SIZE - transfer_size(op->kind)) {
            return line;
        }
    }
    return NULL;
}

static void write_reach(struct writer *writer, uint32_t i) {
    const struct op *op = &writer->text->code[i];
    const struct op_usage *usage = &writer->usage[i];
    unsigned size = transfer_size(op->kind);
    unsigned offset = __builtin_ctzll(usage->offsets | 1ULL << (LINE_SIZE - 1));
    bool is_fixed = op->m == ZERO && usage->offsets == 1ULL << offset &&
                    !crosses_lines(offset, op->kind) && usage->runs >= FEWEST_RUNS_TO_TRUST;
    bool is_aligned = !(usage->offsets & ~(ones(64) / ones(size)));
    bool takes_turns = is_often(usage->turns, usage, 64);
    unsigned varying = is_fixed ? 0 : LINE_SIZE - (is_aligned ? size : 1);
    PRINT("    REACH(%u, %u, %u, %u)\n", i, is_fixed ? offset : 0, varying, takes_turns);
    if (takes_turns) { /* a miss may evict any line */
        writer->known_count = 0;
    }
    if (is_fixed) {
        writer->known[writer->known_count++] = (struct known_line){
            i, op->n, !(op->kind & LOAD), takes_turns, op->imm - offset, offset};
    }
}

static void write_transfer(struct writer *writer, uint32_t i) {
    const struct op *op = &writer->text->code[i];
    const struct known_line *line = known_line_of(writer, op);
    if (op->kind & VECTOR) {
        PRINT("    LEAVE_IF(cpu->fpu_traps, %u)\n", i);
    }
    if (line && line->may_be_raced) {
        PRINT("    LEAVE_IF(line_%u->watched, %u)\n", line->found_by, i);
    }
    if (line) {
        PRINT("    TRANSFER(%u, bytes_%u + %d);\n", i, line->found_by,
              (int)(op->imm - line->start - line->offset));
    } else {
        write_reach(writer, i);
        PRINT("    TRANSFER(%u, bytes_%u);\n", i, i);
    }
    for (unsigned each = 0; each < writer->known_count; each++) {
        writer->known[each].start -= writer->known[each].base == op->n ? (int16_t)op->extra : 0;
    }
    if (op->kind & LOAD && !(op->kind & VECTOR)) {
        forget_base(writer, op->d);
        forget_base(writer, op->kind & PAIR ? op->a : op->d);
    }
}

/* The compiler then puts the usual way first. */
static double chance_taken(const struct writer *writer, uint32_t i) {
    const struct op_usage *next = &writer->usage[i + 1];
    uint64_t runs = writer->usage[i].runs;
    uint64_t fell_through = i + 1 < writer->text->size / 4 ? next->runs - next->starts : 0;
    return 0.95 - 0.9 * (double)min(fell_through, runs) / (double)runs;
}

/* False if the next op does not follow. */
static bool write_op(struct writer *writer, uint32_t i) {
    const struct op *op = &writer->text->code[i];
    struct branch_form branch = branch_form_of(writer->text, op);
    if (calculation_name(op)) {
        PRINT("    calculate_%s(cpu, &op_%u);\n", calculation_name(op), i);
        forget_base(writer, op->d);
    } else if (has_short_cut(op)) {
        write_transfer(writer, i);
    } else if (op->interpret == maintain_line) {
        PRINT("    MAINTAIN(%u)\n", i);
        writer->known_count = 0;
    } else if (branch.kind == TESTS) {
        PRINT("    if (__builtin_expect_with_probability(%s(cpu, &op_%u), 1, %.2f)) {\n"
              "    predict(cpu, &op_%u, true);\n",
              branch.test, i, chance_taken(writer, i), i);
        write_taken(writer, i, branch.target);
        PRINT("    }\n    predict(cpu, &op_%u, false);\n", i);
    } else if (branch.kind == GOES_FAR) {
        PRINT("    GO_FAR(&op_%u, cpu->code + %u);\n", i, i);
        return false;
    } else if (branch.kind != NO_PLAIN_BRANCH) {
        if (branch.kind == CALLS) {
            PRINT("    CALL(%u);\n", i);
        }
        write_taken(writer, i, branch.target);
        return false;
    }
    return true;
}

static void write_block(struct writer *writer, uint32_t i) {
    PRINT("BLOCK(%u) {\n", i);
    if (i % OPS_A_LINE == 0) {
        PRINT("    START_LINE(%u)\n", i);
    }
    writer->known_count = 0;
    while (write_op(writer, i++)) {
        if (writer->roles[i] != IN_BLOCK) {
            write_hand_over(writer, i);
            break;
        }
    }
    PRINT("}\n");
}

void source_write(FILE *out, const struct mapping *text, const struct op_usage *usage) {
    uint32_t count = text->size / 4;
    struct writer *writer =
        &(struct writer){.out = out, .text = text, .usage = usage, .roles = allocate(count + 1, 1)};
    choose_roles(writer, count);
    PRINT("#include \"translator/blocks.h\"\n"
          "_Static_assert(SIM_IDENTITY == 0x%" PRIx64 ", \"this is for another simulator\");\n",
          (uint64_t)SIM_IDENTITY);
    for (uint32_t i = 0; i < count; i++) {
        if (writer->roles[i] != INTERPRETED) {
            write_constant(writer, i);
        }
        if (writer->roles[i] == STARTS_BLOCK) {
            PRINT("BLOCK(%u);\n", i);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        if (writer->roles[i] == STARTS_BLOCK) {
            write_block(writer, i);
        }
    }
    PRINT("EXPORTED const struct block blocks[] = {\n");
    for (uint32_t i = 0; i < count; i++) {
        if (writer->roles[i] == STARTS_BLOCK) {
            PRINT("    {%u, block_%u},\n", i, i);
        }
    }
    PRINT("    {0, NULL}};\n");
    free(writer->roles);
}
