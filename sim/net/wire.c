#include "net/wire.h"

#include <math.h>
#include <string.h>

#include "devices/nic.h"
#include "events.h"
#include "net/damage.h"
#include "net/flood.h"
#include "net/load.h"
#include "net/mac_change.h"
#include "net/packet.h"
#include "random.h"

#define FRAMING (8 + FCS_SIZE + 12) /* preamble, FCS and the gap */
#define ARP_RESERVE 128

struct queued {
    time_ps arrived;
    size_t length; /* an oversize frame goes on past `bytes`, with zeros */
    enum flaw flaw;
    uint8_t bytes[MAX_FRAME];
};

struct wire_counts wire_counts;

static double byte_time;
static struct queued *queue;
static size_t limit;
static size_t capacity;
static size_t first;
static size_t depth;
static struct event *delivery;

static double loss;
static uint64_t loss_random;
static time_ps down_at = NEVER;
static time_ps up_at;

void wire_plan_outage(time_ps down, time_ps up) {
    down_at = down;
    up_at = up;
}

static bool meets_outage(time_ps start, time_ps end) {
    bool lost = end >= down_at && start < up_at;
    wire_counts.link_down += lost;
    return lost;
}

void wire_start_losing(void) {
    loss = setting_or("wire_loss", 0);
    loss_random = ~(uint64_t)setting("seed");
    damage_start();
    time_ps first_request = NEVER;
    for (unsigned i = 0; i < flow_count; i++) {
        first_request = min(first_request, flows[i].next_at);
    }
    flood_start(first_request);
    mac_change_start(first_request);
}

static bool is_lost(const uint8_t *frame) {
    bool lost =
        loss > 0 && get_field(frame, ETHERNET_TYPE) == TYPE_IPV4 && uniform(&loss_random) < loss;
    wire_counts.lost += lost;
    return lost;
}

static time_ps time_on_wire(size_t length) {
    return (time_ps)ceil((double)(length + FRAMING) * byte_time);
}

static void send_first(time_ps now) {
    time_ps takes = time_on_wire(queue[first].length);
    wire_counts.busy_in += takes;
    event_set(delivery, max(now, queue[first].arrived) + takes);
}

static const uint8_t *bytes_of(const struct queued *frame) {
    static uint8_t oversize[LONGEST_OVERSIZE];
    return frame->length > MAX_FRAME ? memcpy(oversize, frame->bytes, MAX_FRAME) : frame->bytes;
}

static void deliver(time_ps now) {
    const struct queued *frame = &queue[first];
    if (!meets_outage(now - time_on_wire(frame->length), now) && !is_lost(frame->bytes) && nic) {
        nic->model->nic->receive(nic, bytes_of(frame), frame->length, frame->flaw, now);
    }
    first = (first + 1) % capacity;
    if (--depth) {
        send_first(now);
    }
}

void wire_init(void) {
    byte_time = 8 * PS_PER_US / setting("link_mbps");
    limit = (size_t)setting("switch_frames");
    capacity = limit + ARP_RESERVE;
    queue = allocate(capacity, sizeof *queue);
    delivery = event_new(deliver);
}

bool wire_to_board(const uint8_t *frame, size_t length, time_ps now) {
    if (meets_outage(now, now)) {
        return false;
    }
    bool reserved = get_field(frame, ETHERNET_TYPE) == TYPE_ARP &&
                    get_field(frame, ETHERNET_SOURCE) != FLOOD_MAC;
    if (depth >= (reserved ? capacity : limit)) {
        wire_counts.switch_drops++;
        return false;
    }
    struct queued *slot = &queue[(first + depth) % capacity];
    slot->arrived = now;
    slot->length = max(length, MIN_FRAME);
    memset(slot->bytes, 0, MIN_FRAME);
    memcpy(slot->bytes, frame, length);
    mac_change_to_board(slot->bytes);
    slot->flaw = damage(slot->bytes, &slot->length);
    if (depth++ == 0) {
        send_first(now);
    }
    return true;
}

time_ps wire_from_board(const uint8_t *frame, size_t length, time_ps now) {
    time_ps end = now + time_on_wire(max(length, MIN_FRAME));
    wire_counts.busy_out += end - now;
    if (!meets_outage(now, end) && (length < IP_OFFSET || !is_lost(frame)) &&
        !flood_receive(frame, length)) {
        const uint8_t *received = mac_change_from_board(frame, length);
        if (received) {
            load_receive(received, length, now, end);
        } else {
            wire_counts.lost++;
        }
    }
    return end;
}
