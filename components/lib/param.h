/* Parameters: whole numbers that an experiment sets and sweeps, with no new build.
 *
 *     PARAM(rules, 100, 0, 4096);      a name, a default and, if you like, the least and the most
 *     PORT_PARAM(weight, 1, 1, 100);   in a Tx policy: weight[port], which each client sets
 *
 * The harness reads these lines from the C file, so write plain numbers. Each parameter is an
 * int64_t that has its value before any of your functions is called. */
#pragma once

#include "lib/config.h"

#define PARAM(name, ...) DECLARE_PARAM(name, , &name, 1, __VA_ARGS__, )
#define PORT_PARAM(name, ...) DECLARE_PARAM(name, [MAX_PORTS], name, MAX_PORTS, __VA_ARGS__, )

#define DECLARE_PARAM(name, extent, values, count, usual, ...)                                     \
    static int64_t name extent;                                                                    \
    __attribute__((constructor)) static void read_param_##name(void) {                             \
        param_read(#name, values, count, usual);                                                   \
    }                                                                                              \
    static int64_t name extent

void param_read(const char *name, int64_t *values, unsigned count, int64_t usual);
