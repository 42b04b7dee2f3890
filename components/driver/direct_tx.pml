/* The Tx path without a mux, for SPIN: one client, the driver and the NIC.
 *
 * The client marks no frame as awaited, and may send frames of a bad length. Whenever all is still,
 * every frame must have left and the client must have a buffer to send in. Traffic has no end.
 * A monolith takes the same steps, in one of these orders. See docs/design/model_checking.md.
 *
 * Stands for:
 *   driver/peer/direct.c: peer_open peer_take_frame
 *   monolith/monolith.c: step
 */
#define MAX_RING 3
#define MAX_BUFFERS 3

#define FRAMES 0 /* from the client to the driver */
#define DONE 1   /* and back */
#define SLOTS 2  /* between the halves of a split driver */
#define QUEUES 4
#define DRIVER 0
#define DRIVER_TX 1
#define COMPONENTS 2
#include "../lib/serve.pml"

/* The search for a lost doorbell has only good frames. */
#if !defined(DOORBELL) && defined(SPLIT_DRIVER)
#define REJECTED 3 /* from driver_tx to the interrupt side */
#elif !defined(DOORBELL)
#define REJECTED DONE
#endif

byte buffers;
#define peer_take_frame(wanted) wanted = false
#ifdef WINDOW_IS_RING
#define TX_WINDOW ring_slots
#else
#define TX_WINDOW (buffers < ring_slots -> buffers : ring_slots)
#endif
#include "transmit.pml"

/* The client and the NIC. */
init {
    bool all_sent, all_can_send;
    atomic {
        any_nic();
        any_batch();
        select(buffers : 1 .. MAX_BUFFERS);
#ifdef SMALL
        select(ring_slots : 1 .. 2);
#else
        select(ring_slots : 1 .. MAX_RING);
#endif
        queued[DONE] = buffers;
        driver_open()
    }
    do
    :: d_step { queue_poll(DONE); queue_take(DONE); queued[FRAMES]++ };
progress_traffic:
       skip
    :: NIC_ACTS
    :: nic_reports(TX_EVENT)
    :: d_step {
           DRIVER_IS_STILL && !(DRIVER_SENT_ALL && queued[DONE]);
           check(all_sent, DRIVER_SENT_ALL); check(all_can_send, queued[DONE] > 0)
       }
    od
}
