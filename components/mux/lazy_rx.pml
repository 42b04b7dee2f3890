/* Lazy signalling on the Rx path, for SPIN: the NIC, the driver, the Rx mux and its ports.
 *
 * The mux collects returns without a signal until every client is full. With SPLIT_MUX, its free
 * side collects them, and sends it credits. Port 0 returns a buffer in the end if it holds its
 * whole quota; the other may keep its own for ever. Whenever all is still, every frame must have
 * been routed and the NIC must have a buffer for the next. Traffic has no end.
 * See docs/design/model_checking.md.
 *
 * Stands for:
 *   mux/rx_mux.c: step collect_all route_batch route admit lend
 *   mux/rx_mux.h: recycle
 *   mux/rx_mux_free.c: step collect
 *   mux/rx_overload/nic_drops.c: rx_overload_limit
 *   mux/rx_overload/mux_drops.c: rx_overload_limit
 *   mux/rx_returns/whole.c: rx_returns_collect
 *   mux/rx_returns/split.c: rx_returns_collect
 *   driver/peer/muxed.c: peer_take_buffer
 */
#define PORTS 2

/* Both reasons to rest together make many states, so that search has one port, with one buffer. */
#ifdef TX_CLOCK
#define quota(port) (1 - port)
#else
#define quota(port) (2 - port)
#endif

/* On demand, the pool may be too small for the quotas. Port 0 must then return all that it has. */
#ifdef ON_DEMAND
#define MUX_DROPS
#define POOL quota(0)
#define MAY_KEEP 0
#else
#ifdef POOL_WITHOUT_RING
#define POOL (quota(0) + quota(1))
#else
#define POOL (RING + quota(0) + quota(1))
#endif
#define MAY_KEEP (quota(0) - 1)
#endif

#define RETURNS 0 /* a queue a port */
#define LENT 2    /* likewise */
#define FRAMES 4  /* from the driver to the mux */
#define FREE 5    /* and back */
#define CREDITS 6 /* from the free side, a queue a port */
#define DROPPED 8 /* to the free side */
#define QUEUES 9
#define MUX 0
#define MUX_FREE 1
#define DRIVER 2
#define COMPONENTS 3
#include "../lib/serve.pml"
#include "../driver/receive.pml"

bool is_client; /* port 1 is a second client, or else ARP */

/* A port acts only when it makes a difference: as its queue is read, or to wake the reader. */
inline port_returns(port) {
    queue_take(LENT + port);
    queued[RETURNS + port]++
}

/* ---- How buffers come back */

#define RETURNS_SIGNALLED (signalled(RETURNS) || signalled(RETURNS + 1))

#ifdef SPLIT_MUX
#define RECYCLED DROPPED
#define COLLECTOR MUX_FREE
#define MUX_SIGNALLED (signalled(FRAMES) || signalled(CREDITS) || signalled(CREDITS + 1))
#define COLLECTOR_SIGNALLED (RETURNS_SIGNALLED || signalled(DROPPED))

inline collect(port, needed) {
    held[port] = held[port] - queued[CREDITS + port];
    queued[CREDITS + port] = 0;
    awaited[CREDITS + port] = needed || awaited[CREDITS + port]
}

inline free_side_collect(port) {
    awaited[RETURNS + port] = false;
    do
    :: unpublished[CREDITS + port] == batch -> more = true; break
    :: else ->
        if
        :: queue_poll(RETURNS + port) ->
            queue_take(RETURNS + port); queue_put(FREE); queue_put(CREDITS + port)
        :: !queue_poll(RETURNS + port) && queue_poll(LENT + port) -> port_returns(port)
        :: !queue_poll(RETURNS + port) -> queue_await(RETURNS + port); break
        fi
    od
}

inline free_side_step() {
    unpublished[FREE] = queued[DROPPED];
    queued[DROPPED] = 0;
#ifndef NO_WAIT_FOR_DROPPED
    queue_await(DROPPED);
#endif
    free_side_collect(0);
    free_side_collect(1);
    publish(CREDITS); publish(CREDITS + 1)
}

proctype mux_free() {
    bool more;
    do
    :: sleep(MUX_FREE, COLLECTOR_SIGNALLED, free_side_step());
       atomic { publish(FREE); asleep[MUX_FREE] = !more; more = false }
    od
}
#else
#define RECYCLED FREE
#define COLLECTOR MUX
#define MUX_SIGNALLED (signalled(FRAMES) || RETURNS_SIGNALLED)
#define COLLECTOR_SIGNALLED MUX_SIGNALLED

inline collect(port, needed) {
    do
    :: queue_poll(RETURNS + port) -> queue_take(RETURNS + port); held[port]--; queue_put(FREE)
    :: !queue_poll(RETURNS + port) && queue_poll(LENT + port) -> port_returns(port)
    :: !queue_poll(RETURNS + port) ->
        if
        :: held[port] -> queue_await_returns(RETURNS + port, needed)
        :: else
        fi;
        break
    od
}
#endif

/* ---- rx_mux.c */

inline collect_all(needed) {
    collect(0, needed);
    collect(1, needed)
}

#define left(port) (quota(port) - held[port])
#ifdef MUX_DROPS
#define ROOM batch
#else
#define MOST (is_client && left(1) > left(0) -> left(1) : left(0))
#define ROOM (MOST < batch -> MOST : batch)
#endif

/* A lazy mux may put off collecting. refusal.pml shows that a batch then fits in every port. */
#ifdef ON_DEMAND
#define ROOM_TO_SPARE false
#else
#define ROOM_TO_SPARE (left(0) >= batch && (left(1) >= batch || !quota(1)))
#endif

inline route(port) {
    if
    :: !left(port) -> collect(port, false)
    :: left(port)
    fi;
    if
    :: left(port) -> held[port]++; queue_put(LENT + port)
    :: else -> queue_put(RECYCLED)
    fi
}

inline mux_step() {
    awaited[FRAMES] = false;
#ifdef SPLIT_MUX
    awaited[CREDITS] = false; awaited[CREDITS + 1] = false;
#else
    awaited[RETURNS] = false; awaited[RETURNS + 1] = false;
#endif
    if
    :: collect_all(false)
    :: ROOM_TO_SPARE
    fi;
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
            :: queue_put(RECYCLED) /* for nobody, or of a bad length */
            fi
        :: else -> break
        od;
#if defined(ON_DEMAND) && !defined(NO_WAIT_FOR_LENT)
        collect_all(false)
#endif
    fi
}

proctype mux() {
    byte held[PORTS], taken;
    bool more;
    do
    :: sleep(MUX, MUX_SIGNALLED, mux_step());
       atomic {
           publish(LENT); publish(LENT + 1); publish(RECYCLED);
           asleep[MUX] = !more; more = false
       }
    od
}

#define COLLECTOR_IS_STILL (asleep[COLLECTOR] && !COLLECTOR_SIGNALLED)
#define may_wake(port) (COLLECTOR_IS_STILL && awaited[RETURNS + port] && queue_poll(LENT + port))
#define STILL (asleep[MUX] && !MUX_SIGNALLED && COLLECTOR_IS_STILL && DRIVER_IS_STILL && \
               !(may_wake(0) && queued[LENT] > MAY_KEEP))
#define ALL_ROUTED (!filled && !queued[FRAMES])

/* The NIC and the ports. */
init {
    bool all_routed, can_receive;
    atomic {
        any_nic();
        if :: quota(1) -> is_client = true :: is_client = false fi;
        any_batch();
        run mux();
#ifdef SPLIT_MUX
        run mux_free();
#endif
        driver_open(POOL)
    }
    do
    :: NIC_ACTS
    :: d_step { may_wake(0); port_returns(0) }
    :: d_step { may_wake(1); port_returns(1) }
    :: d_step {
           STILL && !(ALL_ROUTED && empty_buffers);
           check(all_routed, ALL_ROUTED); check(can_receive, empty_buffers > 0)
       }
    od
}
