/* For how long a thread sleeps, or polls in vain, though it has left entries in a queue:
 *
 *   backlog THREAD TAIL HEAD
 *       The addresses of a queue's two 32-bit indices, and its consumer.
 */
#pragma once

#include "observers/observer.h"

void backlogs_read_plan(void);
void backlogs_thread_changed(unsigned thread, bool is_awake, time_ps now);
void backlogs_polled(const struct core *core, time_ps spent);
void backlogs_lap(time_ps now);
void backlogs_print(void);
