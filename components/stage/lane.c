#include "stage/lane.h"

#include "lib/mailbox.h"
#include "lib/reclaim.h"
#include "lib/signalling.h"
#include "stage/journal.h"

/* False if the descriptor names no buffer of the lane's pools. */
static bool find(const struct lane *lane, uint64_t descriptor, struct frame *frame) {
    const struct lane_config *config = lane->config;
    uint64_t *loans = lane->journal->loans;
    for (const struct pool_config *pool = config->pools; pool->buffers; pool++) {
        uint32_t offset = (uint32_t)descriptor - (config->by_address ? pool->dma_address : 0);
        if (pool_has(pool, offset)) {
            *frame = (struct frame){.bytes = pool_bytes(pool, offset),
                                    .length = descriptor >> 32 & config->length_mask,
                                    .descriptor = descriptor,
                                    .loan = &loans[offset / BUFFER_SIZE]};
            return true;
        }
        loans += pool->buffers;
    }
    return false;
}

static void commit(struct lane *lane) {
    journal_commit(lane->journal, (struct commit){.frames_taken = lane->from.active.head,
                                                  .frames_passed = lane->to.active.tail,
                                                  .buffers_taken = lane->to.free.head,
                                                  .buffers_returned = lane->from.free.tail,
                                                  .stock_due = lane->stock_due});
}

static void give_back(struct lane *lane, const struct frame *frame) {
    journal_move(lane->journal, frame->loan, false);
    lane->lent--;
    receiver_return(&lane->from, (uint32_t)frame->descriptor);
}

void lane_collect(struct lane *lane) {
    for (uint32_t left = queue_poll(&lane->to.free) ? queue_seen(&lane->to.free) : 0; left;
         left--) {
        struct frame frame;
        if (find(lane, queue_take_word(&lane->to.free), &frame) && is_lent(frame.loan)) {
            give_back(lane, &frame);
        } else if (!lane->stock_due) {
            count_drop(DROP_BAD_DESCRIPTOR);
        }
        lane->stock_due -= lane->stock_due != 0;
    }
}

bool lane_peek(struct lane *lane, struct frame *frame) {
    struct consumer *active = &lane->from.active;
    if (RARELY(lane->stock_due) || !queue_await(active)) {
        return false;
    }
    if (RARELY(!find(lane, queue_peek_word(active), frame) || is_lent(frame->loan))) {
        active->head++;
        return reject(active, DROP_BAD_DESCRIPTOR);
    }
    if (RARELY(!frame_length_ok(frame->length))) {
        lane_drop(lane, frame, DROP_BAD_LENGTH);
        active->awaited = true;
        return false;
    }
    if (lane->config->from_nic) {
        cache_invalidate(frame->bytes, frame->length);
        lane->maintained = true;
    }
    return true;
}

/* The NIC must see what we wrote to a Tx frame, and no dirty line may overwrite its next Rx one. */
void lane_written(struct lane *lane, const struct frame *frame, uint32_t size) {
    if (lane->config->pools[0].dma_address) {
        cache_clean(frame->bytes, size);
        lane->maintained = true;
    }
}

void lane_pass(struct lane *lane, const struct frame *frame) {
    uint64_t rest = frame->descriptor & ~(lane->config->length_mask << 32);
    if (RARELY(!frame_length_ok(frame->length))) {
        lane_drop(lane, frame, DROP_BAD_LENGTH);
        return;
    }
    lane->from.active.head++;
    if (RARELY(!queue_put_word(&lane->to.active, rest | (uint64_t)frame->length << 32))) {
        receiver_return(&lane->from, (uint32_t)frame->descriptor);
        return;
    }
    journal_move(lane->journal, frame->loan, true);
    lane->lent++;
}

void lane_drop(struct lane *lane, const struct frame *frame, enum drop_cause cause) {
    count_drop(cause);
    lane->from.active.head++;
    receiver_return(&lane->from, (uint32_t)frame->descriptor);
}

void lane_finish(struct lane *lane) {
    if (lane->maintained) {
        finish_cache_maintenance();
        lane->maintained = false;
    }
    /* With this many out, the sender may have none, and then no frame will come to wake us. */
    bool needed = lane->lent >= lane->config->quota;
    lane->to.free.awaited = lane->stock_due || (lane->lent && signalling_awaits_returns(needed));
    if (mailbox) {
        commit(lane);
    }
}

/* Return every buffer that is lent, or else every one that is not. */
static void return_all(struct lane *lane, bool lent) {
    const struct pool_config *pool = lane->config->pools;
    for (uint32_t i = 0; i < pool->buffers; i++) {
        struct frame frame;
        uint32_t offset = i * BUFFER_SIZE + (lane->config->by_address ? pool->dma_address : 0);
        if (!find(lane, offset, &frame) || is_lent(frame.loan) != lent) {
            continue;
        }
        if (lent) {
            give_back(lane, &frame);
        } else {
            receiver_return(&lane->from, offset);
        }
    }
}

void lane_reclaim_from(struct lane *lane) {
    consumer_empty(&lane->from.active);
    producer_empty(&lane->from.free);
    return_all(lane, false);
    commit(lane);
}

/* A receiver that stocks its pool will offer every buffer, and we take only those that are lent.
 * Until it has, we lend none, or we could not tell its offer from a return. */
void lane_reclaim_to(struct lane *lane) {
    sender_reset(&lane->to);
    if (lane->config->stocked) {
        lane->stock_due = lane->config->buffers;
    } else {
        return_all(lane, true);
    }
    commit(lane);
}

static void resume(struct lane *lane) {
    struct commit last = lane->journal->commits[journal_steps(lane->journal) & 1];
    lane->from.active.head = lane->from.active.seen_tail = last.frames_taken;
    lane->to.active.tail = lane->to.active.full_at = last.frames_passed;
    lane->to.free.head = lane->to.free.seen_tail = last.buffers_taken;
    lane->from.free.tail = lane->from.free.full_at = last.buffers_returned;
    lane->stock_due = last.stock_due;
    lane->lent = journal_roll_back(lane->journal, lane->config->buffers);

    /* The step that died may have changed these, or one of them may be what killed it. */
    struct frame frame;
    for (unsigned i = 0; i < serving.batch && lane_peek(lane, &frame); i++) {
        lane_written(lane, &frame, ETHERNET_MAX_FRAME);
        lane->from.active.head++;
        receiver_return(&lane->from, (uint32_t)frame.descriptor);
    }
    /* It may have died between publishing and signalling. */
    notify_later(lane->from.free.channel);
    notify_later(lane->to.active.channel);
}

void lane_open(struct lane *lane, const struct lane_config *config) {
    *lane = (struct lane){.config = config, .journal = (struct journal *)config->journal};
    receiver_open(&lane->from, &config->from);
    sender_open(&lane->to, &config->to);
    if (journal_steps(lane->journal)) {
        resume(lane);
    } else {
        for (uint32_t i = 0; i < config->buffers; i++) {
            lane->journal->loans[i] = config->stocked;
        }
        lane->lent = config->stocked ? config->buffers : 0;
    }
    lane_finish(lane);
}
