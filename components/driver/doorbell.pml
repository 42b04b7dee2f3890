/* The ENET's Tx ring, and the workaround for a lost doorbell, for transmit.pml.
 *
 * While it sends a frame, the device may see that the next descriptor is not its own. It is then
 * deaf to TDAR until some time after it has stopped. sim/devices/enet.c does the same.
 *
 * Stands for:
 *   driver/enet.c: hand_over hand_over_frame lap_of nic_tx_give nic_tx_kick
 *   driver/enet.c: is_sent nic_tx_sent nic_tx_take
 *   driver/enet.c: nic_tx_resume is_unsent stopped_before ring_until_heard
 */
#define OWNED 1
#define LAP 2
byte control[MAX_RING];
#define frame_number(index) ((index) % (2 * ring_slots))
#define ring_slot(index) ((index) % ring_slots)
#define is_unsent(index) (control[ring_slot(index)] & OWNED)
#define unsent (is_unsent(0) || is_unsent(1) || is_unsent(2))

/* ---- The device */

byte at, sent;
bool tdar, deaf, stopping;

#define ring_doorbell() tdar = (deaf -> tdar : is_unsent(at))
#define HAS_NEXT (ring_slots > 1 && is_unsent(at + 1))
#define NIC_IS_SENDING tdar

/* The driver assumes that TDAR is clear by the time that the last frame shows as sent. */
#ifdef SLOW_TO_STOP
#define STAYS_ACTIVE deaf
#else
#define STAYS_ACTIVE false
#endif

#define NIC_ACTS if                                                           \
    :: d_step { tdar && is_unsent(at) && !HAS_NEXT; deaf = true }             \
    :: d_step {                                                               \
           tdar && is_unsent(at) && !stopping;                                \
           control[at] = control[at] & ~OWNED; sent++;                        \
           at = ring_slot(at + 1); unreported = TX_EVENT;                     \
           stopping = STAYS_ACTIVE;                                           \
           tdar = stopping || (!deaf && is_unsent(at))                        \
       }                                                                      \
    :: d_step { stopping; stopping = false; tdar = false }                    \
    :: d_step { deaf && !tdar; deaf = false } fi

/* ---- enet.c */

byte first, prepared, tx_taken;
bool tx_unsent, were_sent = true;

#if defined(NO_LAPS)
#define lap_of(number) LAP
#elif defined(FIRST_LAP_UNMARKED)
#define lap_of(number) (frame_number(number) < ring_slots -> 0 : LAP)
#else
#define lap_of(number) (frame_number(number) < ring_slots -> LAP : 0)
#endif

inline ring_until_heard(slot) {
    do
    :: tdar -> break
    :: !tdar -> if :: is_unsent(slot) -> ring_doorbell() :: else -> break fi
    od
}

/* A whole driver knows when the ring was empty, and a split one when its batch fills the ring. */
#ifdef SPLIT_DRIVER
#define RING_WAS_EMPTY (count == ring_slots)
#else
#define RING_WAS_EMPTY (first == tx_taken)
#endif

/* The order in which a batch's descriptors become the device's. */
#ifdef FIRST_OWNED_FIRST
#define NEXT_OWNED (first + prepared)
#else
#define NEXT_OWNED (first + (prepared + 1) % count)
#endif

inline nic_tx_kick() {
    do
    :: d_step {
           prepared < count;
           control[ring_slot(NEXT_OWNED)] = OWNED | lap_of(NEXT_OWNED); prepared++
       }
    :: d_step { prepared == count; prepared = 0; ring_doorbell() }; break
    od;
    if
    :: !RING_WAS_EMPTY && is_unsent(first + ring_slots - 1) ->
#ifndef NO_DOUBT
        d_step { moderation_kick_doubted() }
#endif
    :: else ->
#ifndef NO_READ_BACK
        ring_until_heard(first + count - 1)
#endif
    fi;
    atomic { first = frame_number(first + count); count = 0 }
}

/* A whole driver bisects the frames that it gave. The interrupt side reads up to a lap in turn. */
#ifdef SPLIT_DRIVER
#define MOST_SENT ring_slots
#define MIDDLE reaped
#else
#define MOST_SENT frame_number(first + 2 * ring_slots - tx_taken)
#define MIDDLE ((reaped + most) / 2)
#endif

inline nic_tx_sent() {
    d_step { tx_unsent = false; most = MOST_SENT };
    do
    :: d_step {
           reaped < most;
           if
           :: control[ring_slot(tx_taken + MIDDLE)] == lap_of(tx_taken + MIDDLE) ->
               reaped = MIDDLE + 1
           :: else -> tx_unsent = is_unsent(tx_taken + MIDDLE); most = MIDDLE
           fi
       }
    :: reaped == most -> break
    od
}

inline nic_tx_take_all() {
    check(were_sent, reaped <= sent);
    sent = sent - reaped; tx_taken = frame_number(tx_taken + reaped); most = 0
}

inline nic_tx_resume() {
    if
#ifndef NO_RESUME
    :: tx_unsent -> ring_until_heard(tx_taken)
#endif
    :: else
    fi
}
