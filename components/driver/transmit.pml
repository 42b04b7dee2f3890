/* The driver's Tx side and the NIC, for mux/lazy_tx.pml and direct_tx.pml.
 *
 * A whole driver has the NIC interrupt only while a watched frame is on its ring. With
 * SPLIT_DRIVER, driver_tx sends, the interrupt side tells it of free slots, and the interrupt
 * stays on. The includer numbers the queues FRAMES, DONE and SLOTS, and supplies peer_take_frame
 * and TX_WINDOW. If frames can be of a bad length, it also numbers REJECTED.
 *
 * Stands for:
 *   driver/driver.c: driver_step reap is_catching_up
 *   driver/driver_tx.c: step
 *   driver/transmit.c: transmit_step transmit_add_slots transmit_lacks_slots
 *   driver/tx_side/whole.c: tx_side_step tx_side_add_slots tx_side_lacked_slots
 *   driver/tx_side/split.c: tx_side_step tx_side_add_slots
 *   driver/tx_side/split_checked.c: tx_side_step tx_side_add_slots
 *   driver/virtio.c: nic_tx_give nic_tx_kick nic_tx_sent nic_tx_take
 *   driver/moderation/moderated.c: moderation_open moderation_frame_given moderation_batch_given
 *   driver/moderation/moderated.c: moderation_frames_reaped count_down
 *   driver/moderation/moderated.c: moderation_should_reap watch_tx stop_watching_tx
 *   driver/moderation/moderated.c: moderation_kick_doubted moderation_in_doubt
 *   driver/moderation/rx_moderated.c: moderation_should_reap moderation_in_doubt
 *   driver/moderation/unmoderated.c: moderation_should_reap moderation_in_doubt
 */
#include "interrupts.pml"

byte ring_slots;

/* ---- Moderation */

#ifdef SPLIT_DRIVER
#define WATCHING true
#define MUST_REAP interrupted
#define IN_DOUBT true
#define moderation_frame_given() skip
#define moderation_batch_given() skip
#define moderation_kick_doubted() skip
#define moderation_frames_reaped() skip
#else
/* The frames on the ring, and how many there are up to the last that is awaited or doubted. */
byte ring_frames, ring_awaited, doubted;
#define WATCHING (ring_awaited || doubted)
#define MUST_REAP WATCHING /* WORTH_A_LOOK may be any number */
#define IN_DOUBT doubted

inline moderation_frame_given() {
    ring_frames++;
#ifndef NO_MARK_ON_FULL_RING
    wanted = wanted || ring_frames == TX_WINDOW;
#endif
    ring_awaited = (wanted -> ring_frames : ring_awaited)
}

/* The driver awaits a batch that is part of a stream. Here it may await any. */
inline moderation_batch_given() {
    if :: ring_awaited = ring_frames :: skip fi;
#ifndef LATE_UNMASK
    nic_interrupts(TX_EVENT, WATCHING)
#endif
}

inline moderation_kick_doubted() {
    doubted = ring_frames;
    nic_interrupts(TX_EVENT, true)
}

#define count_down(frames) frames = (frames < reaped -> 0 : frames - reaped)

inline moderation_frames_reaped() {
    count_down(ring_frames); count_down(ring_awaited); count_down(doubted);
    nic_interrupts(TX_EVENT, WATCHING)
}
#endif

/* ---- The NIC */

#ifdef DOORBELL
#include "doorbell.pml"
#define LOSES_DOORBELLS true
#else
/* A NIC that hears every doorbell. A late kick is then the same as a slow wire, so it needs no
 * state of its own. A frame counts as sent once all before it are. */
#define LOSES_DOORBELLS false
byte unsent, sent;
#define nic_tx_take_all() reaped = sent; sent = 0
#define NIC_ACTS d_step { unsent; unsent--; sent++; unreported = TX_EVENT }
#define NIC_IS_SENDING unsent
#endif

/* ---- Sending and reaping */

byte free_slots;
bool has_room = true;

#ifdef SPLIT_DRIVER
/* At worst each entry of SLOTS is for one slot. A taken one keeps its place until released. */
byte unreleased;
inline tx_side_add_slots(slots) {
    unpublished[SLOTS] = unpublished[SLOTS] + slots;
    check(has_room, queued[SLOTS] + unpublished[SLOTS] + unreleased <= ring_slots)
}
#else
#define tx_side_add_slots(slots) free_slots = free_slots + slots
#endif

inline transmit_step() {
    atomic {
        awaited[FRAMES] = false;
        do
        :: count == batch -> more = true; break
        :: count < batch && !queue_poll(FRAMES) -> queue_await(FRAMES); break
        :: count < batch && queue_poll(FRAMES) && !free_slots -> lacks_slots = true; break
        :: count < batch && queue_poll(FRAMES) && free_slots ->
            queue_take(FRAMES);
            if
            :: peer_take_frame(wanted); moderation_frame_given();
               wanted = false; free_slots--; count++
#ifdef REJECTED
            :: queue_put(REJECTED); reject(FRAMES); break
#endif
            fi
        od;
        if :: count -> moderation_batch_given() :: else fi;
#ifndef DOORBELL
        unsent = unsent + count; count = 0
#endif
    };
#ifdef DOORBELL
    if :: count -> nic_tx_kick() :: else fi
#endif
}

inline reap() {
#ifdef DOORBELL
    nic_tx_sent();
#endif
    atomic {
        nic_tx_take_all();
        unpublished[DONE] = unpublished[DONE] + reaped;
        tx_side_add_slots(reaped);
        if :: reaped -> moderation_frames_reaped() :: else fi;
#ifndef NO_STEP_AFTER_REAP
        more = more || (reaped && lacks_slots);
#endif
        may_have_stopped = LOSES_DOORBELLS && reaped;
        reaped = 0
    };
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

#ifdef NO_STEP_AFTER_CATCHING_UP
#define SENDS_LATER false
#else
#define SENDS_LATER true
#endif

proctype driver() {
    byte count, reaped, most;
    bool more, wanted, lacks_slots, interrupted, may_have_stopped;
    do
    :: if
       :: tx_side_step()
#if defined(MUX) && !defined(SMALL) && !defined(SPLIT_DRIVER)
       :: d_step { awaited[FRAMES] = false; more = SENDS_LATER }; /* is_catching_up */
progress_receiving:
          skip
#endif
       fi;
       if
       :: reap()
       :: !MUST_REAP
       fi;
       atomic {
#ifdef LATE_UNMASK
           nic_interrupts(TX_EVENT, WATCHING);
#endif
           publish(DONE); publish(SLOTS);
           asleep[DRIVER] = !more;
           more = false; lacks_slots = false; interrupted = false; may_have_stopped = false
       };
       sleep(DRIVER, DRIVER_SIGNALLED || IRQ_RAISED, notified(DRIVER_SIGNALLED, INTERRUPTED))
    od
}

#ifdef SPLIT_DRIVER
inline take_free_slots() {
#ifdef LATE_RELEASE
    unreleased = queued[SLOTS];
#endif
    free_slots = free_slots + queued[SLOTS]; queued[SLOTS] = 0; awaited[SLOTS] = false
}

proctype driver_tx() {
    byte count;
    bool more, wanted, lacks_slots;
    do
    :: sleep(DRIVER_TX, SENDER_SIGNALLED, take_free_slots());
       transmit_step();
       atomic {
#ifndef NO_WAIT_FOR_SLOTS
           awaited[SLOTS] = lacks_slots;
#endif
           lacks_slots = false; unreleased = 0;
#ifdef REJECTED
           publish(REJECTED);
#endif
           asleep[DRIVER_TX] = !more; more = false
       }
    od
}
#endif

inline driver_open() {
    tx_side_add_slots(ring_slots);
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
