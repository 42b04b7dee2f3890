#include "driver/transmit.h"

#include "driver/moderation.h"
#include "driver/nic.h"
#include "driver/peer.h"
#include "lib/signalling.h"

static struct consumer frames;
static struct consumer free_slots;
static struct pool_config pool;
static struct producer *rejected;

void transmit_open(const struct link_config *link, const struct queue_config *slot_queue,
                   struct producer *returns) {
    pool = link->pool;
    rejected = returns;
    consumer_open(&frames, &link->active);
    consumer_open(&free_slots, slot_queue);
}

bool transmit_step(void) {
    struct tx_frame batch[MAX_BATCH];
    struct ring_slot slots[MAX_BATCH];
    unsigned count = 0;
    for (; count < serving.batch && queue_await(&frames) && queue_await(&free_slots); count++) {
        if (!peer_take_frame(&frames, &pool, rejected, &batch[count])) {
            break;
        }
        slots[count] = ring_slot_take(&free_slots);
    }
    if (count == 0) {
        return false;
    }
    /* Before the NIC has the frames. When split, the interrupt side can return a slot, and the mux
     * send another frame, before we run again, and both must find room in these queues. */
    queue_release(&frames);
    queue_release(&free_slots);
    for (unsigned i = 0; i < count; i++) {
        moderation_frame_given(slots[i], batch[i].awaited, count);
        nic_tx_give(slots[i].index, (struct buffer){batch[i].dma_address, batch[i].length});
    }
    if (!nic_tx_kick()) {
        moderation_kick_doubted();
    }
    return count == serving.batch;
}
