/* When to take sent frames off the Tx ring. At first every completion interrupts. Once they are
 * deferred, only those do that somebody is waiting for, and the rest are reaped in passing. */
#pragma once

#include <stdbool.h>

#include "lib/config.h"

/* Only where one component both sends and reaps. */
void completions_defer(uint32_t ring_slots, const struct coalescing_config *coalescing);

/* Before the frame in this slot is kicked, as one of `batch`. */
void completion_expected(uint32_t slot, bool awaited, unsigned batch);

/* The NIC may have missed the last kick, so completions interrupt until its frames have left. */
void completions_doubt(void);

/* Could the NIC have stopped short of a frame on the ring? */
bool completions_in_doubt(void);

/* Is one interrupt for many frames sure to come soon? In a stream we see to it that one is. It is
 * not soon enough for a sender that has run out of a few buffers. */
bool completions_keep_time(void);

void completion_reaped(uint32_t slot);

bool completions_are_due(bool interrupted);
