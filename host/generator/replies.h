/* What each application sends us. docs/reference/workloads.md has the messages. */
#pragma once

#include "flow.h"

#define ORDER_BYTES 24

/* An order for the packets from `first` up to `end`. One for none closes the stream. */
void replies_order(const struct flow *flow, uint64_t first, uint64_t end, uint8_t *order);

bool replies_is_hello(const struct flow *flow, const uint8_t *bytes, size_t length);

/* Counts a datagram, and says whether it was a good one. */
bool replies_take(struct flow *flow, const uint8_t *bytes, size_t length, time_ns arrived);
