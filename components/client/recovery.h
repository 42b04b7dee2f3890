/* Recovery from lost TCP segments within milliseconds. lwIP's own timeouts take seconds, and stay
 * as the last resort. docs/design/tcp-recovery.md gives the rules. */
#pragma once

#include <stdbool.h>

#include "lwip/prot/tcp.h"
#include "lwip/tcp.h"

void recovery_start(void);

/* When its SYN comes, and when its handshake ends. */
void recovery_open(struct tcp_pcb *pcb);
void recovery_established(struct tcp_pcb *pcb);

/* From the `sent` callback. Reopens `length` bytes of the receive window, at once unless a segment
 * is missing. */
void recovery_acknowledged(struct tcp_pcb *pcb, uint16_t length);

/* From the `recv` callback, after any writes. */
void recovery_received(struct tcp_pcb *pcb);

/* Whether tcp_write is safe. It would add the bytes to a short segment that is waiting to be sent
 * again, though later ones follow that in the stream. */
bool recovery_allows_write(const struct tcp_pcb *pcb);

/* lwIP calls these two; see lwipopts.h. */
err_t recovery_inspect(struct tcp_pcb *pcb, const struct tcp_hdr *header);
uint16_t recovery_most_kept(const struct tcp_pcb *pcb);
