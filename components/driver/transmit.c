#include "driver/transmit.h"

#include "driver/completions.h"
#include "driver/nic.h"
#include "driver/ring_slot.h"
#include "lib/link.h"
#include "lib/signalling.h"
#include "lib/tx_frame.h"

static struct consumer frames;
static struct consumer free_slots;
static uint32_t dma_base;
static struct pool_config pool;
static struct producer *rejected;

void transmit_open(const struct link_config *link, const struct queue_config *slot_queue,
                   uint32_t base, struct producer *returns) {
    dma_base = base;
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
        struct buffer frame;
        if (!dma_base) {
            batch[count] = tx_frame_take(&frames);
        } else if (take_frame(&frames, &pool, rejected, &frame)) {
            batch[count] = (struct tx_frame){dma_base + frame.offset, frame.length, false};
        } else {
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
        completion_expected(slots[i].index, batch[i].awaited, count);
        nic_tx_give(slots[i].index, (struct buffer){batch[i].dma_address, batch[i].length});
    }
    if (!nic_tx_kick()) {
        completions_doubt();
    }
    return count == serving.batch;
}
