/* Lazy signalling on the Tx path, for SPIN: clients, the Tx mux, the driver and the NIC.
 *
 * The mux asks for returned buffers only when it needs them, and the NIC interrupts only while an
 * awaited frame is on its ring. Whenever all is still, every frame must have left and every client
 * must have a buffer to send in. Traffic has no end. See docs/design/model_checking.md.
 *
 * Stands for:
 *   mux/tx_mux.c: step send tx_waiting
 *   mux/tx_returns/whole.c: tx_returns_collect tx_returns_await return_to_owner
 *   driver/driver.c: driver_step reap
 *   driver/transmit.c: transmit_step
 *   driver/moderation/moderated.c: moderation_open moderation_frame_given moderation_frame_reaped
 *   driver/moderation/moderated.c: moderation_should_reap watch_tx stop_watching_tx
 */
#define PORTS 2
#define buffers(port) (port == 0 -> 2 : 1)
#define BUFFERS 3
#define MAX_RING 2

#define ACTIVE 0 /* a queue a port */
#define FREE 2   /* likewise */
#define FRAMES 4 /* from the mux to the driver */
#define DONE 5   /* and back */
#define SLOTS 6  /* from the driver to itself */
#define QUEUES 7
#define MUX 0
#define DRIVER 1
#define COMPONENTS 2
#include "../lib/serve.pml"
#include "../driver/interrupts.pml"

/* Frames come back in the order in which they went. */
chan owners = [BUFFERS] of { bit };
chan awaited_back = [BUFFERS] of { bool }; /* of the frames in FRAMES */
chan is_awaited = [MAX_RING] of { bool };  /* of those on the ring */
byte inflight_limit, ring_slots;
byte kicked, sent; /* on the ring */
bool has_next[PORTS];

#define MUX_SIGNALLED (signalled(ACTIVE) || signalled(ACTIVE + 1) || signalled(DONE))
#define DRIVER_SIGNALLED (signalled(FRAMES) || signalled(SLOTS))

#ifdef NO_MARK_WHEN_DRY
#define MARKS_DRY false
#else
#define MARKS_DRY (port_inflight[port] + 1 == buffers(port))
#endif
#ifdef NO_MARK_AT_LIMIT
#define MARKS_LIMIT false
#else
#define MARKS_LIMIT (len(owners) + 1 == inflight_limit)
#endif
#ifdef NO_WAIT_WHEN_DRY
#define NEEDED (len(owners) == inflight_limit)
#else
#define NEEDED (ports_run_dry || len(owners) == inflight_limit)
#endif
#ifdef NO_MARK_ON_FULL_RING
#define FILLS_RING false
#else
#define FILLS_RING (len(is_awaited) + 1 == ring_slots)
#endif

/* A policy asks after ports in any order, and gives up only when all have said no. */
#define tx_waiting(port) d_step {                              \
    !has_next[port] && !awaited[ACTIVE + port];                \
    queue_await(ACTIVE + port);                                \
    has_next[port] = queue_poll(ACTIVE + port);                \
    queued[ACTIVE + port] = queued[ACTIVE + port] - has_next[port] }

inline send(port) {
    has_next[port] = false;
    awaited_back ! (MARKS_DRY || MARKS_LIMIT);
    owners ! port;
    queue_put(FRAMES);
    port_inflight[port]++;
    ports_run_dry = ports_run_dry + (port_inflight[port] == buffers(port));
    count++
}

inline return_to_owner() {
    owners ? owner;
    queue_put(FREE + owner);
    ports_run_dry = ports_run_dry - (port_inflight[owner] == buffers(owner));
    port_inflight[owner]--;
    owner = 0
}

#define MAY_SEND (count < batch && len(owners) < inflight_limit)
#define NO_PORT (awaited[ACTIVE] && awaited[ACTIVE + 1])

proctype mux() {
    byte port_inflight[PORTS], ports_run_dry, count;
    bit owner;
    bool more;
    do
    :: atomic {
           awaited[ACTIVE] = false; awaited[ACTIVE + 1] = false; awaited[DONE] = false;
           do
           :: queue_poll(DONE) -> queue_take(DONE); return_to_owner()
           :: else -> break
           od
       };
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
              queue_await_returns(DONE, len(owners) && NEEDED);
              more = queue_poll(DONE) || count == batch;
              count = 0
          };
          break
       od;
       atomic {
           publish(FREE); publish(FREE + 1); publish(FRAMES);
           asleep[MUX] = !more; more = false
       };
       sleep(MUX, MUX_SIGNALLED, skip)
    od
}

/* In a stream, moderation_frame_given awaits further frames. Here it may await any. */
inline moderation_frame_given() {
    awaited_back ? wanted;
    if
    :: wanted = wanted || FILLS_RING
    :: wanted = true
    fi;
    is_awaited ! wanted;
    awaited_count = awaited_count + wanted;
#ifndef LATE_UNMASK
    nic_interrupts(TX_EVENT, awaited_count);
#endif
    wanted = false
}

inline transmit_step() {
    atomic {
        do
        :: count < batch && queue_poll(FRAMES) && queue_poll(SLOTS) ->
            queue_take(FRAMES); queue_take(SLOTS); count++
        :: else -> break
        od;
        more = count == batch;
        awaited[FRAMES] = !more && !queue_poll(FRAMES);
        awaited[SLOTS] = !more && queue_poll(FRAMES)
    };
    do /* the ENET may send a frame as soon as it is given */
    :: atomic { count -> count--; moderation_frame_given(); kicked++ }
    :: else -> break
    od
}

inline reap() {
    do
    :: d_step {
           sent; sent--;
           queue_put(DONE); queue_put(SLOTS);
           is_awaited ? wanted;
           awaited_count = awaited_count - wanted;
           nic_interrupts(TX_EVENT, awaited_count);
           wanted = false
       }
    :: !sent -> break
    od
}

proctype driver() {
    byte awaited_count, count;
    bool more, wanted;
    do
    :: transmit_step();
       if
       :: reap() /* WORTH_A_LOOK may be any number */
       :: !awaited_count
       fi;
       atomic {
#ifdef LATE_UNMASK
           nic_interrupts(TX_EVENT, awaited_count);
#endif
           publish(DONE); publish(SLOTS);
           asleep[DRIVER] = !more; more = false
       };
       sleep(DRIVER, DRIVER_SIGNALLED || IRQ_RAISED, notified(DRIVER_SIGNALLED, _))
    od
}

#define STILL (asleep[MUX] && !MUX_SIGNALLED && asleep[DRIVER] && !DRIVER_SIGNALLED && \
               !IRQ_RAISED && !kicked && !unreported)
#define ALL_SENT (!queued[ACTIVE] && !queued[ACTIVE + 1] && !has_next[0] && !has_next[1] && \
                  !queued[FRAMES])
#define ALL_CAN_SEND (queued[FREE] && queued[FREE + 1])
#define client_sends(port) d_step { \
    queue_poll(FREE + port); queue_take(FREE + port); queued[ACTIVE + port]++ }

/* The clients and the NIC. */
init {
    bool all_sent, all_can_send;
    atomic {
        if :: is_enet = false :: is_enet = true fi;
        select(batch : 1 .. 2);
        select(inflight_limit : 1 .. BUFFERS);
        select(ring_slots : 1 .. MAX_RING);
        queued[FREE] = buffers(0); queued[FREE + 1] = buffers(1); queued[SLOTS] = ring_slots;
        run mux();
        run driver()
    }
    do
    :: if :: client_sends(0) :: client_sends(1) fi;
progress_traffic:
       skip
    :: d_step { kicked; kicked--; sent++; unreported = TX_EVENT }
    :: nic_reports(TX_EVENT)
    :: d_step {
           STILL && !(ALL_SENT && ALL_CAN_SEND);
           check(all_sent, ALL_SENT); check(all_can_send, ALL_CAN_SEND)
       }
    od
}
