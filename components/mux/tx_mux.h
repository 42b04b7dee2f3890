/* What the Tx mux shares with its modes. A policy needs only policy.h and queues.h. */
#pragma once

#include "lib/link.h"
#include "mux/limit.h"

struct tx_port {
    struct receiver link;
    struct buffer next; /* checked, and out of its sender's reach; no length if there is none */
    uint32_t inflight;
    struct limit limit;
};

struct tx_mux {
    struct sender driver; /* it takes a struct tx_frame, and returns DMA addresses */
    uint32_t inflight;
    uint32_t ports_run_dry; /* those whose every buffer is in flight */
    uint32_t awaited_from;  /* with this many in flight, we must hear when they are sent */
    struct tx_port ports[MAX_PORTS];
};

extern const struct tx_mux_config *config;
extern struct tx_mux tx_mux;

/* Give the port's new frames their time of arrival. */
void tx_note_arrivals(int port);

/* How sent buffers come back: one of mux/tx_returns/. */
void tx_returns_open(struct tx_port *port);
void tx_returns_collect(struct tx_mux *mux, const struct tx_mux_config *config);

/* At the end of a step, which may have `stopped` at the in-flight limit. True if there is more to
 * collect. If not, and the mux needs more, it will be woken. */
bool tx_returns_await(struct tx_mux *mux, bool stopped);
