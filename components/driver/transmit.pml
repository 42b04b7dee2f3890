/* The driver's Tx side and the NIC, for mux/lazy_tx.pml and direct_tx.pml.
 *
 * A whole driver has the NIC interrupt only while a watched frame is on its ring. With
 * SPLIT_DRIVER, driver_tx sends, the interrupt side hands it ring slots, and the interrupt stays
 * on. The includer numbers the queues FRAMES, DONE and SLOTS, and supplies peer_take_frame and
 * TX_WINDOW. If frames can be of a bad length, it also numbers REJECTED.
 *
 * Stands for:
 *   driver/driver.c: driver_step reap
 *   driver/driver_tx.c: notified
 *   driver/transmit.c: transmit_step
 *   driver/tx_side/whole.c: tx_side_step
 *   driver/tx_side/split.c: tx_side_step
 *   driver/tx_side/split_checked.c: tx_side_step
 *   driver/moderation/moderated.c: moderation_open moderation_frame_given moderation_frame_reaped
 *   driver/moderation/moderated.c: moderation_should_reap watch_tx stop_watching_tx
 *   driver/moderation/moderated.c: moderation_kick_doubted moderation_in_doubt
 *   driver/moderation/rx_moderated.c: moderation_should_reap moderation_in_doubt
 *   driver/moderation/unmoderated.c: moderation_should_reap moderation_in_doubt
 */
#include "interrupts.pml"

byte ring_slots;

#ifdef DOORBELL
#include "doorbell.pml"
#define LOSES_DOORBELLS true
#else
/* A NIC that hears every doorbell, and may send a frame as soon as it is given. */
#define LOSES_DOORBELLS false
byte unsent, sent;
#define nic_tx_give() unsent++
#define NIC_HAS_SENT sent
#define nic_tx_take() sent--
#define nic_tx_take_none() skip
#define NIC_ACTS d_step { unsent; unsent--; sent++; unreported = TX_EVENT }
#define NIC_IS_SENDING unsent
#endif

/* ---- Moderation */

#ifdef SPLIT_DRIVER
#define WATCHING true
#define MUST_REAP interrupted
#define IN_DOUBT true
#define moderation_frame_given() skip
#define moderation_kick_doubted() skip
#define moderation_frame_reaped() skip
#else
chan is_awaited = [MAX_RING] of { bool }; /* of the frames on the ring */
byte awaited_count, doubted;
#define WATCHING (awaited_count || doubted)
#define MUST_REAP WATCHING /* WORTH_A_LOOK may be any number */
#define IN_DOUBT doubted

/* In a stream, the driver awaits further frames. Here it may await any. */
inline moderation_frame_given() {
    if
#ifdef NO_MARK_ON_FULL_RING
    :: skip
#else
    :: wanted = wanted || len(is_awaited) + 1 == TX_WINDOW
#endif
    :: wanted = true
    fi;
    is_awaited ! wanted;
    awaited_count = awaited_count + wanted;
#ifndef LATE_UNMASK
    nic_interrupts(TX_EVENT, WATCHING)
#endif
}

inline moderation_kick_doubted() {
    doubted = len(is_awaited);
    nic_interrupts(TX_EVENT, true)
}

inline moderation_frame_reaped() {
    is_awaited ? wanted;
    awaited_count = awaited_count - wanted;
    doubted = doubted - (doubted != 0);
    nic_interrupts(TX_EVENT, WATCHING);
    wanted = false
}
#endif

/* ---- Sending and reaping */

byte unreleased; /* entries that are taken, but still fill their places in SLOTS */
bool has_room = true;

inline transmit_step() {
    atomic {
        awaited[FRAMES] = false; awaited[SLOTS] = false;
        do
        :: count == batch -> more = true; break
        :: count < batch && !queue_poll(FRAMES) -> queue_await(FRAMES); break
        :: count < batch && queue_poll(FRAMES) && !queue_poll(SLOTS) ->
#ifndef NO_WAIT_FOR_SLOTS
            queue_await(SLOTS);
#endif
            break
        :: count < batch && queue_poll(FRAMES) && queue_poll(SLOTS) ->
            queue_take(FRAMES);
            if
            :: queue_take(SLOTS); count++
#ifdef REJECTED
            :: queue_put(REJECTED); reject(FRAMES); break
#endif
            fi
        od;
#ifdef LATE_RELEASE
        unreleased = count
#endif
    };
    do
    :: atomic {
           count -> count--;
           peer_take_frame(wanted); moderation_frame_given(); nic_tx_give();
           wanted = false
       }
    :: else -> break
    od;
#ifdef DOORBELL
    nic_tx_kick();
    atomic { if :: doubts -> moderation_kick_doubted(); doubts = false :: else fi }
#endif
}

inline reap() {
    do
    :: d_step {
           NIC_HAS_SENT; nic_tx_take();
           check(has_room, queued[SLOTS] + unpublished[SLOTS] + unreleased < ring_slots);
           queue_put(DONE); queue_put(SLOTS);
           moderation_frame_reaped();
           may_have_stopped = LOSES_DOORBELLS
       }
    :: atomic { !NIC_HAS_SENT -> nic_tx_take_none(); break }
    od;
#ifdef DOORBELL
    if
    :: (may_have_stopped || interrupted) && IN_DOUBT -> nic_tx_resume()
    :: else
    fi
#endif
}

#define SENDER_SIGNALLED (signalled(FRAMES) || signalled(SLOTS))

#ifndef SPLIT_DRIVER
#define DRIVER_SIGNALLED SENDER_SIGNALLED
#define tx_side_step() transmit_step()
#elif defined(REJECTED)
#define DRIVER_SIGNALLED signalled(REJECTED)
inline tx_side_step() {
    atomic {
        do
        :: count < batch && queue_poll(REJECTED) -> queue_take(REJECTED); queue_put(DONE); count++
        :: else -> break
        od;
        more = count == batch;
#ifndef NO_WAIT_FOR_REJECTED
        awaited[REJECTED] = !more;
#endif
        count = 0
    }
}
#else
#define DRIVER_SIGNALLED false
#define tx_side_step() skip
#endif

#if defined(SPLIT_DRIVER) || defined(DOORBELL)
#define INTERRUPTED interrupted
#else
#define INTERRUPTED _ /* nothing asks, and there are fewer states without it */
#endif

proctype driver() {
    byte count;
    bool more, wanted, doubts, interrupted, may_have_stopped;
    do
    :: tx_side_step();
       if
       :: reap()
       :: !MUST_REAP
       fi;
       atomic {
#ifdef LATE_UNMASK
           nic_interrupts(TX_EVENT, WATCHING);
#endif
           publish(DONE); publish(SLOTS);
           asleep[DRIVER] = !more; more = false; interrupted = false; may_have_stopped = false
       };
       sleep(DRIVER, DRIVER_SIGNALLED || IRQ_RAISED, notified(DRIVER_SIGNALLED, INTERRUPTED))
    od
}

#ifdef SPLIT_DRIVER
proctype driver_tx() {
    byte count;
    bool more, wanted, doubts;
    do
    :: transmit_step();
       atomic {
           unreleased = 0;
#ifdef REJECTED
           publish(REJECTED);
#endif
           asleep[DRIVER_TX] = !more; more = false
       };
       sleep(DRIVER_TX, SENDER_SIGNALLED, skip)
    od
}
#endif

inline driver_open() {
    queued[SLOTS] = ring_slots;
    nic_interrupts(TX_EVENT, WATCHING);
    run driver();
#ifdef SPLIT_DRIVER
    run driver_tx()
#else
    asleep[DRIVER_TX] = true
#endif
}

#define DRIVER_IS_STILL (asleep[DRIVER] && asleep[DRIVER_TX] && !DRIVER_SIGNALLED && \
                         !SENDER_SIGNALLED && !IRQ_RAISED && !NIC_IS_SENDING && !unreported)
#define DRIVER_SENT_ALL (!queued[FRAMES] && !unsent)
