/* One way through a stage: a link in and a link out, which share their buffers. A stage has a lane
 * for each client that it serves, or one for all if it is between the driver and a mux.
 *
 * In a step, call lane_collect, then deal with frames in order, and last call lane_finish. */
#pragma once

#include "lib/link.h"

struct lane {
    struct receiver from;
    struct sender to;
    const struct lane_config *config;
    struct journal *journal;
    uint32_t lent;      /* buffers that we have passed on, and not got back */
    uint32_t stock_due; /* entries that a restarted receiver has yet to offer */
    bool maintained;    /* this step has cleaned or invalidated a frame */
};

struct frame {
    uint8_t *bytes;
    uint32_t length;
    uint64_t descriptor;
    uint64_t *loan; /* its buffer's entry in the journal */
};

/* At boot, and after a restart, which costs up to a batch of the frames that were waiting. */
void lane_open(struct lane *lane, const struct lane_config *config);

/* Send upstream the buffers that have come back. */
void lane_collect(struct lane *lane);

/* The next frame, with its descriptor checked. It stays in its queue until it is passed or dropped.
 * After false, the step runs again once there is another to try. */
bool lane_peek(struct lane *lane, struct frame *frame);

/* You may have written to the first `size` bytes of the frame's buffer. */
void lane_written(struct lane *lane, const struct frame *frame, uint32_t size);

void lane_pass(struct lane *lane, const struct frame *frame);
void lane_drop(struct lane *lane, const struct frame *frame, enum drop_cause cause);

void lane_finish(struct lane *lane);

/* The component before the lane, or the one after it, has died. */
void lane_reclaim_from(struct lane *lane);
void lane_reclaim_to(struct lane *lane);
