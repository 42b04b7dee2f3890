/* What every client offers over TCP, beside its application. */
#pragma once

#include "lib/config.h"
#include "lwip/tcp.h"

void tcp_echo_start(const struct client_config *client);

/* Does nothing in a client that has no probes. */
void utilisation_start(const struct client_config *client);

/* Send the probes' figures, if they are awaited and have come. */
void utilisation_poll(void);

static inline struct tcp_pcb *listen_on(uint16_t port, tcp_accept_fn accepted) {
    struct tcp_pcb *listener = tcp_new();
    tcp_bind(listener, IP_ADDR_ANY, port);
    listener = tcp_listen(listener);
    tcp_accept(listener, accepted);
    return listener;
}
