/* The ENET's Tx ring, and the workaround for a lost doorbell, for transmit.pml.
 *
 * While it sends a frame, the device may see that the next descriptor is not its own. It is then
 * deaf to TDAR until some time after it has stopped. sim/devices/enet.c does the same.
 *
 * Stands for:
 *   driver/enet.c: prepare kick nic_tx_give nic_tx_kick nic_tx_take nic_tx_resume
 *   driver/enet.c: is_unsent stopped_before ring_until_heard
 */
#define UNUSED 0
#define OWNED 1
#define SENT 2
byte control[MAX_RING];
#define ring_slot(index) ((index) % ring_slots)
#define is_unsent(index) (control[ring_slot(index)] == OWNED)
#define unsent (is_unsent(0) || is_unsent(1) || is_unsent(2))

/* ---- The device */

byte at;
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
           control[at] = SENT; at = ring_slot(at + 1); unreported = TX_EVENT; \
           stopping = STAYS_ACTIVE;                                           \
           tdar = stopping || (!deaf && is_unsent(at))                        \
       }                                                                      \
    :: d_step { stopping; stopping = false; tdar = false }                    \
    :: d_step { deaf && !tdar; deaf = false } fi

/* ---- enet.c */

byte first, prepared, tx_taken;
bool tx_unsent;

#define nic_tx_give() prepared++

inline ring_until_heard(slot) {
    do
    :: tdar -> break
    :: !tdar -> if :: is_unsent(slot) -> ring_doorbell() :: else -> break fi
    od
}

/* A whole driver knows when the ring was empty, and a split one when its batch fills the ring. */
#ifdef SPLIT_DRIVER
#define RING_WAS_EMPTY (prepared == ring_slots)
#else
#define RING_WAS_EMPTY (first == tx_taken)
#endif

/* The order in which a batch's descriptors become the device's. */
#ifdef FIRST_OWNED_FIRST
#define NEXT_OWNED (first + count)
#else
#define NEXT_OWNED (first + (count + 1) % prepared)
#endif

inline nic_tx_kick() {
    if
    :: prepared ->
        do
        :: d_step { count < prepared; control[ring_slot(NEXT_OWNED)] = OWNED; count++ }
        :: count == prepared -> break
        od;
        atomic { count = 0; ring_doorbell() };
        if
        :: !RING_WAS_EMPTY && is_unsent(first + ring_slots - 1) ->
#ifndef NO_DOUBT
            doubts = true
#endif
        :: else ->
#ifndef NO_READ_BACK
            ring_until_heard(first + prepared - 1)
#endif
        fi;
        atomic { first = ring_slot(first + prepared); prepared = 0 }
    :: else
    fi
}

#define NIC_HAS_SENT (control[tx_taken] == SENT)
#define nic_tx_take_none() tx_unsent = is_unsent(tx_taken)

inline nic_tx_take() {
#ifndef KEEP_SENT_MARK
    control[tx_taken] = UNUSED;
#endif
    tx_taken = ring_slot(tx_taken + 1)
}

inline nic_tx_resume() {
    if
#ifndef NO_RESUME
    :: tx_unsent -> ring_until_heard(tx_taken)
#endif
    :: else
    fi
}
