/* What a window has seen so far, and whether a far longer one would tell the same.
 * docs/design/windows.md gives the rules. */
#pragma once

#include "base.h"

enum verdict {
    MOVING,     /* the window holds a passing state, and so is only more warm-up */
    UNRESOLVED, /* it is too short to tell */
    ROUGH,      /* it can be believed, but a mean RTT only within its margin */
    RESOLVED,
};

void evidence_open(time_ps now);
void evidence_end_block(time_ps now);
unsigned evidence_blocks(void);
/* Once there are MOST_BLOCKS. */
void evidence_halve(void);

enum verdict evidence_verdict(void);
bool evidence_shows_it_carried(void);
/* About how many times longer a window would have to be, to give each throughput. */
double evidence_growth_needed(void);

/* Members of the output's top object, and of a flow's. */
void evidence_print(void);
void evidence_print_flow(unsigned index);
