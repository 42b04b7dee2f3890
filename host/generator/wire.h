/* The flows' sockets, and the clock that they share. Nothing here blocks, once they are open. */
#pragma once

#include "flow.h"

/* Reading outruns sending, so that catching up does not overflow the socket. */
#define SEND_BATCH 16
#define RECEIVE_BATCH 64

/* Time 0 is this reading of CLOCK_MONOTONIC. */
void wire_start_clock(time_ns start);
time_ns wire_time(void);

/* The kernel stamps arrivals by the time of day, so setting that spoils them. */
bool wire_clock_was_set(void);

void wire_open(struct flow *flow, const char *host, unsigned port);

/* Have a tx_initiated client start, or stop and call again. */
void wire_order_stream(struct flow *flow, bool wanted);

/* One batch of the requests that are due. False if the socket would take none of them. */
bool wire_send(struct flow *flow);

/* One batch of replies. True if any was good. */
bool wire_receive(struct flow *flow);

/* Replies that reached this host and that the socket dropped. */
unsigned wire_host_drops(const struct flow *flow);
