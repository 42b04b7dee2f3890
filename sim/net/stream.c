/* A client that makes up numbered packets to our order. `pull` orders `ratio` at a time. `push`
 * waits for the client to call, and gives it one order, with a pace. */
#include <math.h>
#include <string.h>

#include "net/workload.h"

#define CALLED_PORT 1238
#define HELLO "hello"
#define HEADER_SIZE 8
#define ORDER_SIZE 24
#define PERIOD 251

#define KEY FIELD(PAYLOAD_OFFSET + 4, 4)
#define END FIELD(PAYLOAD_OFFSET + 8, 4)
#define SIZE FIELD(PAYLOAD_OFFSET + 12, 4)
#define GAP FIELD(PAYLOAD_OFFSET + 16, 8)

static bool has_called[MAX_FLOWS];

static uint32_t key_of(const struct flow *flow) { return port_of(flow); }

static void order(const struct flow *flow, unsigned port, uint32_t first, uint32_t end,
                  time_ps now) {
    uint8_t frame[PAYLOAD_OFFSET + ORDER_SIZE];
    set_field(frame, SEQUENCE, first);
    set_field(frame, KEY, key_of(flow));
    set_field(frame, END, end);
    set_field(frame, SIZE, flow->sizes[0]);
    set_field(frame, GAP, (uint64_t)ceil(flow->interval));
    datagram_send(flow, port, frame, ORDER_SIZE, now);
}

static bool is_awaited(const struct flow *flow, const uint8_t *frame, int size) {
    static uint8_t pattern[PERIOD + MAX_FRAME];
    if (!pattern[1]) {
        for (size_t i = 0; i < sizeof pattern; i++) {
            pattern[i] = i % PERIOD;
        }
    }
    return size >= HEADER_SIZE && flow_awaits(flow, get_field(frame, SEQUENCE), size) &&
           get_field(frame, KEY) == key_of(flow) &&
           same_bytes(frame + PAYLOAD_OFFSET + HEADER_SIZE,
                      pattern + get_field(frame, SEQUENCE) % PERIOD, size - HEADER_SIZE);
}

static uint32_t ordered(const struct flow *flow) { return flow->sent - flow->sent % flow->ratio; }

/* With the last request of a burst, so that all of them are on record when their packets come. */
static bool pull(struct flow *flow, time_ps now) {
    uint32_t end = flow->sent + 1;
    if (end % flow->ratio == 0) {
        flow->requests[end - flow->ratio].sent = now;
        order(flow, port_of(flow), end - flow->ratio, end, now);
    }
    return true;
}

static bool receive_pulled(struct flow *flow, const uint8_t *frame, size_t length, time_ps end) {
    if (!is_awaited(flow, frame, datagram_size(flow, port_of(flow), frame, length)) ||
        get_field(frame, SEQUENCE) >= ordered(flow)) {
        return false;
    }
    uint32_t number = get_field(frame, SEQUENCE);
    if (number % flow->ratio == 0) {
        flow_time_reply(flow, number, end);
    }
    flow_count_reply(flow, number);
    return true;
}

/* What is left of the bursts before the latest. */
static uint64_t pulled_backlog(const struct flow *flow) {
    uint64_t excused = (uint64_t)flow->answered_up_to + flow->ratio;
    return max(ordered(flow), excused) - excused;
}

/* One drop may have been of an order. */
static uint64_t drops_for_last_pulled(const struct flow *flow, uint64_t requests) {
    return (requests - flow->sent % flow->ratio + flow->ratio - 1) / flow->ratio;
}

const struct workload udp_pull = {
    .name = "pull",
    .send = pull,
    .receive = receive_pulled,
    .backlog = pulled_backlog,
    .drops_for_last = drops_for_last_pulled,
    .from_board = true,
};

static bool is_called(struct flow *flow, time_ps now) {
    (void)now;
    return has_called[flow - flows];
}

static void order_the_rest(struct flow *flow, time_ps now) {
    order(flow, CALLED_PORT, 0, load_stopped ? flow->sent : UINT32_MAX, now);
}

static bool push(struct flow *flow, time_ps now) {
    if (flow->sent == 0) {
        order_the_rest(flow, now);
    }
    return true;
}

static bool receive_pushed(struct flow *flow, const uint8_t *frame, size_t length, time_ps end) {
    int size = datagram_size(flow, CALLED_PORT, frame, length);
    if (size == (int)strlen(HELLO) && memcmp(frame + PAYLOAD_OFFSET, HELLO, size) == 0) {
        has_called[flow - flows] = true;
        if (flow->sent) {
            order_the_rest(flow, end);
        }
        return true;
    }
    if (load_stopped && size >= HEADER_SIZE && get_field(frame, SEQUENCE) >= flow->sent) {
        order_the_rest(flow, end); /* it has not heard yet */
        return true;
    }
    if (!is_awaited(flow, frame, size)) {
        return false;
    }
    flow_note_wait(flow, get_field(frame, SEQUENCE), end);
    flow_count_reply(flow, get_field(frame, SEQUENCE));
    return true;
}

const struct workload udp_push = {
    .name = "push",
    .send = push,
    .receive = receive_pushed,
    .is_ready = is_called,
    .stop = order_the_rest,
    .from_board = true,
};
