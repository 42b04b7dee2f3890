/* A consumer about to sleep writes wake_at and then reads tail. A producer writes tail and then
 * reads wake_at. With a full fence between each write and read, one of the two sees the other. */
#include "lib/signalling.h"

#include "lib/require.h"
#include "lib/wake.h"

struct serving_config serving = {.batch = USUAL_BATCH};

/* Sets of channels, a bit each. */
static uint64_t owed;
static uint64_t irq_channels;
static uint64_t deferred;

void serving_open(const struct serving_config *config) {
    serving = *config;
    serving.batch = config->batch ? config->batch : USUAL_BATCH;
    require(serving.batch <= MAX_BATCH);
    wake_open(config);
}

void acknowledge_later(microkit_channel irq) {
    irq_channels |= 1ULL << irq;
    owed |= 1ULL << irq;
}

/* Heads go first: whoever gets a buffer back must also see the slot that it left.
 * False if the step queued nothing. */
static bool publish(bool asking) {
    bool queued = false;
    for (struct consumer *end = consumers; end; end = end->next) {
        queue_release(end);
        if (end->awaited && asking) {
            atomic_store_explicit(&end->queue->wake_at, end->head, memory_order_relaxed);
        }
    }
    for (struct producer *end = producers; end; end = end->next) {
        if (end->tail != end->published_tail) {
            store_release(&end->queue->tail, end->tail);
            queued = true;
        }
    }
    return queued;
}

static void find_sleepers(void) {
    for (struct producer *end = producers; end; end = end->next) {
        uint32_t fresh = end->tail - end->published_tail;
        if (fresh == 0) {
            continue;
        }
        uint32_t wake_at = atomic_load_explicit(&end->queue->wake_at, memory_order_relaxed);
        if (signalling_signals(wake_at - end->published_tail < fresh)) {
            owed |= 1ULL << end->channel;
        }
        end->published_tail = end->tail;
    }
    owed &= ~(1ULL << NO_CHANNEL);
}

static bool look_again(void) {
    bool arrived = false;
    for (struct consumer *end = consumers; end; end = end->next) {
        if (end->awaited) {
            end->awaited = false;
            arrived |= queue_poll(end);
        }
    }
    return arrived;
}

static void send_one(microkit_channel channel) {
    owed &= ~(1ULL << channel);
    if (irq_channels >> channel & 1) {
        microkit_irq_ack(channel);
    } else {
        microkit_notify(channel);
    }
}

static inline void send_now(uint64_t channels) {
    for (; channels; channels &= channels - 1) {
        send_one(__builtin_ctzll(channels));
    }
}

/* Microkit folds one signal, and no more, into the system call that waits. A notification
 * gains more there than an acknowledgement: the kernel can switch straight to whom it wakes. */
static void send_before_sleep(void) {
    uint64_t candidates = owed & ~irq_channels ? owed & ~irq_channels : owed;
    deferred = candidates & -candidates;
    send_now(owed & ~deferred);
    owed = 0;
    if (deferred & irq_channels) {
        microkit_deferred_irq_ack(__builtin_ctzll(deferred));
    } else if (deferred) {
        microkit_deferred_notify(__builtin_ctzll(deferred));
    }
}

/* `volatile` keeps the step from being inlined, so that a profile tells it from the protocol. */
void serve(bool (*volatile step)(void)) {
    /* Merged notifications bring us here again before Microkit has sent the deferred signal. */
    if (microkit_have_signal) {
        microkit_have_signal = 0;
        owed |= deferred;
    }
    for (bool polling = wake_polls();;) {
        bool more = step();
        bool stays_awake = more || polling;
        bool queued = publish(!stays_awake);
        full_fence();
        find_sleepers();
        if (!look_again() && !stays_awake) {
            break;
        }
        send_now(owed & ~irq_channels);
        polling = wake_keeps_polling(queued);
    }
    send_before_sleep();
}
