#include "driver/transmit.h"

#include "driver/completions.h"
#include "driver/nic.h"
#include "lib/signalling.h"

static struct consumer frames;
static struct consumer free_slots;
static uint32_t dma_base;

void transmit_open(const struct queue_config *frame_queue, const struct queue_config *slot_queue,
                   uint32_t base) {
    dma_base = base;
    consumer_open(&frames, frame_queue);
    consumer_open(&free_slots, slot_queue);
}

bool transmit_step(void) {
    struct buffer batch[MAX_BATCH];
    uint32_t slots[MAX_BATCH];
    unsigned count = 0;
    for (; count < serving.batch && queue_await(&frames) && queue_await(&free_slots); count++) {
        batch[count] = queue_take(&frames);
        slots[count] = queue_take(&free_slots).offset;
    }
    if (count == 0) {
        return false;
    }
    /* Before the NIC has the frames. When split, the interrupt side can return a slot, and the mux
     * send another frame, before we run again, and both must find room in these queues. */
    queue_release(&frames);
    queue_release(&free_slots);
    for (unsigned i = 0; i < count; i++) {
        completion_expected(slots[i], batch[i].length & AWAITED_BACK, count);
        batch[i].length &= ~AWAITED_BACK;
        batch[i].offset += dma_base;
        nic_tx_give(slots[i], batch[i]);
    }
    if (!nic_tx_kick()) {
        completions_doubt();
    }
    return count == serving.batch;
}
