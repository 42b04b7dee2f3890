/* What the UDP applications share. docs/reference/workloads.md has their messages. */
#pragma once

#include "lib/config.h"
#include "lwip/udp.h"

#define APP_PORT 1235 /* unless the experiment gives another */
#define LARGEST_PAYLOAD 1472

extern uint16_t client_udp_port;

static inline struct udp_pcb *open_app_port(udp_recv_fn received) {
    struct udp_pcb *pcb = udp_new();
    udp_bind(pcb, IP_ADDR_ANY, client_udp_port);
    udp_recv(pcb, received, NULL);
    return pcb;
}

/* Stands for an application's processing, as in the thesis's overloaded clients. */
__attribute__((noinline, unused)) static void work_once(const struct pbuf *payload) {
    static uint8_t scratch[BUFFER_SIZE];
    static volatile uint16_t result;
    result +=
        ones_complement_sum(scratch, pbuf_copy_partial(payload, scratch, payload->tot_len, 0));
}

void client_work(const struct pbuf *payload, const struct client_config *client);

/* The experiment's `work`, or this request's draw from its `work_mix`. */
static inline void work_on(const struct pbuf *payload, const struct client_config *client) {
    if (client->work) {
        client_work(payload, client);
    }
}
