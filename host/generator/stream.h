/* TCP echo. A request is one write, to each connection in turn, and is answered once all of it is
 * back. A connection that has no room misses its turn. */
#pragma once

#include "flow.h"

#define MOST_CONNECTIONS 64

/* flow->socket is then readable whenever one of its connections is. */
void stream_open(struct flow *flow, const struct sockaddr_in *peer);

/* As wire_send and wire_receive. */
bool stream_send(struct flow *flow);
bool stream_receive(struct flow *flow);
