/* A sender's stack of free buffers. The test plays the far end. */
#include "check.h"
#include "kernel.h"
#include "lib/link.h"
#include "lib/signalling.h"
#include "peer.h"

enum { BUFFERS = 8 };

static struct link_config settings;
static struct sender end;
static struct buffer taken;

static void open_sender(void) {
    settings = new_link(BUFFERS, 0, 0);
    add_spares(&settings);
    sender_open(&end, &settings);
}

static void give(uint32_t number) { peer_put(&settings.free, number * BUFFER_SIZE, 0); }

static uint32_t take(void) {
    sender_collect(&end);
    CHECK(sender_ready(&end) && sender_take(&end, &taken));
    queue_release(&end.free);
    return taken.offset / BUFFER_SIZE;
}

TEST(the_latest_buffer_to_come_back_is_used_first) {
    open_sender();
    peer_stock(&settings, 0);
    CHECK_EQUAL(take(), 7);
    CHECK_EQUAL(take(), 6);
    CHECK_EQUAL(take(), 5);
    give(6);
    give(7);
    const uint32_t order[] = {7, 6, 4, 3, 2, 1, 0};
    for (int i = 0; i < 7; i++) {
        CHECK_EQUAL(take(), order[i]);
    }
    CHECK(!sender_ready(&end) && !sender_take(&end, &taken));
}

static bool take_one(void) {
    (void)sender_take(&end, &taken);
    return false;
}

TEST(a_sender_asks_for_a_signal_only_when_its_stack_is_empty) {
    open_sender();
    give(0);
    serve(take_one);
    give(1);
    CHECK_EQUAL(kernel.pending, 0);
    serve(take_one);
    serve(take_one);
    give(2);
    CHECK_EQUAL(kernel.pending, 1);
}

TEST(bad_and_repeated_returns_neither_overflow_the_stack_nor_leave_the_pool) {
    open_sender();
    const uint32_t offsets[] = {1, BUFFERS * BUFFER_SIZE, -BUFFER_SIZE};
    uint64_t bad = 0;
    uint32_t fullest = 0;
    for (int round = 0; round < 10000; round++) {
        while (peer_count(&settings.free) < BUFFERS) {
            bool is_bad = random_below(4) == 0;
            peer_put(&settings.free, is_bad ? offsets[bad++ % 3] : BUFFER_SIZE, UINT32_MAX);
        }
        sender_collect(&end);
        if (sender_take(&end, &taken)) {
            CHECK(taken.offset == BUFFER_SIZE && taken.length == 0);
        }
        queue_release(&end.free);
        fullest = end.spares->count > fullest ? end.spares->count : fullest;
    }
    CHECK_EQUAL(fullest, BUFFERS - 1);
    CHECK_EQUAL(end.spares->offsets[BUFFERS], 0);
    while (sender_ready(&end)) {
        (void)sender_take(&end, &taken);
    }
    CHECK_EQUAL(drop_counts[DROP_BAD_DESCRIPTOR], bad);
}
