/* Lazy signalling on the Tx path, for SPIN: clients, the Tx mux, the driver and the NIC.
 *
 * The mux asks for returned buffers only when it needs them, and marks the frames whose buffers
 * somebody awaits. With SPLIT_MUX, its free side returns the buffers, and sends it credits.
 * Whenever all is still, every frame must have left and every client must have a buffer to send
 * in. Traffic has no end. See docs/design/model_checking.md.
 *
 * Stands for:
 *   mux/tx_mux.c: step send tx_waiting tx_maybe_waiting
 *   mux/tx_mux_free.c: step return_to_owner
 *   mux/tx_returns/whole.c: tx_returns_collect tx_returns_await return_to_owner
 *   mux/tx_returns/split.c: tx_returns_collect tx_returns_await
 *   driver/peer/muxed.c: peer_open peer_take_frame
 */
#define PORTS 2
#define buffers(port) (port == 0 -> 2 : 1)
#define BUFFERS 3
#define MAX_RING 2

#define ACTIVE 0  /* a queue a port */
#define FREE 2    /* likewise */
#define FRAMES 4  /* from the mux to the driver */
#define DONE 5    /* and back */
#define SLOTS 6   /* between the halves of a split driver */
#define CREDITS 7 /* from the free side: one queue, but here a count a port */
#define REFUSED 9 /* to the free side: port 1's frames of a bad length */
#define QUEUES 10
#define MUX 0
#define MUX_FREE 1
#define DRIVER 2
#define DRIVER_TX 3
#define COMPONENTS 4
#include "../lib/serve.pml"

/* Frames come back in the order in which they went. */
chan owners = [BUFFERS] of { bit };
chan awaited_back = [BUFFERS] of { bool }; /* of the frames in FRAMES */
#define peer_take_frame(wanted) awaited_back ? wanted
#define TX_WINDOW ring_slots
#include "../driver/transmit.pml"

byte inflight_limit, port_inflight[PORTS];
bool has_next[PORTS];
#define INFLIGHT (port_inflight[0] + port_inflight[1])
#define STOPPED (INFLIGHT == inflight_limit)

/* ---- How buffers come back */

#ifdef SPLIT_MUX
#define RETURNS_SIGNALLED (signalled(CREDITS) || signalled(CREDITS + 1))
#define FREE_SIDE_IS_STILL (asleep[MUX_FREE] && !signalled(DONE) && !signalled(REFUSED))
#define may_be_bad(port) (port == 1)

inline take_credits(port) {
    port_inflight[port] = port_inflight[port] - queued[CREDITS + port];
    queued[CREDITS + port] = 0;
    awaited[CREDITS + port] = false
}

#define tx_returns_collect() take_credits(0); take_credits(1)

inline tx_returns_await() {
#ifndef NO_WAIT_FOR_CREDITS
    awaited[CREDITS] = STOPPED; awaited[CREDITS + 1] = STOPPED;
#endif
    more = RETURNS_SIGNALLED
}

proctype mux_free() {
    bit owner;
    do
    :: atomic {
           do
           :: queue_poll(DONE) ->
               queue_take(DONE); owners ? owner;
               queue_put(FREE + owner); queue_put(CREDITS + owner);
               owner = 0
           :: queue_poll(REFUSED) -> queue_take(REFUSED); queue_put(FREE + 1)
           :: else -> break
           od;
           queue_await(DONE);
#ifndef NO_WAIT_FOR_REJECTED
           queue_await(REFUSED);
#endif
           publish(FREE); publish(FREE + 1)
       };
       atomic { publish(CREDITS); publish(CREDITS + 1); asleep[MUX_FREE] = true };
       sleep(MUX_FREE, !FREE_SIDE_IS_STILL, skip)
    od
}
#else
#define RETURNS_SIGNALLED signalled(DONE)
#define FREE_SIDE_IS_STILL true
#define may_be_bad(port) false

#ifdef NO_WAIT_WHEN_DRY
#define RUN_DRY false
#else
#define RUN_DRY (port_inflight[0] == buffers(0) || port_inflight[1] == buffers(1))
#endif

inline tx_returns_collect() {
    awaited[DONE] = false;
    do
    :: queue_poll(DONE) ->
        queue_take(DONE); owners ? owner;
        queue_put(FREE + owner); port_inflight[owner]--;
        owner = 0
    :: else -> break
    od
}

inline tx_returns_await() {
    queue_await_returns(DONE, STOPPED || RUN_DRY);
    more = (STOPPED || RUN_DRY) && queue_poll(DONE)
}
#endif

/* ---- tx_mux.c */

#define MUX_SIGNALLED (signalled(ACTIVE) || signalled(ACTIVE + 1) || RETURNS_SIGNALLED)

#if defined(NO_MARK_WHEN_DRY)
#define marks_dry(port) false
#elif defined(MARK_ONLY_LAST)
#define marks_dry(port) (port_inflight[port] + 1 == buffers(port))
#else
#define marks_dry(port) (port_inflight[port] + 1 >= buffers(port))
#endif
#ifdef NO_MARK_AT_LIMIT
#define MARKS_LIMIT false
#else
#define MARKS_LIMIT (INFLIGHT + 1 == inflight_limit)
#endif

/* A policy asks after ports in any order, and gives up only when all have said no. */
inline tx_waiting(port) {
    !has_next[port] && !awaited[ACTIVE + port];
    if
    :: !queue_poll(ACTIVE + port) -> queue_await(ACTIVE + port)
    :: queue_poll(ACTIVE + port) -> queue_take(ACTIVE + port); has_next[port] = true
    :: queue_poll(ACTIVE + port) && may_be_bad(port) ->
        queue_take(ACTIVE + port); queue_put(REFUSED); reject(ACTIVE + port)
    fi
}

inline send(port) {
    has_next[port] = false;
    awaited_back ! (marks_dry(port) || MARKS_LIMIT);
    owners ! port;
    queue_put(FRAMES);
    port_inflight[port]++;
    count++
}

#define MAY_SEND (count < batch && !STOPPED)
#define NO_PORT (awaited[ACTIVE] && awaited[ACTIVE + 1])

proctype mux() {
    byte count;
    bit owner;
    bool more;
    do
    :: atomic { awaited[ACTIVE] = false; awaited[ACTIVE + 1] = false; tx_returns_collect() };
       do
       :: atomic {
              MAY_SEND && !NO_PORT ->
              if
              :: tx_waiting(0)
              :: tx_waiting(1)
              :: d_step { has_next[0]; send(0) }
              :: d_step { has_next[1]; send(1) }
              fi
          }
       :: d_step {
              !MAY_SEND || NO_PORT;
              tx_returns_await();
              more = more || count == batch;
              count = 0
          };
          break
       od;
       atomic {
           publish(FREE); publish(FREE + 1); publish(FRAMES); publish(REFUSED);
           asleep[MUX] = !more; more = false
       };
       sleep(MUX, MUX_SIGNALLED, skip)
    od
}

#define STILL (asleep[MUX] && !MUX_SIGNALLED && FREE_SIDE_IS_STILL && DRIVER_IS_STILL)
#define ALL_SENT (!queued[ACTIVE] && !queued[ACTIVE + 1] && !has_next[0] && !has_next[1] && \
                  DRIVER_SENT_ALL)
#define ALL_CAN_SEND (queued[FREE] && queued[FREE + 1])
#define client_sends(port) d_step { \
    queue_poll(FREE + port); queue_take(FREE + port); queued[ACTIVE + port]++ }

/* The clients and the NIC. */
init {
    bool all_sent, all_can_send;
    atomic {
        any_nic();
        any_batch();
#ifdef SMALL
        if :: inflight_limit = 3 :: inflight_limit = 2 fi;
        ring_slots = MAX_RING;
#else
        select(inflight_limit : 1 .. BUFFERS);
        select(ring_slots : 1 .. MAX_RING);
#endif
        queued[FREE] = buffers(0); queued[FREE + 1] = buffers(1);
        run mux();
#ifdef SPLIT_MUX
        run mux_free();
#endif
        driver_open()
    }
    do
    :: if :: client_sends(0) :: client_sends(1) fi;
progress_traffic:
       skip
    :: NIC_ACTS
    :: nic_reports(TX_EVENT)
    :: d_step {
           STILL && !(ALL_SENT && ALL_CAN_SEND);
           check(all_sent, ALL_SENT); check(all_can_send, ALL_CAN_SEND)
       }
    od
}
