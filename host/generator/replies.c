#include "replies.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "payload.h"

#define HELLO "hello"
#define TOTALS_BYTES 16
#define STREAM_HEADER_BYTES 8
#define STREAM_PERIOD 251

static uint64_t get(const uint8_t *bytes, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

static uint8_t *put(uint8_t *bytes, unsigned size, uint64_t value) {
    for (unsigned i = size; i-- > 0; value >>= 8) {
        bytes[i] = (uint8_t)value;
    }
    return bytes + size;
}

void replies_order(const struct flow *flow, uint64_t first, uint64_t end, uint8_t *order) {
    order = put(put(put(order, 4, first), 4, flow->key), 4, end);
    order = put(order, 4, end ? flow->schedule.sizes[0] : 0);
    put(order, 8, flow->app == TX_INITIATED && end ? llround(1e12 / flow->schedule.per_s) : 0);
}

bool replies_is_hello(const struct flow *flow, const uint8_t *bytes, size_t length) {
    return flow->app == TX_INITIATED && length == strlen(HELLO) && !memcmp(bytes, HELLO, length);
}

static bool is_awaited(const struct flow *flow, uint64_t request) {
    return request < flow->next && flow->replies_to[request] < flow->replies;
}

/* The request that these bytes are of, cut to `most`. Otherwise one that is not awaited. */
static uint64_t echoed(const struct flow *flow, const uint8_t *bytes, size_t length, size_t most) {
    uint64_t request = length >= REQUEST_HEADER_SIZE ? payload_request(flow, bytes) : flow->next;
    bool right = is_awaited(flow, request) && payload_is_right(flow, request, bytes, length, most);
    return right ? request : flow->next;
}

static uint64_t streamed(const struct flow *flow, const uint8_t *bytes, size_t length) {
    static uint8_t pattern[STREAM_PERIOD + LARGEST_PAYLOAD];
    if (!pattern[1]) {
        for (size_t i = 0; i < sizeof pattern; i++) {
            pattern[i] = i % STREAM_PERIOD;
        }
    }
    bool right = length == flow->schedule.sizes[0] && get(bytes + 4, 4) == (uint32_t)flow->key &&
                 !memcmp(bytes + STREAM_HEADER_BYTES, pattern + get(bytes, 4) % STREAM_PERIOD,
                         length - STREAM_HEADER_BYTES);
    return right ? get(bytes, 4) : flow->next;
}

/* Which requests since the last report were lost, and when the others came, is unknown, so both
 * are spread out. A client's totals run on from earlier loads: its first report is only a start. */
static bool take_report(struct flow *flow, const uint8_t *bytes, size_t length, time_ns arrived) {
    if (length < TOTALS_BYTES || length > LARGEST_PAYLOAD) {
        return false;
    }
    length -= TOTALS_BYTES;
    uint64_t request = echoed(flow, bytes, length, LARGEST_PAYLOAD - TOTALS_BYTES);
    if (!is_awaited(flow, request) || request < flow->answered_up_to) {
        return false;
    }
    struct report report = {arrived, get(bytes + length, 8), get(bytes + length + 8, 8)};
    uint64_t first = flow->answered_up_to;
    uint64_t span = request + 1 - first;
    uint64_t received = first ? report.packets - flow->report.packets : 0;
    if (received > span || report.packets % flow->ratio) {
        return false;
    }
    for (uint64_t i = 1; i <= received; i++) {
        flow_count_reply(flow, first + (i * span + received - 1) / received - 1);
    }
    time_ns overlap = MIN(arrived, flow->window.closes) - MAX(flow->report.at, flow->window.opens);
    if (first && overlap > 0) {
        flow->bytes_in_window += (double)(report.bytes - flow->report.bytes) * (double)overlap /
                                 (double)(arrived - flow->report.at);
    }
    flow->reported_early |= arrived <= flow->window.opens;
    flow->answered_up_to = request + 1;
    flow->report = report;
    flow_time_reply(flow, request, arrived);
    return true;
}

bool replies_take(struct flow *flow, const uint8_t *bytes, size_t length, time_ns arrived) {
    if (flow->app == RX_MOSTLY) {
        return take_report(flow, bytes, length, arrived);
    }
    uint64_t request = flow->app == ECHO ? echoed(flow, bytes, length, LARGEST_PAYLOAD)
                                         : streamed(flow, bytes, length);
    if (!is_awaited(flow, request)) {
        return false;
    }
    if (!flow->replies_to[request] && request % flow->burst == 0) {
        flow_time_reply(flow, request, arrived);
    }
    flow_count_reply(flow, request);
    flow_release_user(flow, request, arrived);
    flow->bytes_in_window += flow_is_in_window(flow, arrived) ? (double)length : 0;
    return true;
}
