/* TCP echo. The receive window opens again only as echoed bytes are acknowledged, so a peer can
 * never send more than the send buffer has room for. */
#include <stdbool.h>

#include "client/connections.h"
#include "client/recovery.h"
#include "client/services.h"

#define TCP_ECHO_PORT 1236

_Static_assert(TCP_WND <= TCP_SND_BUF, "a whole window must fit in the send buffer");

/* Not sooner: lwIP resets a connection that is closed with its window partly shut, and a FIN takes
 * a byte of the window until we have been told of it. */
static err_t close_if_done(struct tcp_pcb *pcb, bool told_of_fin) {
    if (told_of_fin && tcp_sndbuf(pcb) == TCP_SND_BUF) {
        tcp_sent(pcb, NULL);
        tcp_recv(pcb, NULL);
        return tcp_close(pcb);
    }
    return ERR_OK;
}

static err_t sent(void *told_of_fin, struct tcp_pcb *pcb, u16_t length) {
    recovery_acknowledged(pcb, length);
    return close_if_done(pcb, told_of_fin);
}

/* After ERR_MEM lwIP offers the same chain again, so each part is emptied once it is written. */
static err_t echo(struct tcp_pcb *pcb, struct pbuf *bytes) {
    for (struct pbuf *part = bytes; part; part = part->next) {
        if (!recovery_allows_write(pcb) ||
            tcp_write(pcb, part->payload, part->len, TCP_WRITE_FLAG_COPY) != ERR_OK) {
            return ERR_MEM;
        }
        part->len = 0;
    }
    pbuf_free(bytes);
    return ERR_OK;
}

static err_t received(void *unused, struct tcp_pcb *pcb, struct pbuf *bytes, err_t error) {
    (void)unused;
    (void)error;
    if (!bytes) {
        recovery_received(pcb);
        tcp_arg(pcb, pcb);
        return close_if_done(pcb, true);
    }
    err_t result = echo(pcb, bytes);
    recovery_received(pcb);
    return result;
}

static err_t accepted(void *unused, struct tcp_pcb *pcb, err_t error) {
    (void)unused;
    if (error == ERR_OK) {
        recovery_established(pcb);
        tcp_nagle_disable(pcb);
        tcp_recv(pcb, received);
        tcp_sent(pcb, sent);
    }
    return error;
}

void tcp_echo_start(const struct client_config *client) {
    recovery_start();
    connections_listen(client->tcp_port ? client->tcp_port : TCP_ECHO_PORT, accepted);
}
