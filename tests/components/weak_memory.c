/* The queue and the signalling protocol between two cores, under weak memory. */
#include "check.h"
#include "lib/queue.h"
#include "lib/signalling.h"
#include "weak/model.h"

/* The receiver runs a second copy of the library, compiled under these names. */
extern struct producer *far_producers;
extern struct consumer *far_consumers;
void far_producer_open(struct producer *end, const struct queue_config *config);
void far_consumer_open(struct consumer *end, const struct queue_config *config);
void far_serving_open(const struct serving_config *config);
void far_serve(bool (*step)(void));

enum { SENDER, RECEIVER, SLOTS = 2, RUNS = 3000 };

static struct producer active_in, free_in;
static struct consumer active_out, free_out;
static uint32_t wanted, sent, received, buffers;
static bool buffers_return;

static struct queue_config fresh_queue(unsigned which, uint32_t consumer) {
    static alignas(CACHE_LINE) uint8_t memory[2][sizeof(struct queue) + CACHE_LINE];
    struct queue *queue = (struct queue *)memory[which];
    queue->head = queue->tail = UINT32_MAX - random_below(4);
    queue->wake_at = queue->head - 1;
    return (struct queue_config){(uintptr_t)queue, SLOTS, consumer};
}

static bool have_buffer(void) {
    if (buffers == 0 && queue_await(&free_out)) {
        queue_take(&free_out);
        buffers++;
    }
    return buffers > 0;
}

/* Steps stop after a random number of entries, as real ones do at the end of a batch. */
static bool send_step(void) {
    while (sent < wanted && have_buffer()) {
        if (!queue_put(&active_in, (struct buffer){sent + 1, ~(sent + 1)})) {
            return true;
        }
        sent++;
        buffers--;
        if (random_below(2)) {
            return true;
        }
    }
    return false;
}

static bool receive_step(void) {
    while (queue_await(&active_out)) {
        struct buffer entry = queue_take(&active_out);
        CHECK_EQUAL(entry.offset, ++received);
        CHECK_EQUAL(entry.length, ~received);
        if (buffers_return) {
            queue_put(&free_in, entry);
        }
        if (random_below(2)) {
            return true;
        }
    }
    return false;
}

static void sender(void) { serve(send_step); }
static void receiver(void) { far_serve(receive_step); }

static void transfer(uint32_t entries, uint32_t first_buffers) {
    for (int run = 0; run < RUNS; run++) {
        struct queue_config active = fresh_queue(0, RECEIVER);
        struct queue_config free = fresh_queue(1, SENDER);
        producers = far_producers = NULL;
        consumers = far_consumers = NULL;
        producer_open(&active_in, &active);
        consumer_open(&free_out, &free);
        far_consumer_open(&active_out, &active);
        far_producer_open(&free_in, &free);
        sent = received = 0;
        wanted = entries;
        buffers = first_buffers;
        buffers_return = first_buffers < entries;
        weak_run(sender, receiver);
        CHECK_EQUAL(received, entries); /* fewer: asleep on a queue that is not empty */
    }
}

TEST(one_entry_racing_a_sleeper_wakes_it) { transfer(1, 1); }

TEST(entries_pass_a_two_slot_queue_once_whole_and_in_order) { transfer(6, 6); }

TEST(a_returned_buffer_always_finds_a_slot) {
    transfer(6, SLOTS);
    CHECK_EQUAL(all_drops(), 0);
}

TEST(nothing_is_lost_between_polling_and_sleeping, adaptive) {
    struct serving_config adaptive = {.poll_ns = 2};
    serving_open(&adaptive);
    far_serving_open(&adaptive);
    transfer(6, SLOTS);
    CHECK_EQUAL(all_drops(), 0);
}
