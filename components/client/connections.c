#include "client/connections.h"

#include "client/recovery.h"
#include "client/services.h"
#include "lwip/memp.h"
#include "lwip/priv/tcp_priv.h"

#define SUSPECT_MS 2000
#define ABANDONED_MS 60000 /* longer than a live peer's retransmission timeouts */

static uint32_t silent_ms(const struct tcp_pcb *pcb) {
    return (tcp_ticks - pcb->tmr) * TCP_SLOW_INTERVAL;
}

static bool has_room_for_a_segment(void) {
    void *segment = memp_malloc(MEMP_TCP_SEG);
    struct pbuf *bytes = pbuf_alloc(PBUF_TRANSPORT, TCP_MSS, PBUF_RAM);
    bool has_room = segment && bytes;
    memp_free(MEMP_TCP_SEG, segment);
    pbuf_free(bytes);
    return has_room;
}

/* Resets the longest silent of those that hold any. False if none does. */
static bool reclaim_memory(void) {
    struct tcp_pcb *victim = NULL;
    for (struct tcp_pcb *pcb = tcp_active_pcbs; pcb; pcb = pcb->next) {
        if (pcb->prio < TCP_PRIO_MAX && pcb->snd_queuelen &&
            (!victim || silent_ms(pcb) >= silent_ms(victim))) {
            victim = pcb;
        }
    }
    if (victim) {
        tcp_abort(victim);
    }
    return victim != NULL;
}

/* With its table full, lwIP resets a connection of a lower priority than the newcomer's. */
static err_t check_silence(void *unused, struct tcp_pcb *pcb) {
    (void)unused;
    bool suspect = silent_ms(pcb) >= SUSPECT_MS;
    if (silent_ms(pcb) >= ABANDONED_MS ||
        (suspect && pcb->snd_queuelen && !has_room_for_a_segment())) {
        tcp_abort(pcb);
        return ERR_ABRT;
    }
    tcp_setprio(pcb, suspect ? TCP_PRIO_MIN : TCP_PRIO_NORMAL);
    return ERR_OK;
}

static err_t watch(u8_t id, struct tcp_pcb_listen *listener, struct tcp_pcb *newcomer) {
    (void)id;
    (void)listener;
    tcp_poll(newcomer, check_silence, 1);
    recovery_open(newcomer);
    return ERR_OK;
}

/* Before the SYN is answered. Half-open connections have the listener's priority, so lwIP would
 * let them fill its table. */
static err_t make_way(u8_t id, struct tcp_pcb_listen *listener, struct tcp_pcb *newcomer) {
    (void)id;
    for (struct tcp_pcb *pcb = tcp_active_pcbs; pcb; pcb = pcb->next) {
        if (pcb != newcomer && pcb->listener == listener && pcb->state == SYN_RCVD) {
            tcp_abort(pcb);
            break;
        }
    }
    while (!has_room_for_a_segment() && reclaim_memory()) {
    }
    return ERR_OK;
}

static const struct tcp_ext_arg_callbacks ordinary = {.passive_open = watch};
static const struct tcp_ext_arg_callbacks privileged = {.passive_open = make_way};

void connections_listen(uint16_t port, tcp_accept_fn accepted) {
    tcp_ext_arg_set_callbacks(listen_on(port, accepted), 0, &ordinary);
}

void connections_listen_privileged(uint16_t port, tcp_accept_fn accepted) {
    struct tcp_pcb *listener = listen_on(port, accepted);
    tcp_setprio(listener, TCP_PRIO_MAX);
    tcp_ext_arg_set_callbacks(listener, 0, &privileged);
}

bool connection_write(struct tcp_pcb *pcb, const void *bytes, uint16_t size) {
    err_t error;
    do {
        error = tcp_write(pcb, bytes, size, TCP_WRITE_FLAG_COPY);
    } while (error == ERR_MEM && size <= tcp_sndbuf(pcb) &&
             tcp_sndqueuelen(pcb) + size / tcp_mss(pcb) < TCP_SND_QUEUELEN && reclaim_memory());
    return error == ERR_OK;
}
