/* Sharing lwIP's few TCP connections and its memory, when peers can vanish without a word. */
#pragma once

#include <stdbool.h>

#include "lwip/tcp.h"

/* Its connections are reset once they have long been silent, and sooner if their room is needed. */
void connections_listen(uint16_t port, tcp_accept_fn accepted);

/* Its connections may be silent for any time, and take the room of the others. `accepted` must end
 * the one before, so that they can't fill the table themselves. */
void connections_listen_privileged(uint16_t port, tcp_accept_fn accepted);

/* For a privileged connection: tcp_write, with memory taken from the others if need be. */
bool connection_write(struct tcp_pcb *pcb, const void *bytes, uint16_t size);
