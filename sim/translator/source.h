/* Writes the C for the ops of a mapping that have been used, in the terms of blocks.h. */
#pragma once

#include <stdio.h>

#include "translator/usage.h"

/* Of the simulator's sources and compiler. A library is only for a simulator that has the same. */
#ifndef SIM_IDENTITY
#define SIM_IDENTITY 0
#endif

/* `usage` has an element for each op. */
void source_write(FILE *out, const struct mapping *text, const struct op_usage *usage);
