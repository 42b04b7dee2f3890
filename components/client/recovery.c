#include "client/recovery.h"

#include "client/netif.h"
#include "lib/link.h"
#include "lwip/memp.h"
#include "lwip/priv/tcp_priv.h"
#include "lwip/sys.h"
#include "lwip/timeouts.h"

#define LEAST_TIMEOUT_MS 10
#define ACK_DELAY_MS 50 /* Linux holds the ACK of a lone segment for 40 ms */
#define MOST_TRIES 6
#define DUPLICATE_ACKS 3

/* Every connection may also hold one frame that it could not echo, and one more must get in. */
#define MOST_KEPT (MAX_FRAMES_HELD - MEMP_NUM_TCP_PCB - 1)

/* One direction of a connection. */
struct progress {
    uint32_t since_ms; /* it last advanced, or we last tried to make it */
    uint32_t tries;
    uint32_t lost_to; /* what is still missing below this sequence number is taken to be lost */
};

struct recovery {
    struct progress out, in;
    uint32_t written_to;
    uint32_t peer_sent_to; /* at least */
    uint32_t withheld;     /* bytes of the receive window */
    uint32_t timed_to;     /* the ACK of this sequence number gives the next sample of the RTT */
    uint32_t timed_ms;
    uint32_t rtt_x8_ms; /* smoothed */
    bool is_timing;
};

LWIP_MEMPOOL_DECLARE(RECOVERIES, MEMP_NUM_TCP_PCB, sizeof(struct recovery), "TCP recovery")

static bool is_armed;
static uint32_t armed_for_ms;

static struct recovery *recovery_of(const struct tcp_pcb *pcb) { return tcp_ext_arg_get(pcb, 0); }

static bool is_before(uint32_t one, uint32_t other) { return (int32_t)(one - other) < 0; }

static bool awaits_ack(const struct tcp_pcb *pcb, const struct recovery *own) {
    return pcb->lastack != pcb->snd_lbb && own->out.tries < MOST_TRIES;
}

static bool awaits_segment(const struct tcp_pcb *pcb, const struct recovery *own) {
    return is_before(pcb->rcv_nxt, own->peer_sent_to) && own->in.tries < MOST_TRIES;
}

static uint32_t due_ms(const struct recovery *own, const struct progress *way, uint32_t reached,
                       uint32_t allowance_ms) {
    if (!way->tries && is_before(reached, way->lost_to)) {
        return way->since_ms + 1; /* one loss is repaired, and here is the next */
    }
    uint32_t timeout_ms = LWIP_MAX(own->rtt_x8_ms / 4, LEAST_TIMEOUT_MS);
    return way->since_ms + (timeout_ms << way->tries) + allowance_ms;
}

static uint32_t ack_due_ms(const struct tcp_pcb *pcb, const struct recovery *own) {
    bool may_be_delayed = pcb->snd_lbb - pcb->lastack < 2U * pcb->mss;
    return due_ms(own, &own->out, pcb->lastack, may_be_delayed ? ACK_DELAY_MS : 0);
}

static uint32_t segment_due_ms(const struct tcp_pcb *pcb, const struct recovery *own) {
    return due_ms(own, &own->in, pcb->rcv_nxt, 0);
}

static void advance(struct progress *way, uint32_t reached) {
    way->since_ms = sys_now();
    way->tries = 0;
    if (!is_before(reached, way->lost_to)) {
        way->lost_to = reached; /* or it would seem to be ahead again after 2 GiB */
    }
}

static void note_try(struct progress *way, uint32_t reached, uint32_t sent_to) {
    way->since_ms = sys_now();
    way->tries++;
    if (!is_before(reached, way->lost_to)) {
        way->lost_to = sent_to;
    }
}

/* The first of a series of losses halves the congestion window. */
static void resend_oldest(struct tcp_pcb *pcb, struct recovery *own) {
    uint8_t timeouts = pcb->nrtx; /* ours must not hasten lwIP's backoff, or its giving up */
    if (is_before(pcb->lastack, own->out.lost_to) || tcp_is_flag_set(pcb, TF_INFR)) {
        tcp_rexmit(pcb);
    } else {
        tcp_rexmit_fast(pcb);
    }
    pcb->nrtx = timeouts;
    note_try(&own->out, pcb->lastack, pcb->snd_nxt);
    tcp_output(pcb);
}

/* One more than the duplicates, since the peer may not have had the original. */
static void ask_for_segment(struct tcp_pcb *pcb, struct recovery *own) {
    for (int i = 0; i <= DUPLICATE_ACKS; i++) {
        tcp_send_empty_ack(pcb);
    }
    note_try(&own->in, pcb->rcv_nxt, own->peer_sent_to);
}

static void expire(void *unused);

/* The timer is never put off, as that would cost a call to the timer for each ACK. */
static void wake_by(uint32_t ms) {
    if (!is_armed || is_before(ms, armed_for_ms)) {
        sys_untimeout(expire, NULL);
        is_armed = true;
        armed_for_ms = is_before(sys_now(), ms) ? ms : sys_now() + 1;
        sys_timeout(armed_for_ms - sys_now(), expire, NULL);
    }
}

static void arm(const struct tcp_pcb *pcb, const struct recovery *own) {
    if (awaits_ack(pcb, own)) {
        wake_by(ack_due_ms(pcb, own));
    }
    if (awaits_segment(pcb, own)) {
        wake_by(segment_due_ms(pcb, own));
    }
}

static void expire(void *unused) {
    (void)unused;
    is_armed = false;
    for (struct tcp_pcb *pcb = tcp_active_pcbs; pcb; pcb = pcb->next) {
        struct recovery *own = recovery_of(pcb);
        if (!own || pcb->state < ESTABLISHED) {
            continue;
        }
        if (awaits_ack(pcb, own) && !is_before(sys_now(), ack_due_ms(pcb, own))) {
            resend_oldest(pcb, own);
        }
        if (awaits_segment(pcb, own) && !is_before(sys_now(), segment_due_ms(pcb, own))) {
            ask_for_segment(pcb, own);
        }
        arm(pcb, own);
    }
}

/* An ACK that moves the window does not count as a duplicate (RFC 5681, section 2). */
static void reopen_window(struct tcp_pcb *pcb, struct recovery *own) {
    if (own->withheld && !pcb->ooseq) {
        tcp_recved(pcb, own->withheld);
        own->withheld = 0;
    }
}

/* A sample that includes a retransmission is too long, which errs on the safe side. */
static void sample_rtt(const struct tcp_pcb *pcb, struct recovery *own) {
    if (own->is_timing && !is_before(pcb->lastack, own->timed_to)) {
        own->rtt_x8_ms += sys_now() - own->timed_ms - own->rtt_x8_ms / 8;
        own->is_timing = false;
    }
}

void recovery_established(struct tcp_pcb *pcb) {
    struct recovery *own = recovery_of(pcb);
    own->rtt_x8_ms = 8 * (sys_now() - own->timed_ms);
}

void recovery_acknowledged(struct tcp_pcb *pcb, uint16_t length) {
    struct recovery *own = recovery_of(pcb);
    sample_rtt(pcb, own);
    advance(&own->out, pcb->lastack);
    own->withheld += length;
    reopen_window(pcb, own);
    arm(pcb, own);
}

void recovery_received(struct tcp_pcb *pcb) {
    struct recovery *own = recovery_of(pcb);
    if (!is_before(pcb->lastack, own->written_to)) {
        advance(&own->out, pcb->lastack); /* the wait for an ACK starts here */
    }
    own->written_to = pcb->snd_lbb;
    if (!own->is_timing && pcb->lastack != pcb->snd_lbb) {
        own->is_timing = true;
        own->timed_to = pcb->snd_lbb;
        own->timed_ms = sys_now();
    }
    advance(&own->in, pcb->rcv_nxt);
    if (is_before(own->peer_sent_to, pcb->rcv_nxt)) {
        own->peer_sent_to = pcb->rcv_nxt;
    }
    reopen_window(pcb, own);
    arm(pcb, own);
}

bool recovery_allows_write(const struct tcp_pcb *pcb) {
    const struct tcp_seg *last = pcb->unsent;
    while (last && last->next) {
        last = last->next;
    }
    return !last || lwip_ntohl(last->tcphdr->seqno) + last->len == pcb->snd_lbb;
}

/* Even an empty segment shows how far the peer has sent. The header is in our byte order. */
err_t recovery_inspect(struct tcp_pcb *pcb, const struct tcp_hdr *header) {
    struct recovery *own = recovery_of(pcb);
    if (own && header->seqno - pcb->rcv_nxt - 1 < pcb->rcv_wnd &&
        is_before(own->peer_sent_to, header->seqno)) {
        if (!is_before(pcb->rcv_nxt, own->peer_sent_to)) {
            advance(&own->in, pcb->rcv_nxt); /* the wait for a missing segment starts here */
        }
        own->peer_sent_to = header->seqno;
        arm(pcb, own);
    }
    return ERR_OK;
}

/* Each segment that is kept holds an Rx buffer. We may have more than half as many of those as
 * their queue has slots, so over half of them stay in use for other frames. */
uint16_t recovery_most_kept(const struct tcp_pcb *pcb) {
    int room = (int)LWIP_MIN(netif_rx()->active.slots / 4, MOST_KEPT);
    for (const struct tcp_pcb *other = tcp_active_pcbs; other; other = other->next) {
        room -= pbuf_clen(other->refused_data);
        for (const struct tcp_seg *kept = other->ooseq; kept && other != pcb; kept = kept->next) {
            room--;
        }
    }
    return LWIP_MAX(room, 0);
}

static void forget(u8_t id, void *own) {
    (void)id;
    LWIP_MEMPOOL_FREE(RECOVERIES, own);
}

void recovery_open(struct tcp_pcb *pcb) {
    static const struct tcp_ext_arg_callbacks callbacks = {.destroy = forget};
    struct recovery *own = LWIP_MEMPOOL_ALLOC(RECOVERIES); /* there is one for each pcb */
    *own = (struct recovery){
        .out.lost_to = pcb->lastack,
        .in.lost_to = pcb->rcv_nxt,
        .written_to = pcb->lastack,
        .peer_sent_to = pcb->rcv_nxt,
        .timed_ms = sys_now(),
    };
    tcp_ext_arg_set(pcb, 0, own);
    tcp_ext_arg_set_callbacks(pcb, 0, &callbacks);
}

void recovery_start(void) { LWIP_MEMPOOL_INIT(RECOVERIES); }
