/* Runs hot code as C that was compiled for the host after an earlier run. It changes no result.
 * docs/design/translation.md has the design.
 *
 * The environment's SIM_TRANSLATIONS names the folder, and without it everything is interpreted.
 * With SIM_TRANSLATE_EAGERLY, code is translated after its first run however little that was. */
#pragma once

#include "cpu/cpu.h"

/* Round a run of the machine. The second may leave C in the folder, for the harness to compile. */
void translator_start(void);
void translator_finish(void);

/* After each text_load() whose words nothing can change. */
void translator_adopt(struct mapping *text);

extern int64_t instructions_to_sample_edge;

void translator_at_sample_edge(void);

/* After each stretch that a core has run. */
static inline void translator_note(uint64_t instructions) {
    instructions_to_sample_edge -= (int64_t)instructions;
    if (instructions_to_sample_edge < 0) {
        translator_at_sample_edge();
    }
}
