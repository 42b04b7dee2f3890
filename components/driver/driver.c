/* The Ethernet driver: moves descriptors between the NIC's rings and the muxes' queues. It never
 * sees a frame's bytes. When split, this is the interrupt side and driver_tx.c transmits. */
#include "driver/driver.h"

#include "driver/moderation.h"
#include "driver/nic.h"
#include "driver/peer.h"
#include "driver/tx_side.h"
#include "lib/console.h"
#include "lib/link.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "lib/text.h"
#include "lib/wake.h"

static const struct driver_config *config;
static struct sender rx;
static struct producer tx_done;
static struct producer tx_slots;
static uint32_t rx_ring_room;
static uint32_t least_refill;
static bool interrupted; /* or the Rx ring may hold a frame that will not interrupt */

static bool receive(void) {
    unsigned taken = 0;
    struct buffer frame;
    for (; taken < serving.batch; taken++) {
        enum rx_result result = nic_rx_take(&frame);
        if (result == RX_NONE) {
            break;
        }
        if (result == RX_FRAME) {
            frame.offset = peer_offset(&rx.pool, frame.offset);
            queue_put(&rx.active, frame);
            rx_ring_room++;
        } else {
            count_drop(DROP_RX_ERROR);
            nic_rx_give(frame.offset);
            nic_rx_kick();
        }
    }
    if (taken) {
        dma_read_barrier();
    }
    return taken == serving.batch;
}

static void refill(void) {
    uint32_t room = rx_ring_room;
    if (room < least_refill) {
        return;
    }
    while (rx_ring_room && queue_await(&rx.free)) {
        uint32_t address;
        if (peer_take_buffer(&rx, &address)) {
            nic_rx_give(address);
            rx_ring_room--;
        }
    }
    if (rx_ring_room != room) {
        nic_rx_kick();
    }
}

static void reap(void) {
    struct ring_slot slot;
    uint32_t address;
    bool may_have_stopped = interrupted;
    while (nic_tx_take(&slot.index, &address)) {
        may_have_stopped = true;
        queue_put(&tx_done, (struct buffer){.offset = peer_offset(&config->tx.pool, address)});
        ring_slot_put(&tx_slots, slot);
        moderation_frame_reaped(slot);
    }
    if (may_have_stopped && moderation_in_doubt()) {
        nic_tx_resume();
    }
}

bool driver_step(void) {
    /* The rings are uncached and dear to read, so we look only with a reason. */
    bool looking = interrupted || !(moderation_state() & RX_ONLY) || wake_polls();
    bool more_to_send = tx_side_step();
    if (moderation_should_reap(looking)) {
        reap();
    }
    interrupted = looking && receive();
    refill();
    if (moderation_step_ended(rx.free.awaited)) {
        interrupted = true;
    }
    return interrupted || more_to_send;
}

static uint32_t checked_ring(uint64_t slots) {
    require(is_power_of_two(slots) && slots <= MAX_RING_SLOTS);
    return slots;
}

/* Now that the NIC is reset, and reads them no more, the frames that the old driver had taken go
 * back. It returned them in order, so they are those that follow the last one returned. */
static void take_over(void) {
    struct queue *frames = (struct queue *)config->tx.active.address;
    for (uint32_t i = tx_done.tail, taken = atomic_load(&frames->head); i != taken; i++) {
        uint32_t address = queue_entry(frames, config->tx.active.slots, i).offset;
        queue_put(&tx_done, (struct buffer){.offset = address});
    }
    producer_empty(&tx_slots);
    acknowledge_later(config->irq_channel); /* it may have died with one unacknowledged */
}

/* A supervisor, if there is one, starts us again, and so resets the NIC. */
static void give_up(const char *why) {
    console_print(&config->console, why);
    __builtin_trap();
}

static void announce(void) {
    struct text line = {(char[64]){0}, 64, 0};
    text_add_number(&line, "coresweep: NIC up, image ", config->image_number);
    text_add(&line, "\r\n");
    console_print(&config->console, line.bytes);
}

void driver_open(const struct driver_config *settings) {
    config = settings;
    require(config->nic.tx_slots <= config->tx_slots.slots);
    nic_attach(&config->nic);
    struct ring_sizes rings = nic_start((struct ring_sizes){checked_ring(config->nic.rx_slots),
                                                            checked_ring(config->nic.tx_slots)});
    if (rings.rx == 0 || rings.tx == 0) {
        give_up("coresweep: no usable NIC\r\n");
    }
    sender_open(&rx, &config->rx);
    producer_open(&tx_done, &config->tx.free);
    producer_open(&tx_slots, &config->tx_slots);
    if (was_restarted()) {
        take_over();
    }
    tx_side_open(config, &tx_done);
    uint32_t tx_window = peer_open(&tx_done, &config->tx.pool, rings.tx);
    moderation_open(tx_window, &config->nic.tx_coalescing);
    least_refill = moderation_least_refill(rings.rx);
    rx_ring_room = rings.rx;
    for (uint32_t slot = 0; slot < rings.tx; slot++) {
        ring_slot_put(&tx_slots, (struct ring_slot){slot});
    }
    if (!was_restarted()) {
        announce();
    }
}

void driver_notified(microkit_channel channel) {
    if (channel == config->irq_channel) {
        /* Before looking at the rings: a frame that completes after the look interrupts anew. */
        if (!nic_clear_irq()) {
            give_up(BUS_ERROR_LINE);
        }
        acknowledge_later(channel);
        interrupted = true;
    }
}
