/* A stage between a mux and a client, for SPIN: an Rx or Tx copier, or with FORWARDER a forwarder.
 *
 * All that a lazy mux gives or asks is that a sender whose every buffer is out gets one back. This
 * shows that a stage keeps that promise to its sender, if its receiver keeps it too, and passes on
 * every frame. A client that answers each frame waits as a copier does. Traffic has no end.
 * See docs/design/model_checking.md.
 *
 * Stands for:
 *   copier/copier.c: step have_frame pass_on
 *   copier/forwarder.c: step
 *   lib/link.h: receiver_take take_frame sender_take sender_ready
 *   lib/link.c: sender_collect
 *   client/client.c: client_step
 *   client/netif.c: netif_start_step netif_can_send
 */
#define MAX_BUFFERS 3

#define FROM_ACTIVE 0
#define FROM_FREE 1
#define TO_ACTIVE 2 /* and the frames that the receiver holds */
#define TO_FREE 3
#define QUEUES 4
#define STAGE 0
#define COMPONENTS 1
#include "../lib/serve.pml"

byte from_buffers, to_buffers;
bool have_frame;

/* One of a bad length goes straight back. */
inline receiver_take() {
    atomic {
        queue_await(FROM_ACTIVE);
        if
        :: queue_poll(FROM_ACTIVE) -> queue_take(FROM_ACTIVE); have_frame = true
        :: queue_poll(FROM_ACTIVE) ->
            queue_take(FROM_ACTIVE); queue_put(FROM_FREE);
#ifndef NO_RETURN_AFTER_REJECT
            reject(FROM_ACTIVE)
#endif
        :: else
        fi
    }
}

#ifdef FORWARDER
#ifdef NO_WAIT_AT_QUOTA
#define AT_QUOTA false
#else
#define AT_QUOTA (lent >= to_buffers)
#endif

inline step() {
    do
    :: count < batch ->
        receiver_take();
        if
        :: have_frame -> have_frame = false; queue_put(TO_ACTIVE); lent++; count++
        :: else -> break
        fi
    :: else -> break
    od;
    do
    :: atomic { lent && queue_poll(TO_FREE) -> queue_take(TO_FREE); queue_put(FROM_FREE); lent-- }
    :: atomic { lent && !queue_poll(TO_FREE) -> queue_await_returns(TO_FREE, AT_QUOTA); break }
    :: !lent -> break
    od
}
#else
inline sender_collect() {
    if
    :: has_stack -> spares = spares + queued[TO_FREE]; queued[TO_FREE] = 0
    :: !has_stack
    fi
}

/* Without a stack of spares, a sender takes one buffer at a time. */
inline sender_take() {
    atomic {
        if
        :: !spares && has_stack -> sender_collect()
        :: !has_stack && queue_poll(TO_FREE) -> queue_take(TO_FREE); spares++
        :: else
        fi;
#ifndef NO_WAIT_FOR_BUFFER
        awaited[TO_FREE] = awaited[TO_FREE] || !spares
#endif
    }
}

inline step() {
    d_step { sender_collect() };
    do
    :: count < batch ->
        if
        :: !have_frame -> receiver_take()
        :: else
        fi;
        if
        :: have_frame -> skip /* its source is forged */
        :: have_frame ->
            sender_take();
            if
            :: spares -> spares--; queue_put(TO_ACTIVE)
            :: else -> break
            fi
        :: else -> break
        fi;
        queue_put(FROM_FREE); have_frame = false; count++
    :: else -> break
    od
}
#endif

#define SIGNALLED (signalled(FROM_ACTIVE) || signalled(TO_FREE))

proctype stage(bool has_stack) {
    byte count, lent, spares;
    do
    :: atomic { awaited[FROM_ACTIVE] = false; awaited[TO_FREE] = false };
       step();
       publish(TO_ACTIVE);
       atomic { publish(FROM_FREE); asleep[STAGE] = count < batch; count = 0 };
       sleep(STAGE, SIGNALLED, skip)
    od
}

#define STILL (asleep[STAGE] && !SIGNALLED && queued[TO_ACTIVE] < to_buffers)
#define ALL_PASSED (!queued[FROM_ACTIVE] && !have_frame)

/* The sender and the receiver. */
init {
    bool all_passed, can_send;
    atomic {
        any_batch();
        select(from_buffers : 1 .. MAX_BUFFERS);
        queued[FROM_FREE] = from_buffers;
#ifdef FORWARDER
        to_buffers = from_buffers; /* the quota */
        run stage(false)
#else
        select(to_buffers : 1 .. MAX_BUFFERS);
        queued[TO_FREE] = to_buffers;
        if :: run stage(false) :: run stage(true) fi
#endif
    }
    do
    :: d_step { queue_poll(FROM_FREE); queue_take(FROM_FREE); queued[FROM_ACTIVE]++ };
progress_traffic:
       skip
    :: d_step { queue_poll(TO_ACTIVE); queue_take(TO_ACTIVE); queued[TO_FREE]++ }
    :: d_step {
           STILL && !(ALL_PASSED && queued[FROM_FREE]);
           check(all_passed, ALL_PASSED); check(can_send, queued[FROM_FREE] > 0)
       }
    od
}
