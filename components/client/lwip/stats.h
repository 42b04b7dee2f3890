/* Found before lwIP's own header. It turns the count of each frame that lwIP drops into one of
 * ours, and all its other statistics into no code at all. */
#pragma once

#include_next "lwip/stats.h"

#include <stddef.h>

#include "lib/counters.h"

/* The statistics that lwipopts.h leaves on are an array of these in all but name. */
_Static_assert(sizeof(struct stats_) % sizeof(struct stats_proto) == 0,
               "only protocols are counted");

#undef STATS_INC
#define STATS_INC(counter)                                                                         \
    (offsetof(struct stats_, counter) % sizeof(struct stats_proto) ==                              \
             offsetof(struct stats_proto, drop)                                                    \
         ? count_drop(DROP_STACK_REJECTED)                                                         \
         : (void)0)
