/* The program around a user's function of a frame. */
#include "lib/event_loop.h"
#include "lib/mailbox.h"
#include "lib/signalling.h"
#include "stage/component.h"
#include "stage/lane.h"

const struct stage_config *config;

static struct lane lanes[MAX_PORTS];
static const struct lane *asking;
static uint64_t retry_ns = NEVER;
static step_function served;

unsigned stage_client(void) { return asking->config->client; }

void stage_retry_at(uint64_t deadline_ns) {
    clock_wake_by(config->timer_channel, &retry_ns, deadline_ns);
}

static enum verdict judge(struct lane *lane, struct frame *frame) {
    asking = lane;
    if (!component.changes) {
        return component.inspects(frame->bytes, frame->length);
    }
    uint32_t before = frame->length;
    enum verdict verdict = component.changes(frame->bytes, &frame->length);
    uint32_t longer = frame->length > before ? frame->length : before;
    lane_written(lane, frame, longer < BUFFER_SIZE ? longer : BUFFER_SIZE);
    return verdict;
}

/* True if it stopped at the end of a batch. */
static bool serve_lane(struct lane *lane) {
    struct frame frame;
    for (unsigned i = 0; i < serving.batch; i++) {
        enum verdict verdict = lane_peek(lane, &frame) ? judge(lane, &frame) : HOLD;
        if (verdict == HOLD) {
            return false;
        }
        if (verdict == PASS) {
            lane_pass(lane, &frame);
        } else {
            lane_drop(lane, &frame, DROP_FILTERED);
        }
    }
    return true;
}

static bool step(void) {
    bool more = false;
    for (struct lane *lane = lanes; lane < lanes + config->lane_count; lane++) {
        lane_collect(lane);
        more |= serve_lane(lane);
        lane_finish(lane);
    }
    return more;
}

/* Each lane has two links. A new driver itself returns the Tx frames that the old one held. */
static void reclaim(unsigned link) {
    struct lane *lane = &lanes[link / 2];
    if (link % 2 == 0) {
        lane_reclaim_from(lane);
    } else if (!lane->config->by_address) {
        lane_reclaim_to(lane);
    }
}

void init(void) {
    serving_open(&config->serving);
    served = supervised(&config->serving.mailbox, step, reclaim);
    for (unsigned i = 0; i < config->lane_count; i++) {
        lane_open(&lanes[i], &config->lanes[i]);
    }
    if (component.start) {
        component.start();
    }
    serve(served);
    run_event_loop();
}

void notified(microkit_channel channel) {
    if (channel == config->timer_channel) {
        retry_ns = NEVER;
    }
    serve(served);
}
