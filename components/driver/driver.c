/* The Ethernet driver: moves descriptors between the NIC's rings and the muxes' queues. It never
 * sees a frame's bytes. When split, this is the interrupt side and driver_tx.c transmits. */
#include "driver/driver.h"

#include "driver/completions.h"
#include "driver/nic.h"
#include "driver/ring_slot.h"
#include "driver/transmit.h"
#include "lib/console.h"
#include "lib/link.h"
#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/require.h"
#include "lib/signalling.h"
#include "lib/text.h"

static const struct driver_config *config;
static struct sender rx;
static struct producer tx_done;
static struct producer tx_slots;
static struct consumer tx_rejected;
static uint32_t rx_ring_room;
static uint32_t least_refill = 1;
static bool interrupted;
static bool resting; /* from Rx interrupts */

static bool receive(void) {
    unsigned taken = 0;
    struct buffer frame;
    for (; taken < serving.batch; taken++) {
        enum rx_result result = nic_rx_take(&frame);
        if (result == RX_NONE) {
            break;
        }
        if (result == RX_FRAME) {
            frame.offset -= config->rx_base;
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
        uint32_t offset = queue_take(&rx.free).offset;
        if (config->rx_base && !pool_has(&rx.pool, offset)) { /* no mux has checked it */
            count_drop(DROP_BAD_DESCRIPTOR);
            continue;
        }
        nic_rx_give(config->rx_base + offset);
        rx_ring_room--;
    }
    if (rx_ring_room != room) {
        nic_rx_kick();
    }
}

/* An interrupt for each frame spends our budget, so do without while something else is sure to
 * wake us: a Tx interrupt, or the Rx mux. If we lack buffers it has a backlog, and will signal
 * before it is through, since the pool is the ring and its ports' quotas. */
static void choose_rx_interrupts(void) {
    bool may_rest = rx.free.awaited || completions_keep_time();
    if (serving.signalling == SIGNAL_LAZY && resting != may_rest) {
        resting = may_rest;
        nic_rx_interrupts(!resting);
        interrupted |= !resting; /* for a frame that came just before */
    }
}

static void reap(void) {
    uint32_t slot;
    uint32_t address;
    bool may_have_stopped = interrupted;
    while (nic_tx_take(&slot, &address)) {
        may_have_stopped = true;
        queue_put(&tx_done, (struct buffer){.offset = address - config->tx_base});
        ring_slot_put(&tx_slots, (struct ring_slot){slot});
        completion_reaped(slot);
    }
    if (may_have_stopped && completions_in_doubt()) {
        nic_tx_resume();
    }
}

/* A queue has one producer, so what the transmit side refuses goes back to its owner through us. */
static bool return_rejected(void) {
    unsigned returned = 0;
    for (; tx_rejected.queue && returned < serving.batch && queue_await(&tx_rejected); returned++) {
        queue_put(&tx_done, queue_take(&tx_rejected));
    }
    return returned == serving.batch;
}

bool driver_step(void) {
    /* The rings are uncached and dear to read, so we look only with a reason. */
    bool looking = interrupted || resting || serving.wake != WAKE_NOTIFY;
    bool more_to_send = config->split ? return_rejected() : transmit_step();
    if (completions_are_due(looking)) {
        reap();
    }
    interrupted = looking && receive();
    refill();
    choose_rx_interrupts();
    return interrupted || more_to_send;
}

static uint32_t checked_ring(uint64_t slots) {
    require(is_power_of_two(slots) && slots <= MAX_RING_SLOTS);
    return slots;
}

/* A client that owns our queues marks no frame as awaited, so its last buffer counts as that. */
static uint32_t stock_direct_client(uint32_t ring_slots) {
    stock(&tx_done, &config->tx.pool, 0);
    return config->tx.pool.buffers < ring_slots ? config->tx.pool.buffers : ring_slots;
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
    if (!config->split) {
        transmit_open(&config->tx, &config->tx_slots, config->tx_base, &tx_done);
    } else if (config->tx_base) {
        consumer_open(&tx_rejected, &config->tx_rejected);
    }
    uint32_t most_on_ring = config->tx_base ? stock_direct_client(rings.tx) : rings.tx;
    if (serving.signalling == SIGNAL_LAZY) {
        least_refill = (rings.rx + 15) / 16; /* one doorbell for many, and most of the ring ready */
        if (!config->split) {
            completions_defer(most_on_ring, &config->nic.tx_coalescing);
        }
    }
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
