/* The files for some code: KEY.usage has the samples of every run so far, KEY.c waits for the
 * harness, and KEY.so is what that compiled. Each is replaced whole. A file that can't be read or
 * written only leaves the code to the interpreter. */
#pragma once

#include "translator/blocks.h"
#include "translator/usage.h"

/* NULL if it has none. */
const struct block *folder_translation(const char *folder, const struct mapping *text);

/* Adds a run's samples, and writes the C if enough has been interpreted for that to pay. */
void folder_add(const char *folder, const struct mapping *text, const struct op_usage *samples,
                uint64_t interpreted, bool must_translate);
