/* Lazy signalling on the Rx path, for SPIN: the NIC, the driver, the Rx mux and its ports.
 *
 * The mux collects returns without a signal until every client is full. The driver refills in
 * batches, and rests from Rx interrupts while it lacks buffers or a Tx interrupt is due. Port 0
 * returns what it is lent; the others may keep theirs for ever. Whenever all is still, every frame
 * must have been routed and the NIC must have a buffer for the next. Traffic has no end.
 * See docs/design/model_checking.md.
 *
 * Stands for:
 *   driver/driver.c: driver_step receive refill reap
 *   driver/moderation/moderated.c: moderation_step_ended moderation_frame_given
 *   driver/moderation/moderated.c: moderation_frame_reaped
 *   driver/moderation/rx_moderated.c: moderation_step_ended
 *   mux/rx_mux.c: step collect_all route_batch route admit lend
 *   mux/rx_mux.h: recycle
 *   mux/rx_overload/nic_drops.c: rx_overload_room
 *   mux/rx_returns/whole.c: rx_returns_collect
 */
#define RING 2
#define PORTS 2

/* Both reasons to rest together make many states, so that search has one port, with one buffer. */
#ifdef TX_CLOCK
#define quota(port) (1 - port)
#define MAX_LEAST_REFILL 1
#else
#define quota(port) (2 - port)
#define MAX_LEAST_REFILL 2
#endif
#ifdef POOL_WITHOUT_RING
#define POOL (quota(0) + quota(1))
#else
#define POOL (RING + quota(0) + quota(1))
#endif

#define RETURNS 0 /* a queue a port */
#define LENT 2    /* likewise */
#define FRAMES 4  /* from the driver to the mux */
#define FREE 5    /* and back */
#define QUEUES 6
#define MUX 0
#define DRIVER 1
#define COMPONENTS 2
#include "../lib/serve.pml"
#include "../driver/interrupts.pml"

bool is_client; /* port 1 is a second client, or else ARP */
byte least_refill;
byte empty_buffers, filled; /* on the Rx ring */
bool tx_kicked, tx_sent;    /* a frame that makes the Tx interrupt a clock */

#define MUX_SIGNALLED (signalled(FRAMES) || signalled(RETURNS) || signalled(RETURNS + 1))

/* A port acts only when it makes a difference: as the mux looks, or to wake it. */
inline port_returns(port) {
    queue_take(LENT + port);
    queued[RETURNS + port]++
}

inline collect(port, needed) {
    do
    :: queue_poll(RETURNS + port) -> queue_take(RETURNS + port); held[port]--; queue_put(FREE)
    :: !queue_poll(RETURNS + port) && queue_poll(LENT + port) -> port_returns(port)
    :: !queue_poll(RETURNS + port) ->
        queue_await_returns(RETURNS + port, held[port] && needed);
        break
    od
}

inline collect_all(needed) {
    collect(0, needed);
    collect(1, needed)
}

#define left(port) (quota(port) - held[port])
#define MOST (is_client && left(1) > left(0) -> left(1) : left(0))
#define ROOM (MOST < batch -> MOST : batch)

inline route(port) {
    if
    :: !left(port) -> collect(port, false)
    :: left(port)
    fi;
    if
    :: left(port) -> held[port]++; queue_put(LENT + port)
    :: else -> queue_put(FREE)
    fi
}

inline mux_step() {
    awaited[FRAMES] = false; awaited[RETURNS] = false; awaited[RETURNS + 1] = false;
    collect_all(false);
    if
    :: ROOM == 0 ->
#ifndef NO_WAIT_WHEN_FULL
        collect_all(true);
#endif
        more = ROOM != 0
    :: else ->
        do
        :: taken < ROOM && queue_poll(FRAMES) -> queue_take(FRAMES); taken++
        :: taken < ROOM && !queue_poll(FRAMES) -> queue_await(FRAMES); break
        :: taken == ROOM -> more = true; break
        od;
        do
        :: taken ->
            taken--;
            if
            :: route(0)
            :: route(1)
            :: queue_put(FREE) /* for nobody, or of a bad length */
            fi
        :: else -> break
        od
    fi
}

proctype mux() {
    byte held[PORTS], taken;
    bool more;
    do
    :: sleep(MUX, MUX_SIGNALLED, mux_step());
       atomic {
           publish(LENT); publish(LENT + 1); publish(FREE);
           asleep[MUX] = !more; more = false
       }
    od
}

inline receive() {
    do
    :: taken < batch && filled -> filled--; taken++; queue_put(FRAMES); rx_ring_room++
    :: taken < batch && filled -> filled--; taken++; empty_buffers++ /* RX_DAMAGED */
    :: else -> interrupted = taken == batch; taken = 0; break
    od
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

#define MAY_REST (awaited[FREE] || keeps_time)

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
       atomic { if :: interrupted || resting -> receive() :: else fi };
       atomic { refill() };
       atomic { moderation_step_ended(); publish(FRAMES); asleep[DRIVER] = !interrupted };
       sleep(DRIVER, signalled(FREE) || IRQ_RAISED, notified(signalled(FREE), interrupted))
    od
}

/* Port 0 would wake the mux in the end, if it were asked to. */
#define may_wake_mux(port) \
    (asleep[MUX] && !MUX_SIGNALLED && awaited[RETURNS + port] && queue_poll(LENT + port))
#define STILL (asleep[MUX] && !MUX_SIGNALLED && !may_wake_mux(0) && asleep[DRIVER] && \
               !signalled(FREE) && !IRQ_RAISED && !unreported && !tx_kicked)
#define ALL_ROUTED (!filled && !queued[FRAMES])

/* The NIC and the ports. */
init {
    bool all_routed, can_receive;
    atomic {
        if :: is_enet = false :: is_enet = true fi;
        if :: quota(1) -> is_client = true :: is_client = false fi;
        select(batch : 1 .. 2);
        select(least_refill : 1 .. MAX_LEAST_REFILL);
        queued[FREE] = POOL;
        run mux();
        run driver()
    }
    do
    :: d_step { empty_buffers; empty_buffers--; filled++; unreported = unreported | RX_EVENT };
progress_traffic:
       skip
    :: d_step { tx_kicked; tx_kicked = false; tx_sent = true; unreported = unreported | TX_EVENT }
    :: nic_reports(RX_EVENT)
    :: nic_reports(TX_EVENT)
    :: d_step { may_wake_mux(0); port_returns(0) }
    :: d_step { may_wake_mux(1); port_returns(1) }
    :: d_step {
           STILL && !(ALL_ROUTED && empty_buffers);
           check(all_routed, ALL_ROUTED); check(can_receive, empty_buffers > 0)
       }
    od
}
