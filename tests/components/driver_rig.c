#include "driver_rig.h"

#include "check.h"
#include "cpu.h"
#include "device.h"
#include "kernel.h"
#include "lib/clock.h"
#include "peer.h"

#define CONSOLE_REGISTER 0xe0 /* one that neither device acts on */
#define MAX_BUFFERS 1024

extern const struct driver_config *config;
struct driver_config settings;
uint32_t rx_base;

struct direction {
    uint32_t started;
    uint32_t finished;
    uint32_t frame_in[MAX_BUFFERS]; /* 1 + the frame's number, or 0 */
};

static struct direction rx, tx;

void boot(uint32_t ring_slots, uint32_t buffers) {
    struct nic_config nic = device_plug(ring_slots);
    nic.rx_coalescing = settings.nic.rx_coalescing;
    nic.tx_coalescing = settings.nic.tx_coalescing;
    settings = (struct driver_config){
        .nic = nic,
        .serving = {.batch = settings.serving.batch},
        .console = {CONSOLE_REGISTER, CONSOLE_REGISTER, 0},
        .irq_channel = IRQ_CHANNEL,
        .rx = new_link(buffers, 0, RX_DMA),
        .tx = new_link(buffers, 1, TX_DMA),
        .filter = settings.filter,
    };
    config = &settings;
    kernel.irq_line = device_irq;
    init();
    peer_stock(&settings.rx, RX_DMA - rx_base);
    kernel_run();
}

static uint32_t length_of(uint32_t number) { return 60 + number % 1455; }

static uint32_t *frame_in(struct direction *direction, uint32_t address) {
    uint32_t index = (address - (direction == &rx ? RX_DMA : TX_DMA)) / BUFFER_SIZE;
    CHECK(index < MAX_BUFFERS);
    return &direction->frame_in[index];
}

static void start(struct direction *direction, uint32_t address) {
    CHECK_EQUAL(*frame_in(direction, address), 0);
    *frame_in(direction, address) = ++direction->started;
}

static void finish(struct direction *direction, struct buffer frame, bool in_order) {
    uint32_t *number = frame_in(direction, frame.offset);
    direction->finished++;
    CHECK(*number && (!in_order || *number == direction->finished));
    CHECK_EQUAL(frame.length, length_of(*number));
    *number = 0;
}

static void receive_burst(uint32_t frames) {
    uint32_t address;
    for (uint32_t n = random_below(12); n > 0 && rx.started < frames; n--) {
        if (device_receive(length_of(rx.started + 1), false, &address)) {
            start(&rx, address);
        }
    }
    kernel_run();
    for (uint32_t n = random_below(12); n > 0 && peer_count(&settings.rx.active); n--) {
        struct buffer frame = peer_take(&settings.rx.active);
        finish(&rx, frame, true);
        peer_put(&settings.rx.free, frame.offset, 0);
    }
}

/* As the Tx mux does, we say that we are waiting only when we have no other buffer. */
static void queue_frame(uint32_t address, bool awaited) {
    start(&tx, address);
    peer_put(&settings.tx.active, address, length_of(tx.started) | (awaited ? AWAITED_BACK : 0));
}

static void send_burst(uint32_t frames, bool in_order) {
    for (uint32_t n = random_below(12); n > 0 && peer_count(&settings.tx.free); n--) {
        if (tx.started < frames) {
            uint32_t address = peer_take(&settings.tx.free).offset;
            queue_frame(address, peer_count(&settings.tx.free) == 0);
        }
    }
    kernel_run();
    struct buffer frame;
    for (uint32_t n = random_below(12); n > 0 && device_send(&frame); n--) {
        finish(&tx, frame, in_order);
    }
}

/* After this, each buffer is used again as it comes back. */
static void first_round(void) {
    for (uint32_t i = 0; i < settings.tx.pool.buffers; i++) {
        queue_frame(TX_DMA + i * BUFFER_SIZE, i + 1 == settings.tx.pool.buffers);
    }
}

/* A lazy driver keeps the last few sent buffers until somebody waits for one. */
static void ask_for_the_rest(void) {
    struct buffer frame;
    queue_frame(peer_take(&settings.tx.free).offset, true);
    kernel_run();
    CHECK(device_send(&frame));
    kernel_run_after(NS_PER_MS);
}

void exchange(uint32_t frames, bool in_order) {
    first_round();
    for (uint32_t round = 0; rx.finished < frames || tx.finished < frames; round++) {
        CHECK(round < frames); /* else it has stalled */
        receive_burst(frames);
        send_burst(frames, in_order);
        cpu.ticks += cpu.hz / 50000; /* for the coalescing timers */
    }
    kernel_run_after(NS_PER_MS);
    if (signalling == SIGNAL_LAZY) {
        ask_for_the_rest();
    }
    check_all_free(&settings.tx, TX_DMA);
    CHECK_EQUAL(all_drops(), 0);
}

void submit(uint32_t number, uint32_t length) {
    peer_put(&settings.tx.active, TX_DMA + number * BUFFER_SIZE, length);
    kernel_run();
}

void give_back_all(void) {
    while (peer_count(&settings.rx.active)) {
        peer_put(&settings.rx.free, peer_take(&settings.rx.active).offset, 0);
    }
}

uint32_t fill_rx_ring(void) {
    uint32_t count = 0;
    for (uint32_t address; device_receive(60, false, &address);) {
        count++;
    }
    return count;
}
