/* The Rx path without a mux, for SPIN: the NIC, the driver and one client.
 *
 * No quota holds the client back, so it may take the whole pool. It may keep rx_queue buffers for
 * ever, and returns any others in the end. Whenever all is still, it must have been given every
 * frame, and the NIC must have a buffer for the next. Traffic has no end. A monolith takes the
 * same steps, in one of these orders. See docs/design/model_checking.md.
 *
 * Stands for:
 *   driver/peer/direct.c: peer_take_buffer
 *   monolith/monolith.c: step
 */
#define RX_QUEUE 2
#ifdef POOL_WITHOUT_RING
#define POOL RX_QUEUE
#else
#define POOL (RING + RX_QUEUE)
#endif

#define FRAMES 0 /* from the driver to the client, and those that it holds */
#define FREE 1   /* and back */
#define QUEUES 2
#define DRIVER 0
#define COMPONENTS 1
#include "../lib/serve.pml"
#include "receive.pml"

/* The NIC and the client. */
init {
    bool all_routed, can_receive;
    atomic { any_nic(); any_batch(); driver_open(POOL) }
    do
    :: NIC_ACTS
    :: d_step { queue_poll(FRAMES); queue_take(FRAMES); queued[FREE]++ }
    :: d_step {
           DRIVER_IS_STILL && queued[FRAMES] <= RX_QUEUE && (filled || !empty_buffers);
           check(all_routed, !filled); check(can_receive, empty_buffers > 0)
       }
    od
}
