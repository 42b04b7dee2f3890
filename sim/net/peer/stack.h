/* lwIP on the generator's end of the wire, in virtual time. It takes no time itself. */
#pragma once

#include "net/load.h"

/* Set before any call to lwIP: what it sends leaves at this time. */
extern time_ps stack_now;

/* `tick`, which may be NULL, is called every 4 ms. The stack itself sends no delayed ACKs. */
void stack_start(void (*tick)(time_ps now));

/* lwIP gets it at `end`. */
void stack_receive(struct flow *flow, const uint8_t *frame, size_t length, time_ps end);
