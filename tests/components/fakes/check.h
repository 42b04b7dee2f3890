/* Test cases. Each runs in a process of its own, so a component starts with fresh statics. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/config.h"
#include "lib/counters.h"

void add_test(const char *name, void (*run)(void));
_Noreturn void fail(const char *file, int line, const char *what);
void check_equal(const char *file, int line, const char *what, uint64_t got, uint64_t expected);

/* After its name come any modes that the program must be linked with, which native_rig.py reads. */
#define TEST(name, ...)                                                                            \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); }           \
    static void name(void)

/* Run once under each kind of signalling. */
#define TEST_EACH_MODE TEST

/* The kind that the component has been linked with. */
extern enum signalling { SIGNAL_ON_DEMAND, SIGNAL_ALWAYS, SIGNAL_LAZY } signalling;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_EQUAL(got, expected) check_equal(__FILE__, __LINE__, #got, got, expected)

bool traps(void (*run)(void));
uint64_t all_drops(void);

/* The same sequence in every run. */
uint32_t random_below(uint32_t limit);
