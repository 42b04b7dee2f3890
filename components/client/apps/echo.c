/* UDP echo. `work` loads the CPU and `replies` loads the Tx link. */
#include "client/app.h"
#include "client/netif.h"
#include "client/udp_app.h"
#include "lib/counters.h"

static const struct client_config *settings;
static struct udp_pcb *listener;

static struct {
    struct pbuf *payload;
    ip_addr_t address;
    u16_t port;
    uint64_t replies_left;
} request;

static void echo_received(void *unused, struct udp_pcb *pcb, struct pbuf *payload,
                          const ip_addr_t *address, u16_t port) {
    (void)unused;
    (void)pcb;
    netif_reuse_headers(payload);
    request.payload = payload;
    request.address = *address;
    request.port = port;
    request.replies_left = settings->replies;
    work_on(payload, settings);
}

static bool echo_resume(void) {
    while (request.replies_left) {
        if (!netif_can_send()) {
            return false;
        }
        u16_t size = request.payload->len;
        err_t error =
            udp_sendto_if(listener, request.payload, &request.address, request.port, netif_default);
        if (error != ERR_OK && error != ERR_IF) { /* the interface counts its own */
            count_drop(DROP_SEND_FAILED);
        }
        if (--request.replies_left == 0) {
            pbuf_free(request.payload);
        } else {
            pbuf_remove_header(request.payload, request.payload->len - size);
        }
    }
    return true;
}

static void start(const struct client_config *client) {
    settings = client;
    listener = open_app_port(echo_received);
}

APP(echo, .start = start, .resume = echo_resume)
