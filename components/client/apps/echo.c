/* UDP echo. `work` loads the CPU, and `replies` and `reply_payload` load the Tx link. */
#include "client/app.h"
#include "client/replying.h"

static const struct client_config *settings;
static struct replying replying;

static void echo_received(void *unused, struct udp_pcb *pcb, struct pbuf *payload,
                          const ip_addr_t *address, u16_t port) {
    (void)unused;
    (void)pcb;
    netif_reuse_headers(payload);
    reply_with(&replying, payload, address, port, settings);
    work_on(payload, settings);
}

/* A callback of its own, so that a plain echo pays nothing for it. */
static void resize_received(void *unused, struct udp_pcb *pcb, struct pbuf *request,
                            const ip_addr_t *address, u16_t port) {
    (void)unused;
    (void)pcb;
    work_on(request, settings);
    struct pbuf *reply = request->len ? new_reply(request, settings) : NULL;
    if (reply) {
        memcpy(reply->payload, request->payload, LWIP_MIN(request->len, reply->len));
        echo_stretch(reply->payload, request->len, reply->len);
        reply_with(&replying, reply, address, port, settings);
    }
    pbuf_free(request);
}

static bool echo_resume(void) { return send_replies(&replying); }

static void start(const struct client_config *client) {
    settings = client;
    replying.pcb = open_app_port(client->reply_payload ? resize_received : echo_received);
}

APP(echo, .start = start, .resume = echo_resume)
