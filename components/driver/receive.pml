/* The driver's Rx side and the NIC, for mux/lazy_rx.pml and direct_rx.pml.
 *
 * The driver refills the ring in batches. It rests from Rx interrupts while it lacks buffers, and
 * with TX_CLOCK also while a Tx interrupt is due. With ON_DEMAND it does neither. Without an
 * interrupt, it reads the ring only if it lacks buffers. The includer numbers FRAMES and FREE.
 *
 * Stands for:
 *   driver/driver.c: driver_step look_at_rx_ring receive refill reap
 *   driver/moderation/moderated.c: moderation_step_ended moderation_should_look
 *   driver/moderation/moderated.c: moderation_batch_given moderation_frames_reaped
 *   driver/moderation/moderated.c: moderation_frames_received
 *   driver/enet.c: nic_rx_coalesce
 *   driver/moderation/rx_moderated.c: moderation_step_ended moderation_should_look
 *   driver/moderation/unmoderated.c: moderation_step_ended moderation_least_refill
 */
#include "interrupts.pml"

#define RING 2
#if defined(TX_CLOCK) || defined(ON_DEMAND) || defined(SMALL)
#define MAX_LEAST_REFILL 1
#else
#define MAX_LEAST_REFILL 2
#endif

byte least_refill;
byte empty_buffers, filled; /* on the Rx ring */
bool tx_kicked, tx_sent;    /* a frame that makes the Tx interrupt a clock */

inline receive() {
    do
    :: taken < batch && filled -> filled--; taken++; queue_put(FRAMES); rx_ring_room++
    :: taken < batch && filled -> filled--; taken++; empty_buffers++ /* RX_DAMAGED */
    :: else -> interrupted = taken == batch; taken = 0; break
    od
}

/* The driver may stop the Rx interrupt's coalescing, and the NIC may then forget what it owes. */
inline moderation_frames_received() {
    if
#if !defined(ON_DEMAND) && !defined(SMALL)
    :: is_enet && unreported & RX_EVENT ->
        unreported = unreported & ~RX_EVENT;
#ifndef NO_LOOK_AFTER_COALESCING
        interrupted = true
#endif
#endif
    :: skip
    fi
}

inline refill() {
    awaited[FREE] = false;
    if
    :: rx_ring_room >= least_refill ->
        do
        :: rx_ring_room && queue_poll(FREE) -> queue_take(FREE); rx_ring_room--; empty_buffers++
        :: rx_ring_room && !queue_poll(FREE) -> queue_await(FREE); break
        :: !rx_ring_room -> break
        od
    :: else
    fi
}

#ifdef ON_DEMAND
#define MAY_REST false
#define STARVED false
#else
#define MAY_REST (STARVED || keeps_time)
#define STARVED awaited[FREE] /* until the next refill */
#endif

inline moderation_step_ended() {
#ifndef NO_LOOK_AFTER_REST
    interrupted = interrupted || (resting && !MAY_REST);
#endif
    resting = MAY_REST;
    nic_interrupts(RX_EVENT, !resting)
}

inline expect_tx(due) {
    keeps_time = due;
#ifndef NO_TX_INTERRUPT
    nic_interrupts(TX_EVENT, due)
#endif
}

proctype driver() {
    byte rx_ring_room = RING, taken;
    bool interrupted, keeps_time;
    bool resting; /* the moderation's state is NEITHER or TX_ONLY */
    do
    ::
#ifdef TX_CLOCK
       if
       :: d_step { tx_sent; tx_sent = false; expect_tx(false) }
       :: !tx_sent
       :: d_step { !keeps_time; expect_tx(true); tx_kicked = true };
progress_sending:
          skip
       fi;
#endif
       atomic { if :: interrupted || STARVED -> receive() :: else fi };
       atomic { moderation_frames_received(); refill() };
       atomic { moderation_step_ended(); publish(FRAMES); asleep[DRIVER] = !interrupted };
       sleep(DRIVER, signalled(FREE) || IRQ_RAISED, notified(signalled(FREE), interrupted))
    od
}

inline driver_open(pool) {
    select(least_refill : 1 .. MAX_LEAST_REFILL);
    queued[FREE] = pool;
    run driver()
}

#define completes(event) unreported = unreported | event
#define NIC_ACTS if                                                                 \
    :: d_step { empty_buffers; empty_buffers--; filled++; completes(RX_EVENT) };    \
       progress_traffic: skip                                                       \
    :: d_step { tx_kicked; tx_kicked = false; tx_sent = true; completes(TX_EVENT) } \
    :: nic_reports(RX_EVENT)                                                        \
    :: nic_reports(TX_EVENT) fi

#define DRIVER_IS_STILL \
    (asleep[DRIVER] && !signalled(FREE) && !IRQ_RAISED && !unreported && !tx_kicked)
