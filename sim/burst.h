/* Near its capacity a system may carry a load only until chance builds a backlog from which it
 * never recovers. A short window seldom sees that, so afterwards we build such a backlog. */
#pragma once

#include <stdbool.h>

void burst_window_opened(void);
/* Before each request of the window. */
void burst_watch(void);

/* Before each request after it, until this returns true. */
bool burst_is_over(void);
bool burst_left_it_behind(void);
