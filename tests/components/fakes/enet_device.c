#include "enet_device.h"

#include <string.h>

#include "check.h"
#include "cpu.h"
#include "device.h"
#include "lib/clock.h"
#include "lib/mmio.h"

enum { EIR = 0x4, EIMR = 0x8, RDAR = 0x10, TDAR = 0x14, ECR = 0x24, RCR = 0x84, TCR = 0xc4 };
enum { TFWR = 0x144, RDSR = 0x180, TDSR = 0x184, MRBR = 0x188, RSFL = 0x190 };
enum { IAUR = 0x118, IALR = 0x11c, GAUR = 0x120, GALR = 0x124 };
enum { TACC = 0x1c0, RACC = 0x1c4, TXIC = 0xf0, RXIC = 0x100, MIBC = 0x64 };
enum { RXF = 1 << 25, TXF = 1 << 27, GRA = 1 << 28, ACTIVE = 1 << 24, EBERR = 1 << 22 };
enum { RESET = 1, ETHEREN = 2, SPEED = 1 << 5, DBSWP = 1 << 8, CLOCK_DELAYS = 3 << 16 };
enum { LOOP = 1, MII_MODE = 1 << 2, PROM = 1 << 3, FCE = 1 << 5, RGMII = 1 << 6, TEN = 1 << 9 };
enum { GTS = 1, FDEN = 1 << 2, STRFWD = 1 << 8, INSERT_CHECKSUMS = 3 << 3, CHECK_CHECKSUMS = 6 };
enum { OWNED = 1 << 15, WRAP = 1 << 13, LAST = 1 << 11, APPEND_CRC = 1 << 10 };
enum { TOO_LONG = 1 << 5, CRC_ERROR = 1 << 2, FCS_SIZE = 4 };

#define RINGS_DMA 0x70000000U
#define ECR_AT_RESET 0x70000000U
#define COALESCE (1U << 31)
#define COALESCING_TICK_NS (64ULL * 8) /* of the 125 MHz transmit clock */
#define REGISTER(offset) registers[(offset) / 4]

/* In ticks of the 8 MHz counter. Each register read takes one. */
enum { RESET_TICKS = 8, DMA_BURST_TICKS = 80, FRAME_TICKS_AT_1_MBPS = 1538 * 8 * 8 };

struct enet_options enet = {.link_mbps = 1000};

struct descriptor {
    uint16_t length;
    uint16_t status;
    uint32_t address;
};

static struct ring {
    uint32_t base_register;
    uint32_t event;
    uint32_t slot;
    bool running;
    uint32_t coalescing_register;
    uint32_t unreported;
    uint64_t report_ns;
} rx = {.base_register = RDSR, .event = RXF, .coalescing_register = RXIC},
  tx = {.base_register = TDSR, .event = TXF, .coalescing_register = TXIC};

static uint32_t registers[0x200 / 4];
static uint32_t ring_slots;
static bool inherited; /* the registers are still the boot loader's */
static uint64_t reset_ends;
static uint64_t frame_ends = UINT64_MAX; /* once a graceful stop is asked for */
static uint64_t dma_ends;
static uint32_t clearing; /* the bits of a write to EIR that has yet to land */
static uint32_t doorbells_to_lose;
static uint32_t frames_seen; /* as the transmitter started */
static alignas(16) struct descriptor written[2 * MAX_RING_SLOTS];
static struct descriptor visible[2 * MAX_RING_SLOTS]; /* as at the last write barrier */

static uint32_t index_of(const struct ring *ring, uint32_t slot) {
    CHECK(slot < ring_slots);
    return (REGISTER(ring->base_register) - RINGS_DMA) / sizeof(struct descriptor) + slot;
}

static void settle(const struct ring *ring) {
    for (uint32_t slot = 0; slot < ring_slots; slot++) {
        visible[index_of(ring, slot)] = written[index_of(ring, slot)];
    }
}

/* A write to EIR lands when the program waits for it or, at worst, after the next frame's event. */
static void land_writes(void) {
    REGISTER(EIR) &= ~clearing;
    clearing = 0;
}

static void outrun_driver(void);

static void on_write_barrier(void) {
    if (inherited || !(REGISTER(ECR) & ETHEREN)) {
        memcpy(visible, written, sizeof visible);
        return;
    }
    outrun_driver();
    settle(&rx);
    settle(&tx);
}

/* The device stops at a descriptor that is not its own, until the doorbell rings. */
static void fetch(struct ring *ring) {
    ring->running =
        (REGISTER(ECR) & ETHEREN) && (visible[index_of(ring, ring->slot)].status & OWNED);
}

/* The event is latched whether or not EIMR lets it interrupt. */
static void report_if_due(struct ring *ring) {
    uint32_t setting = REGISTER(ring->coalescing_register);
    if (ring->unreported && (!(setting & COALESCE) || ring->unreported >= (setting >> 20 & 0xff) ||
                             clock_ns() >= ring->report_ns)) {
        ring->unreported = 0;
        REGISTER(EIR) |= ring->event;
    }
}

static void complete(struct ring *ring, struct descriptor done) {
    uint32_t at = index_of(ring, ring->slot);
    done.status &= ~OWNED;
    written[at] = visible[at] = done;
    ring->slot = done.status & WRAP ? 0 : ring->slot + 1;
    if (ring->unreported++ == 0) {
        uint32_t ticks = REGISTER(ring->coalescing_register) & 0xffff;
        ring->report_ns = clock_ns() + ticks * COALESCING_TICK_NS;
    }
    report_if_due(ring);
    fetch(ring);
}

static void count_frames(void) {
    frames_seen = 0;
    for (uint32_t slot = 0; slot < ring_slots; slot++) {
        frames_seen += (visible[index_of(&tx, slot)].status & OWNED) != 0;
    }
}

/* Of the writes since the last barrier, the device sees only that which gives it its next frame.
 * It finishes the one that it was sending, and goes on. */
static void outrun_driver(void) {
    if (!enet.outruns_driver || !tx.running) {
        return;
    }
    uint32_t next = index_of(&tx, (tx.slot + 1) % ring_slots);
    if (written[next].status & ~visible[next].status & OWNED) {
        visible[next] = written[next];
        complete(&tx, visible[index_of(&tx, tx.slot)]);
        count_frames();
    }
}

static uint32_t ecr_for_link(void) {
    return DBSWP | (enet.link_mbps == 1000 ? SPEED : 0) | (enet.clock_delays ? CLOCK_DELAYS : 0);
}

static uint32_t rcr_for_link(void) { return MII_MODE | RGMII | (enet.link_mbps == 10 ? TEN : 0); }

static void reset(void) {
    memset(registers, 0, sizeof registers);
    REGISTER(ECR) = ECR_AT_RESET;
    REGISTER(RCR) = 1518 << 16 | LOOP;
    REGISTER(MIBC) = 1U << 31; /* disabled */
}

static void run_boot_loader(void) {
    bool halted = enet.left == HALTED;
    REGISTER(ECR) |= ecr_for_link() | (halted ? 0 : ETHEREN);
    REGISTER(RCR) = 1518 << 16 | FCE | rcr_for_link();
    REGISTER(TCR) = FDEN | (halted ? GTS : 0);
    REGISTER(EIR) = RXF | TXF | GRA; /* GRA may be that of an earlier halt */
    REGISTER(RDSR) = REGISTER(TDSR) = 0xbdf00000;
    dma_ends = halted ? 0 : UINT64_MAX;
}

/* Neither threshold may be 0, and the other bits are reserved or choose another clock. */
static void check_coalescing(uint32_t setting) {
    CHECK(!(setting & COALESCE) || ((setting & 0xff << 20) && (setting & 0xffff)));
    CHECK_EQUAL(setting & ~(COALESCE | 0xff << 20 | 0xffff), 0);
}

/* Whatever would stop frames, or corrupt them, on a real link. */
static void check_enable(uint32_t control) {
    CHECK(!inherited);
    CHECK_EQUAL(control & ~(ECR_AT_RESET | ETHEREN), ecr_for_link());
    CHECK_EQUAL(REGISTER(RCR), 1518 << 16 | PROM | rcr_for_link());
    CHECK_EQUAL(REGISTER(TCR), FDEN);
    CHECK_EQUAL(REGISTER(MIBC), 0);
    CHECK(REGISTER(RDSR) && REGISTER(TDSR) && (REGISTER(RDSR) | REGISTER(TDSR)) % 64 == 0);
    CHECK(REGISTER(MRBR) % 64 == 0 && REGISTER(MRBR) >= 1518 && REGISTER(MRBR) <= BUFFER_SIZE);
    CHECK(REGISTER(TACC) == INSERT_CHECKSUMS && (REGISTER(TFWR) & STRFWD));
    CHECK((REGISTER(RACC) & CHECK_CHECKSUMS) == CHECK_CHECKSUMS && REGISTER(RSFL) == 0);
    check_coalescing(REGISTER(RXIC));
    check_coalescing(REGISTER(TXIC));
    for (uint32_t slot = 0; slot < ring_slots; slot++) {
        CHECK_EQUAL(visible[index_of(&rx, slot)].status | visible[index_of(&tx, slot)].status, 0);
    }
}

static void write_control(uint32_t value) {
    if (value & RESET) {
        CHECK(cpu.ticks >= dma_ends);
        reset();
        inherited = false;
        reset_ends = enet.reset_hangs ? UINT64_MAX : cpu.ticks + RESET_TICKS;
        return;
    }
    if (value & ETHEREN) {
        check_enable(value);
    } else if (REGISTER(ECR) & ETHEREN) {
        CHECK(enet.link_down || cpu.ticks >= frame_ends);
        frame_ends = UINT64_MAX;
        dma_ends = cpu.ticks + DMA_BURST_TICKS;
    }
    REGISTER(ECR) = value;
}

struct nic_config device_plug(uint32_t slots) {
    reset();
    if (enet.left != UNUSED) {
        run_boot_loader();
    }
    inherited = true;
    memset(written, 0xff, sizeof written); /* the rings of an earlier run */
    memset(visible, 0xff, sizeof visible);
    ring_slots = slots;
    cpu.on_write_barrier = on_write_barrier;
    cpu.on_device_writes = land_writes;
    return (struct nic_config){.rings = (uintptr_t)written,
                               .rings_dma_address = RINGS_DMA,
                               .rx_slots = slots,
                               .tx_slots = slots};
}

void enet_bus_error(void) {
    REGISTER(EIR) |= EBERR;
    REGISTER(ECR) &= ~ETHEREN;
    rx.running = tx.running = false;
}

bool enet_accepts(unsigned hash, bool is_group) {
    uint32_t half = is_group ? (hash < 32 ? GALR : GAUR) : (hash < 32 ? IALR : IAUR);
    return REGISTER(RCR) & PROM || REGISTER(half) >> hash % 32 & 1;
}

bool device_irq(void) {
    report_if_due(&rx);
    report_if_due(&tx);
    land_writes();
    return REGISTER(EIR) & REGISTER(EIMR);
}

bool device_receive(uint32_t length, bool damaged, uint32_t *address) {
    if (!rx.running) {
        return false;
    }
    length += FCS_SIZE;
    struct descriptor done = visible[index_of(&rx, rx.slot)];
    if (length > REGISTER(MRBR)) { /* it runs on into the next buffer */
        done.length = REGISTER(MRBR);
        complete(&rx, done);
        CHECK(rx.running);
        done = visible[index_of(&rx, rx.slot)];
    }
    CHECK(done.address % 64 == 0);
    done.length = length;
    done.status |= LAST | (damaged ? CRC_ERROR : 0) | (length > REGISTER(RCR) >> 16 ? TOO_LONG : 0);
    *address = done.address;
    complete(&rx, done);
    return true;
}

bool device_send(struct buffer *frame) {
    if (!tx.running) {
        return false;
    }
    struct descriptor done = visible[index_of(&tx, tx.slot)];
    CHECK((done.status & LAST) && (done.status & APPEND_CRC));
    *frame = (struct buffer){done.address, done.length};
    complete(&tx, done);
    tx.running &= !enet.stops_early || --frames_seen;
    doorbells_to_lose = tx.running ? 0 : enet.doorbells_lost;
    return true;
}

static void ring_tx_doorbell(void) {
    if (doorbells_to_lose) {
        doorbells_to_lose--;
    } else if (!tx.running) {
        fetch(&tx);
        count_frames();
    }
}

uint32_t mmio_read(uintptr_t address) {
    let_others_run();
    land_writes();
    if (++cpu.ticks >= frame_ends) {
        REGISTER(EIR) |= GRA;
    }
    if (address == TDAR) {
        return tx.running ? ACTIVE : 0;
    }
    return REGISTER(address) | (address == ECR && cpu.ticks < reset_ends ? RESET : 0);
}

void mmio_write(uintptr_t address, uint32_t value) {
    let_others_run();
    land_writes();
    if (address == RDAR) {
        fetch(&rx);
    } else if (address == TDAR) {
        ring_tx_doorbell();
    } else if (address == EIR) {
        clearing = value;
    } else if (address == ECR) {
        write_control(value);
    } else if (cpu.ticks >= reset_ends) {
        REGISTER(address) = value;
    }
    if (address == TCR && (value & GTS) && (REGISTER(ECR) & ETHEREN) && !enet.link_down) {
        frame_ends = cpu.ticks + FRAME_TICKS_AT_1_MBPS / enet.link_mbps;
    }
    let_others_run();
}
