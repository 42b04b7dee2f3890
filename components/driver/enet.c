/* The i.MX ENET, with legacy buffer descriptors. Names are the reference manual's. The PHY and
 * the clocks are left as the boot loader set them: RGMII, full duplex.
 * See docs/reference/hardware.md. */
#include "driver/enet_registers.h"
#include "driver/nic.h"
#include "lib/clock.h"
#include "lib/mmio.h"

#define BD_OWNED (1U << 15) /* Rx "empty", Tx "ready": the device's to use */
#define BD_WRAP (1U << 13)
#define BD_LAST (1U << 11)
#define BD_TX_CRC (1U << 10)
#define BD_RX_ERRORS 0x37U /* too long, non-octet, CRC, overrun, truncated */

#define FCS_SIZE 4
#define RX_BUFFER_LIMIT 1536
#define TIMEOUT_NS (10 * NS_PER_MS) /* the longest frame takes 1.2 ms at 10 Mb/s */
#define DMA_DRAIN_NS 100000

/* Length and status share a word, so one uncached access covers both. */
union descriptor {
    struct {
        uint32_t control; /* status << 16 | length */
        uint32_t address;
    };
    uint64_t whole;
};

struct rings {
    union descriptor rx[MAX_RING_SLOTS];
    union descriptor tx[MAX_RING_SLOTS];
};

/* Descriptors that have their address, and get their control word at the next kick. */
struct prepared {
    uint32_t last_slot; /* of the ring */
    uint32_t first_slot;
    uint32_t count;
    uint32_t controls[MAX_RING_SLOTS];
};

struct link_mode {
    uint32_t ecr;
    uint32_t rcr;
};

static uintptr_t registers;
static volatile struct rings *rings;
static const struct nic_config *settings;
static uint32_t rx_given;
static uint32_t rx_taken;
static uint32_t tx_given;
static uint32_t tx_taken;
static bool tx_unsent; /* the slot at which nic_tx_take last stopped */
static uint32_t rx_addresses[MAX_RING_SLOTS];
static struct prepared rx_prepared;
static struct prepared tx_prepared;

static uint32_t get(enum enet_register offset) { return mmio_read(registers + offset); }

static void set(enum enet_register offset, uint32_t value) {
    mmio_write(registers + offset, value);
}

static void prepare(volatile union descriptor *ring, struct prepared *prepared, uint32_t slot,
                    struct buffer buffer, uint32_t flags) {
    ring[slot].address = buffer.offset;
    flags |= BD_OWNED | (slot == prepared->last_slot ? BD_WRAP : 0);
    prepared->first_slot = prepared->count ? prepared->first_slot : slot;
    prepared->controls[prepared->count++] = flags << 16 | buffer.length;
}

static void kick(volatile union descriptor *ring, struct prepared *prepared,
                 enum enet_register doorbell) {
    dma_write_barrier(); /* a running device takes a descriptor as soon as it is owned */
    /* The first goes last, or the device could decide to stop in the middle of the batch. */
    if (prepared->count > 1) {
        for (uint32_t i = 1; i < prepared->count; i++) {
            ring[(prepared->first_slot + i) & prepared->last_slot].control = prepared->controls[i];
        }
        dma_write_barrier();
    }
    ring[prepared->first_slot].control = prepared->controls[0];
    prepared->count = 0;
    dma_write_barrier();
    set(doorbell, DESCRIPTOR_ACTIVE);
}

void nic_attach(const struct nic_config *config) {
    registers = config->registers;
    rings = (volatile struct rings *)config->rings;
    settings = config;
    rx_prepared.last_slot = config->rx_slots - 1;
    tx_prepared.last_slot = config->tx_slots - 1;
}

static bool wait_for(enum enet_register offset, uint32_t mask, uint32_t wanted) {
    uint64_t deadline = clock_ns() + TIMEOUT_NS;
    while ((get(offset) & mask) != wanted && clock_ns() < deadline) {
    }
    return (get(offset) & mask) == wanted; /* anew, since we may have been preempted */
}

/* What the boot loader negotiated with the PHY. If it has used the device, it has set DBSWP. */
static struct link_mode inherited_link_mode(void) {
    uint32_t control = get(ECR);
    if (!(control & ECR_DBSWP)) {
        return (struct link_mode){.ecr = ECR_SPEED};
    }
    return (struct link_mode){control & (ECR_SPEED | ECR_CLOCK_DELAYS), get(RCR) & RCR_RMII_10T};
}

/* A reset must not cut a DMA transfer short, and the boot loader may have left one running. */
static void halt(void) {
    if (!(get(ECR) & ECR_ETHEREN)) {
        return;
    }
    set(EIR, EIR_GRA);
    set(TCR, get(TCR) | TCR_GTS);
    (void)wait_for(EIR, EIR_GRA, EIR_GRA); /* without a link it never comes */
    set(ECR, get(ECR) & ~ECR_ETHEREN);
    (void)get(ECR); /* the write is posted */
    for (uint64_t drained = clock_ns() + DMA_DRAIN_NS; clock_ns() < drained;) {
        (void)get(ECR); /* no bit says that the DMA is idle */
    }
}

static void unmask(uint32_t events, bool wanted) {
    static uint32_t unmasked;
    unmasked = wanted ? unmasked | events : unmasked & ~events;
    set(EIMR, unmasked);
}

static uint32_t coalescing(const struct coalescing_config *config) {
    return config->frames ? IC_ENABLE | config->frames << 20 | config->delay_ns / IC_TICK_NS : 0;
}

struct ring_sizes nic_start(struct ring_sizes wanted) {
    struct link_mode link = inherited_link_mode();
    halt();
    set(ECR, ECR_RESET);
    if (!wait_for(ECR, ECR_RESET, 0)) {
        return (struct ring_sizes){0};
    }
    for (uint32_t slot = 0; slot < wanted.rx; slot++) {
        rings->rx[slot].control = 0;
    }
    for (uint32_t slot = 0; slot < wanted.tx; slot++) {
        rings->tx[slot].control = 0;
    }
    dma_write_barrier();
    set(RDSR, settings->rings_dma_address + offsetof(struct rings, rx));
    set(TDSR, settings->rings_dma_address + offsetof(struct rings, tx));
    set(MRBR, RX_BUFFER_LIMIT);
    /* Promiscuous, since each client has a MAC address of its own. With no pause frames either,
     * the device's own address and its hash tables are unused. */
    set(RCR, RCR_MAX_FL(1518U) | RCR_RGMII_EN | RCR_PROM | RCR_MII_MODE | link.rcr);
    set(TCR, TCR_FDEN);
    /* Checksum offload needs store and forward in both directions. */
    set(TFWR, TFWR_STRFWD);
    set(RSFL, 0);
    set(TACC, TACC_IPCHK | TACC_PROCHK);
    set(RACC, RACC_IPDIS | RACC_PRODIS | RACC_LINEDIS);
    set(RXIC0, coalescing(&settings->rx_coalescing));
    set(TXIC0, coalescing(&settings->tx_coalescing));
    set(MIBC, 0); /* the counters run, for probe/enet_losses.c */
    set(EIR, UINT32_MAX);
    set(ECR, ECR_DBSWP | ECR_ETHEREN | link.ecr);
    unmask(EIR_RXF | EIR_TXF | EIR_EBERR, true);
    return wanted;
}

bool nic_clear_irq(void) {
    set(EIR, EIR_RXF | EIR_TXF);
    uint32_t events = get(EIR); /* the write is posted: this makes it land before we look */
    dma_read_barrier();
    return !(events & EIR_EBERR);
}

void nic_rx_interrupts(bool wanted) { unmask(EIR_RXF, wanted); }

void nic_tx_interrupts(bool wanted) { unmask(EIR_TXF, wanted); }

void nic_rx_give(uint32_t address) {
    uint32_t slot = rx_given++ & rx_prepared.last_slot;
    rx_addresses[slot] = address;
    prepare(rings->rx, &rx_prepared, slot, (struct buffer){.offset = address}, 0);
}

void nic_rx_kick(void) { kick(rings->rx, &rx_prepared, RDAR); }

enum rx_result nic_rx_take(struct buffer *frame) {
    if (rx_taken == rx_given) {
        return RX_NONE;
    }
    uint32_t slot = rx_taken & rx_prepared.last_slot;
    uint32_t control = rings->rx[slot].control;
    uint32_t status = control >> 16;
    if (status & BD_OWNED) {
        return RX_NONE;
    }
    rx_taken++;
    frame->offset = rx_addresses[slot];
    frame->length = (control & UINT16_MAX) - FCS_SIZE;
    return (status & (BD_LAST | BD_RX_ERRORS)) == BD_LAST ? RX_FRAME : RX_DAMAGED;
}

void nic_tx_give(uint32_t slot, struct buffer frame) {
    prepare(rings->tx, &tx_prepared, slot, frame, BD_LAST | BD_TX_CRC);
}

static bool is_unsent(uint32_t slot) {
    return rings->tx[slot & tx_prepared.last_slot].control >> 16 & BD_OWNED;
}

static bool stopped_before(uint32_t slot) { return !get(TDAR) && is_unsent(slot); }

/* A write to TDAR can be lost around the time that the transmitter stops (ERR006358, ERR007885),
 * so we write until it shows. It never does on a device that a bus error has disabled. */
static void ring_until_heard(uint32_t slot) {
    if (!stopped_before(slot)) {
        return;
    }
    uint64_t deadline = clock_ns() + TIMEOUT_NS;
    bool in_time;
    do {
        in_time = clock_ns() < deadline; /* first, since we may be preempted */
        set(TDAR, DESCRIPTOR_ACTIVE);
    } while (in_time && stopped_before(slot));
}

/* While an earlier frame is going out, TDAR reads as set whether or not the write was heard. */
bool nic_tx_kick(void) {
    uint32_t first = tx_prepared.first_slot;
    uint32_t count = tx_prepared.count;
    bool ring_was_empty = tx_given == tx_taken || count > tx_prepared.last_slot;
    tx_given += count;
    kick(rings->tx, &tx_prepared, TDAR);
    if (!ring_was_empty && is_unsent(first - 1)) {
        return false;
    }
    ring_until_heard(first + count - 1);
    return true;
}

void nic_tx_resume(void) {
    if (tx_unsent) {
        ring_until_heard(tx_taken);
    }
}

/* The device clears BD_OWNED and leaves BD_LAST. We clear that, so the ring alone tells a sent
 * slot from an unused one, and the two halves of a split driver need share no index. */
bool nic_tx_take(uint32_t *slot, uint32_t *address) {
    *slot = tx_taken & tx_prepared.last_slot;
    union descriptor descriptor = {.whole = rings->tx[*slot].whole};
    if ((descriptor.control >> 16 & (BD_OWNED | BD_LAST)) != BD_LAST) {
        tx_unsent = descriptor.control >> 16 & BD_OWNED;
        return false;
    }
    *address = descriptor.address;
    rings->tx[*slot].control = 0;
    tx_taken++;
    return true;
}
