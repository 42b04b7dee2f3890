#include "client/recovery.h"

#include "client/netif.h"
#include "lib/link.h"
#include "lwip/memp.h"
#include "lwip/priv/tcp_priv.h"
#include "lwip/sys.h"
#include "lwip/timeouts.h"

#define LEAST_TIMEOUT_MS 10
#define ACK_DELAY_MS 50    /* Linux holds the ACK of a lone segment for 40 ms */
#define FIRST_FLIGHT_MS 15 /* full segments take longer than the handshake on a slow link */
#define MOST_TRIES 6
#define DUPLICATE_ACKS 3

/* Every connection may also hold one frame that it could not echo, and one more must get in. */
#define MOST_KEPT (MAX_FRAMES_HELD - MEMP_NUM_TCP_PCB - 1)

/* Kept out of line, so that a stream without loss has the instruction cache to itself. */
#define RARE __attribute__((cold, noinline))

/* One direction of a connection. */
struct progress {
    uint32_t since_ms; /* it last advanced, or we last tried to make it */
    uint32_t tries;
    bool is_repairing;
    uint32_t lost_to; /* in a repair, what is missing below this sequence number is lost */
};

struct recovery {
    struct progress out, in;
    uint32_t written_to;
    uint32_t watched; /* the timer is due soon enough for this many unacknowledged bytes */
    bool has_gap;
    uint32_t gap_to;   /* the peer has sent everything below this sequence number */
    uint32_t withheld; /* bytes of the receive window */
    bool is_timing;
    uint32_t timed_to; /* the ACK of this sequence number gives the next sample of the RTT */
    uint32_t timed_ms;
    uint32_t rtt_x8_ms;
};

LWIP_MEMPOOL_DECLARE(RECOVERIES, MEMP_NUM_TCP_PCB, sizeof(struct recovery), "TCP recovery")

static bool is_armed;
static uint32_t armed_for_ms;

static void forget(u8_t id, void *own) {
    (void)id;
    LWIP_MEMPOOL_FREE(RECOVERIES, own);
}

static const struct tcp_ext_arg_callbacks callbacks = {.destroy = forget};

/* NULL for an application's own connection, which may use the argument for something else. */
static struct recovery *recovery_of(const struct tcp_pcb *pcb) {
    return pcb->ext_args[0].callbacks == &callbacks ? pcb->ext_args[0].data : NULL;
}

static bool is_before(uint32_t one, uint32_t other) { return (int32_t)(one - other) < 0; }

static uint32_t unacknowledged(const struct tcp_pcb *pcb) { return pcb->snd_lbb - pcb->lastack; }

/* A peer acknowledges at least every second full segment at once. */
static uint32_t most_with_delayed_ack(const struct tcp_pcb *pcb) { return 2U * pcb->mss - 1; }

static bool awaits_ack(const struct tcp_pcb *pcb, const struct recovery *own) {
    return unacknowledged(pcb) && own->out.tries < MOST_TRIES;
}

static bool awaits_segment(const struct tcp_pcb *pcb, const struct recovery *own) {
    return own->has_gap && !pcb->refused_data && own->in.tries < MOST_TRIES;
}

static uint32_t ack_due_ms(const struct tcp_pcb *pcb, const struct recovery *own) {
    uint32_t timeout_ms = LWIP_MAX(2 * own->rtt_x8_ms / 8, LEAST_TIMEOUT_MS) << own->out.tries;
    bool may_be_delayed = unacknowledged(pcb) <= most_with_delayed_ack(pcb);
    return own->out.since_ms + timeout_ms + (may_be_delayed ? ACK_DELAY_MS : 0);
}

static uint32_t segment_due_ms(const struct recovery *own) {
    bool follows_repair = own->in.is_repairing && !own->in.tries;
    return own->in.since_ms + (follows_repair ? 1 : LEAST_TIMEOUT_MS << own->in.tries);
}

static void advance(struct progress *way, uint32_t reached) {
    way->since_ms = sys_now();
    way->tries = 0;
    way->is_repairing &= is_before(reached, way->lost_to);
}

static void note_try(struct progress *way, uint32_t sent_to) {
    way->since_ms = sys_now();
    way->tries++;
    way->lost_to = way->is_repairing ? way->lost_to : sent_to;
    way->is_repairing = true;
}

/* A fast retransmit, which halves the congestion window. */
static void probe(struct tcp_pcb *pcb) {
    uint8_t timeouts = pcb->nrtx; /* ours must not hasten lwIP's backoff, or its giving up */
    tcp_rexmit_fast(pcb);
    pcb->nrtx = timeouts;
}

/* Slow start from the oldest segment. With two at first, the peer does not delay its ACK. */
static void go_back(struct tcp_pcb *pcb, struct recovery *own) {
    if (tcp_rexmit_rto_prepare(pcb) == ERR_OK) {
        tcp_clear_flags(pcb, TF_INFR);
        pcb->cwnd = 2 * pcb->mss;
        pcb->bytes_acked = 0;
        own->out.lost_to = pcb->lastack; /* lwIP does the rest */
    }
}

static uint32_t start_of(const struct tcp_seg *segment) {
    return lwip_ntohl(segment->tcphdr->seqno);
}

/* lwIP has put it at the head of `unsent`, and had no Tx buffer for it. */
static bool oldest_is_waiting(const struct tcp_pcb *pcb) {
    return pcb->unsent && pcb->unacked && is_before(start_of(pcb->unsent), start_of(pcb->unacked));
}

static void resend(struct tcp_pcb *pcb, struct recovery *own) {
    bool is_first = !own->out.is_repairing && !tcp_is_flag_set(pcb, TF_INFR);
    note_try(&own->out, pcb->snd_nxt);
    if (oldest_is_waiting(pcb)) {
        return;
    }
    if (is_first) {
        probe(pcb);
    } else {
        go_back(pcb, own);
    }
    tcp_output(pcb);
}

/* One more than the duplicates, since the peer may not have had the original. */
static void ask_for_segment(struct tcp_pcb *pcb, struct recovery *own) {
    for (int i = 0; i <= DUPLICATE_ACKS; i++) {
        tcp_send_empty_ack(pcb);
    }
    note_try(&own->in, own->gap_to);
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

RARE static void arm(const struct tcp_pcb *pcb, struct recovery *own) {
    own->watched = 0;
    if (awaits_ack(pcb, own)) {
        uint32_t few = most_with_delayed_ack(pcb);
        own->watched = unacknowledged(pcb) <= few ? few : UINT32_MAX;
        wake_by(ack_due_ms(pcb, own));
    }
    if (awaits_segment(pcb, own)) {
        wake_by(segment_due_ms(own));
    }
}

static void expire(void *unused) {
    (void)unused;
    is_armed = false;
    if (sys_now() - armed_for_ms >= LEAST_TIMEOUT_MS / 2) {
        wake_by(sys_now()); /* we were kept from running, so the answers may be in our queue */
        return;
    }
    for (struct tcp_pcb *pcb = tcp_active_pcbs; pcb; pcb = pcb->next) {
        struct recovery *own = recovery_of(pcb);
        if (!own || pcb->state < ESTABLISHED) {
            continue;
        }
        if (awaits_ack(pcb, own) && !is_before(sys_now(), ack_due_ms(pcb, own))) {
            resend(pcb, own);
        }
        if (awaits_segment(pcb, own) && !is_before(sys_now(), segment_due_ms(own))) {
            ask_for_segment(pcb, own);
        }
        arm(pcb, own);
    }
}

/* The estimate rises at once and falls slowly, because a queue that fills must not pass for a loss.
 * A sample that includes a retransmission is too long, which errs on the same side. */
static void sample_rtt(const struct tcp_pcb *pcb, struct recovery *own) {
    if (own->is_timing && !is_before(pcb->lastack, own->timed_to)) {
        uint32_t sample_ms = sys_now() - own->timed_ms;
        own->rtt_x8_ms = LWIP_MAX(8 * sample_ms, own->rtt_x8_ms - own->rtt_x8_ms / 8 + sample_ms);
        own->is_timing = false;
    }
}

void recovery_established(struct tcp_pcb *pcb) {
    struct recovery *own = recovery_of(pcb);
    own->written_to = pcb->snd_lbb;
    own->rtt_x8_ms = 8 * (sys_now() - own->timed_ms + FIRST_FLIGHT_MS);
}

void recovery_acknowledged(struct tcp_pcb *pcb, uint16_t length) {
    struct recovery *own = recovery_of(pcb);
    sample_rtt(pcb, own);
    own->out.since_ms = sys_now();
    if (own->out.is_repairing) {
        advance(&own->out, pcb->lastack);
        arm(pcb, own);
    }
    /* An ACK that moves the window does not count as a duplicate (RFC 5681, section 2). */
    if (pcb->ooseq) {
        own->withheld += length;
    } else {
        tcp_recved(pcb, length);
    }
}

RARE static void narrow_gap(struct tcp_pcb *pcb, struct recovery *own) {
    advance(&own->in, pcb->rcv_nxt);
    own->has_gap = is_before(pcb->rcv_nxt, own->gap_to);
    if (!pcb->ooseq) {
        tcp_recved(pcb, LWIP_MIN(own->withheld, TCP_WND));
        own->withheld = 0;
    }
    arm(pcb, own);
}

void recovery_received(struct tcp_pcb *pcb) {
    struct recovery *own = recovery_of(pcb);
    if (pcb->lastack == own->written_to) {
        own->out.since_ms = sys_now(); /* the wait for an ACK starts here */
    }
    own->written_to = pcb->snd_lbb;
    if (!own->is_timing && unacknowledged(pcb)) {
        own->is_timing = true;
        own->timed_to = pcb->snd_lbb;
        own->timed_ms = sys_now();
    }
    if (own->has_gap) {
        narrow_gap(pcb, own);
    } else if (unacknowledged(pcb) > own->watched) {
        arm(pcb, own);
    }
}

bool recovery_allows_write(const struct tcp_pcb *pcb) {
    return !oldest_is_waiting(pcb) || pcb->unsent->next;
}

RARE static void widen_gap(const struct tcp_pcb *pcb, uint32_t to) {
    struct recovery *own = recovery_of(pcb);
    if (!own || !is_before(pcb->rcv_nxt, to) || is_before(pcb->rcv_nxt + pcb->rcv_wnd, to)) {
        return;
    }
    if (!own->has_gap) {
        own->has_gap = true;
        own->gap_to = to;
        own->in.since_ms = sys_now();
        arm(pcb, own);
    } else if (is_before(own->gap_to, to)) {
        own->gap_to = to;
    }
}

/* Even an empty segment shows how far the peer has sent. The header is in our byte order. */
err_t recovery_inspect(struct tcp_pcb *pcb, const struct tcp_hdr *header) {
    if (pcb->state != LISTEN && header->seqno != pcb->rcv_nxt) { /* a listener's pcb is shorter */
        widen_gap(pcb, header->seqno);
    }
    return ERR_OK;
}

/* Each segment that is kept holds an Rx buffer. We may have more than half as many of those as
 * their queue has slots, so over half of them stay in use for other frames. */
RARE uint16_t recovery_most_kept(const struct tcp_pcb *pcb) {
    int room = recovery_of(pcb) ? (int)LWIP_MIN(netif_rx()->active.slots / 4, MOST_KEPT) : 0;
    for (const struct tcp_pcb *other = tcp_active_pcbs; other; other = other->next) {
        room -= pbuf_clen(other->refused_data);
        for (const struct tcp_seg *kept = other->ooseq; kept && other != pcb; kept = kept->next) {
            room--;
        }
    }
    return LWIP_MAX(room, 0);
}

void recovery_open(struct tcp_pcb *pcb) {
    struct recovery *own = LWIP_MEMPOOL_ALLOC(RECOVERIES); /* there is one for each pcb */
    *own = (struct recovery){.timed_ms = sys_now()};
    tcp_ext_arg_set(pcb, 0, own);
    tcp_ext_arg_set_callbacks(pcb, 0, &callbacks);
}

void recovery_start(void) { LWIP_MEMPOOL_INIT(RECOVERIES); }
