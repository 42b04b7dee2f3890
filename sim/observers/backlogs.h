/* For how long a thread sleeps, or polls in vain, though it has left entries in a queue:
 *
 *   backlog THREAD TAIL HEAD SENT RETURNED LIMIT
 *       A queue's consumer, and the addresses of its two 32-bit indices. The time does not count if
 *       the thread has no room beyond it, in that the index at SENT is LIMIT ahead of RETURNED.
 */
#pragma once

#include "observers/observer.h"

void backlogs_read_plan(void);
void backlogs_thread_changed(unsigned thread, bool is_awake, time_ps now);
void backlogs_polled(const struct core *core, time_ps spent);
void backlogs_lap(time_ps now);
void backlogs_print(void);
