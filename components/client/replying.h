/* Sending the replies to one request, for an application that answers before it takes the next. */
#pragma once

#include "client/netif.h"
#include "client/udp_app.h"
#include "lib/counters.h"
#include "lib/exchange.h"

struct replying {
    struct udp_pcb *pcb;  /* the application sets this */
    struct pbuf *payload; /* freed after the last */
    ip_addr_t address;
    u16_t port;
    uint64_t left;
};

static inline void reply_with(struct replying *reply, struct pbuf *payload,
                              const ip_addr_t *address, u16_t port,
                              const struct client_config *client) {
    reply->payload = payload;
    reply->address = *address;
    reply->port = port;
    reply->left = client->replies;
}

/* Of the size that the load expects, and with none of its bytes set. NULL after a counted drop. */
static inline struct pbuf *new_reply(const struct pbuf *request,
                                     const struct client_config *client) {
    u16_t size = client->reply_payload ? client->reply_payload : request->len;
    struct pbuf *reply = pbuf_alloc(PBUF_TRANSPORT, size, PBUF_RAM);
    if (!reply) {
        count_drop(DROP_NO_MEMORY);
    }
    return reply;
}

/* For an application's `resume`. */
static inline bool send_replies(struct replying *reply) {
    while (reply->left) {
        if (!netif_can_send()) {
            return false;
        }
        u16_t size = reply->payload->len;
        err_t error =
            udp_sendto_if(reply->pcb, reply->payload, &reply->address, reply->port, netif_default);
        if (error != ERR_OK && error != ERR_IF) { /* the interface counts its own */
            count_drop(DROP_SEND_FAILED);
        }
        if (--reply->left == 0) {
            pbuf_free(reply->payload);
        } else {
            pbuf_remove_header(reply->payload, reply->payload->len - size);
        }
    }
    return true;
}
