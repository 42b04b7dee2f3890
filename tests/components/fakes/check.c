#include "check.h"

#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TESTS 64

static struct {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static unsigned test_count;
static uint64_t counts[DROP_CAUSES];
static sigjmp_buf after_trap;
enum signalling signalling;

void add_test(const char *name, void (*run)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count++].run = run;
}

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    exit(1);
}

void check_equal(const char *file, int line, const char *what, uint64_t got, uint64_t expected) {
    if (got != expected) {
        fprintf(stderr, "got %" PRIu64 ", expected %" PRIu64 "\n", got, expected);
        fail(file, line, what);
    }
}

static void on_trap(int number) {
    (void)number;
    siglongjmp(after_trap, 1);
}

/* __builtin_trap raises one on x86 and the other on Arm. */
static void handle_traps(void (*handler)(int)) {
    signal(SIGILL, handler);
    signal(SIGTRAP, handler);
}

bool traps(void (*run)(void)) {
    if (sigsetjmp(after_trap, 1)) {
        handle_traps(SIG_DFL);
        return true;
    }
    handle_traps(on_trap);
    run();
    handle_traps(SIG_DFL);
    return false;
}

uint64_t all_drops(void) {
    uint64_t total = 0;
    for (int cause = 0; cause < DROP_CAUSES; cause++) {
        total += counts[cause];
    }
    return total;
}

uint32_t random_below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 33) % limit;
}

static enum signalling mode_named(const char *name) {
    const char *names[] = {
        [SIGNAL_ON_DEMAND] = "on_demand", [SIGNAL_ALWAYS] = "always", [SIGNAL_LAZY] = "lazy"};
    for (unsigned mode = 0; mode < sizeof names / sizeof *names; mode++) {
        if (strcmp(names[mode], name) == 0) {
            return mode;
        }
    }
    fail(__FILE__, __LINE__, "the second argument must name a kind of signalling");
}

int main(int argc, char **argv) {
    drop_counts = counts;
    if (argc == 3) {
        signalling = mode_named(argv[2]);
    }
    for (unsigned i = 0; argc >= 2 && i < test_count; i++) {
        if (strcmp(tests[i].name, argv[1]) == 0) {
            tests[i].run();
            return 0;
        }
    }
    fail(__FILE__, __LINE__, "the first argument must name a test");
}
