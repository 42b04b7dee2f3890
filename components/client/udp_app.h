/* What the UDP applications share. docs/reference/workloads.md has their messages. */
#pragma once

#include "lib/config.h"
#include "lwip/udp.h"

#define APP_PORT 1235
#define LARGEST_PAYLOAD 1472

static inline struct udp_pcb *open_app_port(udp_recv_fn received) {
    struct udp_pcb *pcb = udp_new();
    udp_bind(pcb, IP_ADDR_ANY, APP_PORT);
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

static inline void work_on(const struct pbuf *payload, const struct client_config *client) {
    for (uint64_t pass = 0; pass < client->work; pass++) {
        work_once(payload);
    }
}
