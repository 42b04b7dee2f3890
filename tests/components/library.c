/* The queue, signalling, cache and clock helpers, on one core. */
#include "check.h"
#include "cpu.h"
#include "kernel.h"
#include "lib/clock.h"
#include "lib/link.h"
#include "lib/signalling.h"
#include "peer.h"

static struct queue_config queues[3];
static struct producer outputs[3];
static struct consumer input;
static bool (*handlers[MICROKIT_MAX_CHANNELS])(void);

void notified(microkit_channel channel) {
    if (channel == IRQ_CHANNEL) {
        acknowledge_later(channel);
    }
    serve(handlers[channel]);
}

static bool idle(void) { return false; }
static bool put_on(int output) { return !queue_put(&outputs[output], (struct buffer){0}); }
static bool put_on_first(void) { return put_on(0); }
static bool put_on_second(void) { return put_on(1); }
static bool put_on_all(void) { return put_on(0) || put_on(1) || put_on(2); }

static void open_to_sleeper(int output, uint32_t channel) {
    queues[output] = new_queue(8, channel);
    shared(&queues[output])->wake_at = shared(&queues[output])->head;
    producer_open(&outputs[output], &queues[output]);
}

static void wake(microkit_channel channel, bool (*step)(void)) {
    handlers[channel] = step;
    kernel.pending |= 1ULL << channel;
}

TEST(a_queue_stays_exact_over_the_wrap_and_200000_entries) {
    struct queue_config config = new_queue(8, NO_CHANNEL);
    producer_open(&outputs[0], &config);
    consumer_open(&input, &config);
    uint32_t put = 0;
    uint32_t taken = 0;
    uint64_t refused = 0;
    while (taken < 200000) {
        for (uint32_t n = put ? random_below(12) : 12; n > 0; n--) {
            bool room = put - taken < 8;
            CHECK_EQUAL(queue_put(&outputs[0], (struct buffer){put, ~put}), room);
            put += room;
            refused += !room;
        }
        serve(idle);
        CHECK_EQUAL(peer_count(&config), put - taken);
        for (uint32_t n = random_below(12); n > 0 && taken != put; n--, taken++) {
            CHECK(queue_poll(&input));
            struct buffer entry = queue_take(&input);
            CHECK(entry.offset == taken && entry.length == ~taken);
        }
        CHECK_EQUAL(queue_poll(&input), taken != put);
        serve(idle);
    }
    CHECK_EQUAL(drop_counts[DROP_QUEUE_FULL], refused);
}

static void open_input(void) { consumer_open(&input, &queues[0]); }

TEST(a_slot_count_that_is_no_power_of_two_is_refused) {
    for (uint32_t slots = 0; slots < 10; slots++) {
        queues[0] = new_queue(slots, 0);
        CHECK_EQUAL(traps(open_input), __builtin_popcount(slots) != 1);
    }
}

static void stock_oversized_pool(void) {
    static struct receiver end;
    struct link_config link = new_link(8, 0, 0);
    link.pool.buffers = 9;
    receiver_open(&end, &link);
    receiver_stock(&end, 0);
}

TEST(a_pool_larger_than_its_free_queue_is_refused) { CHECK(traps(stock_oversized_pool)); }

TEST(an_impossible_tail_reads_as_empty) {
    queues[0] = new_queue(8, 0);
    open_input();
    shared(&queues[0])->tail += 9;
    CHECK(!queue_poll(&input));
    shared(&queues[0])->tail -= 10;
    CHECK(!queue_poll(&input));
    shared(&queues[0])->tail += 9;
    CHECK(queue_poll(&input));
}

TEST(a_sleeper_is_signalled_once_until_it_asks_again) {
    open_to_sleeper(0, 1);
    for (int i = 0; i < 5; i++) {
        wake(0, put_on_first);
        kernel_run();
        CHECK_EQUAL(kernel.signals[1], 1);
    }
    shared(&queues[0])->wake_at = shared(&queues[0])->tail;
    wake(0, put_on_first);
    kernel_run();
    CHECK_EQUAL(kernel.signals[1], 2);
}

TEST_EACH_MODE(a_consumer_that_did_not_ask_is_signalled_only_under_always) {
    serving_open(&(struct serving_config){0});
    queues[0] = new_queue(8, 1);
    producer_open(&outputs[0], &queues[0]);
    wake(0, put_on_first);
    wake(2, idle);
    kernel_run();
    CHECK_EQUAL(kernel.signals[1], signalling == SIGNAL_ALWAYS);
}

static void open_oversized_batch(void) {
    serving_open(&(struct serving_config){.batch = MAX_BATCH + 1});
}

TEST(a_batch_larger_than_the_steps_arrays_is_refused) { CHECK(traps(open_oversized_batch)); }

TEST(an_irq_ack_and_notifications_in_one_handler_all_happen) {
    const uint32_t channels[] = {0, IRQ_CHANNEL + 1, MICROKIT_MAX_CHANNELS - 1};
    for (int i = 0; i < 3; i++) {
        open_to_sleeper(i, channels[i]);
    }
    wake(IRQ_CHANNEL, put_on_all);
    kernel_run();
    CHECK_EQUAL(kernel.irq_acks, 1);
    for (int i = 0; i < 3; i++) {
        CHECK_EQUAL(kernel.signals[channels[i]], 1);
    }
}

TEST(merged_notifications_lose_no_deferred_signal) {
    open_to_sleeper(0, 20);
    open_to_sleeper(1, 21);
    wake(0, put_on_first);
    wake(IRQ_CHANNEL, idle);
    wake(IRQ_CHANNEL + 1, put_on_second);
    kernel_run();
    CHECK_EQUAL(kernel.irq_acks, 1);
    CHECK_EQUAL(kernel.signals[20], 1);
    CHECK_EQUAL(kernel.signals[21], 1);
}

TEST(cache_maintenance_covers_exactly_the_lines_of_its_range) {
    const struct {
        uintptr_t start, end, lines;
    } ranges[] = {{0, 64, 1}, {0, 65, 2}, {63, 65, 2}, {64, 1578, 24}, {0, 192, 3}, {1, 193, 4}};
    static alignas(CACHE_LINE) uint8_t memory[BUFFER_SIZE];
    for (int i = 0; i < 6; i++) {
        uintptr_t last_line = (uintptr_t)memory + (ranges[i].end - 1) / 64 * 64;
        cpu.cleaned.lines = cpu.invalidated.lines = 0;
        cache_clean(memory + ranges[i].start, ranges[i].end - ranges[i].start);
        CHECK(cpu.cleaned.lines == ranges[i].lines && cpu.cleaned.last_line == last_line);
        cache_invalidate(memory + ranges[i].start, ranges[i].end - ranges[i].start);
        CHECK(cpu.invalidated.lines == ranges[i].lines && cpu.invalidated.last_line == last_line);
    }
    CHECK_EQUAL(cpu.cache_barriers, 0); /* the caller's, once a batch */
}

TEST(the_clock_does_not_overflow) {
    cpu.hz = 62500000;
    cpu.ticks = 62500000000;
    CHECK_EQUAL(clock_ns(), 1000 * NS_PER_S);
    for (int i = 0; i < 1000; i++) {
        cpu.hz = 1000000 + random_below(1000000000);
        cpu.ticks = cpu.hz * random_below(100 * 365 * 86400U) + random_below(cpu.hz);
        CHECK_EQUAL(clock_ns(), (unsigned __int128)cpu.ticks * NS_PER_S / cpu.hz);
    }
}

TEST(a_drop_count_passes_32_bits) {
    drop_counts[DROP_RX_ERROR] = 4999999999;
    count_drop(DROP_RX_ERROR);
    CHECK_EQUAL(all_drops(), 5000000000);
}
