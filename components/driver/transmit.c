#include "driver/transmit.h"

#include "driver/moderation.h"
#include "driver/nic.h"
#include "driver/peer.h"
#include "lib/signalling.h"

static struct consumer frames;
static uint32_t free_slots;
static struct pool_config pool;
static struct producer *rejected;

void transmit_open(const struct link_config *link, struct producer *returns) {
    pool = link->pool;
    rejected = returns;
    consumer_open(&frames, &link->active);
}

void transmit_add_slots(uint32_t count) { free_slots += count; }

bool transmit_lacks_slots(void) { return queue_seen(&frames) != 0; }

bool transmit_step(void) {
    unsigned count = 0;
    struct tx_frame frame;
    for (; count < serving.batch && queue_await(&frames) && count < free_slots &&
           peer_take_frame(&frames, &pool, rejected, &frame);
         count++) {
        moderation_frame_given(frame.awaited);
        nic_tx_give((struct buffer){frame.dma_address, frame.length});
    }
    if (count == 0) {
        return false;
    }
    free_slots -= count;
    moderation_batch_given(count);
    /* Before the NIC has the frames. When split, the interrupt side can return a buffer, and the
     * mux send another frame, before we run again, and that must find room in the queue. */
    queue_release(&frames);
    if (!nic_tx_kick()) {
        moderation_kick_doubted();
    }
    return count == serving.batch;
}
