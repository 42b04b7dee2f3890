/* An application: it hashes each request, as a stand-in for your own work, and then echoes it.
 * The load generators expect every request back unchanged, `replies` times. */
#include "client/app.h"
#include "client/netif.h"
#include "client/udp_app.h"
#include "lib/counters.h"

static const struct client_config *settings;
static struct udp_pcb *listener;
static volatile uint32_t last_hash; /* volatile, or the compiler would leave the work out */

static struct pbuf *request; /* holds its Rx buffer until it is freed */
static ip_addr_t sender;
static u16_t sender_port;
static uint64_t replies_owed;

static void inspect(const uint8_t *bytes, u16_t size) {
    uint32_t hash = 0;
    for (u16_t i = 0; i < size; i++) {
        hash = (31 * hash) + bytes[i];
    }
    last_hash = hash;
}

static void received(void *unused, struct udp_pcb *pcb, struct pbuf *payload,
                     const ip_addr_t *address, u16_t port) {
    (void)unused;
    (void)pcb;
    inspect(payload->payload, payload->len);
    work_on(payload, settings); /* the experiment's `work` */
    netif_reuse_headers(payload);
    request = payload;
    sender = *address;
    sender_port = port;
    replies_owed = settings->replies;
}

/* Send what is owed. The client takes no further frame until this returns true. */
static bool resume(void) {
    while (replies_owed && netif_can_send()) {
        u16_t size = request->len;
        err_t error = udp_sendto(listener, request, &sender, sender_port);
        if (error != ERR_OK && error != ERR_IF) { /* the interface counts its own */
            count_drop(DROP_SEND_FAILED);
        }
        pbuf_remove_header(request, request->len - size);
        if (--replies_owed == 0) {
            pbuf_free(request);
        }
    }
    return replies_owed == 0;
}

static void start(const struct client_config *client) {
    settings = client;
    listener = open_app_port(received);
}

/* The name must be this file's. */
APP(inspect, .start = start, .resume = resume)
