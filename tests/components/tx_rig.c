#include "tx_rig.h"

#include <stdio.h>
#include <string.h>

#include "check.h"
#include "kernel.h"
#include "peer.h"

#define DMA 0x80000000U
#define POOL_SIZE (BUFFERS * BUFFER_SIZE)

extern const struct tx_mux_config *config;
struct tx_mux_config settings;

void configure(const char *policy, uint32_t inflight_limit) {
    settings.driver = new_link(BUFFERS, PORTS, 0);
    snprintf(settings.policy, NAME_SIZE, "%s", policy);
    settings.inflight_limit = inflight_limit;
    settings.timer_channel = TIMER_CHANNEL;
    settings.port_count = PORTS;
    for (int i = 0; i < PORTS; i++) {
        settings.ports[i].link = new_link(BUFFERS, i, DMA + i * POOL_SIZE);
    }
    config = &settings;
}

int owner_of(struct buffer frame) {
    CHECK((frame.offset - DMA) / POOL_SIZE < PORTS);
    return (frame.offset - DMA) / POOL_SIZE;
}

void submit(int index, uint32_t frames, uint32_t length) {
    for (; frames > 0; frames--) {
        peer_put(&port(index)->active, peer_take(&port(index)->free).offset, length);
    }
}

bool complete(struct buffer *frame) {
    kernel_run();
    CHECK(peer_count(&settings.driver.active) <= settings.inflight_limit);
    if (peer_count(&settings.driver.active) == 0) {
        return false;
    }
    *frame = peer_take(&settings.driver.active);
    frame->length &= ~AWAITED_BACK;
    peer_put(&settings.driver.free, frame->offset, 0);
    return true;
}

void collect_returns(void) {
    if (signalling == SIGNAL_LAZY) {
        kernel.pending |= 1ULL << settings.driver.free.channel;
        kernel_run();
    }
}

void check_order(const char *owners) {
    char order[64] = "";
    struct buffer frame;
    for (size_t i = 0; i + 1 < sizeof order && complete(&frame); i++) {
        order[i] = 'a' + owner_of(frame);
    }
    printf("sent %s, expected %s\n", order, owners);
    CHECK(strcmp(order, owners) == 0);
}
