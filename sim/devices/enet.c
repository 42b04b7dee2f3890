/* The i.MX ENET: ring 0 with legacy descriptors, interrupt coalescing and checksum offload.
 * DMA takes no time. Use that would wedge the real device ends the run. */
#include <string.h>

#include "devices/device.h"
#include "events.h"
#include "kernel/kernel.h"
#include "net/packet.h"
#include "net/wire.h"
#include "observers/observer.h"
#include "ram.h"

enum enet_register {
    EIR = 0x004,
    EIMR = 0x008,
    RDAR = 0x010,
    TDAR = 0x014,
    ECR = 0x024,
    MSCR = 0x044,
    MIBC = 0x064,
    RCR = 0x084,
    TCR = 0x0c4,
    PALR = 0x0e4,
    PAUR = 0x0e8,
    OPD = 0x0ec,
    TXIC0 = 0x0f0,
    RXIC0 = 0x100,
    IAUR = 0x118,
    IALR = 0x11c,
    GAUR = 0x120,
    GALR = 0x124,
    TFWR = 0x144,
    RDSR = 0x180,
    TDSR = 0x184,
    MRBR = 0x188,
    RSFL = 0x190,
    TIPG = 0x1ac,
    TACC = 0x1c0,
    RACC = 0x1c4,
    RMON_R_UNDERSIZE = 0x294,
    RMON_R_OVERSIZE = 0x298,
    RMON_R_FRAG = 0x29c,
    RMON_R_JAB = 0x2a0,
    IEEE_R_CRC = 0x2d0,
    IEEE_R_ALIGN = 0x2d4,
    IEEE_R_MACERR = 0x2d8,
    REGISTERS_END = 0x2dc,
};

static const enum enet_register modelled[] = {EIR,
                                              EIMR,
                                              RDAR,
                                              TDAR,
                                              ECR,
                                              RCR,
                                              TCR,
                                              PALR,
                                              PAUR,
                                              TXIC0,
                                              RXIC0,
                                              TFWR,
                                              RDSR,
                                              TDSR,
                                              MRBR,
                                              RSFL,
                                              TACC,
                                              RACC,
                                              MSCR,
                                              MIBC,
                                              OPD,
                                              IAUR,
                                              IALR,
                                              GAUR,
                                              GALR,
                                              TIPG,
                                              RMON_R_UNDERSIZE,
                                              RMON_R_OVERSIZE,
                                              RMON_R_FRAG,
                                              RMON_R_JAB,
                                              IEEE_R_CRC,
                                              IEEE_R_ALIGN,
                                              IEEE_R_MACERR};

#define EIR_RXF (1U << 25)
#define EIR_TXF (1U << 27)
#define EIR_GRA (1U << 28)
#define TCR_GTS (1U << 0)
#define DESCRIPTOR_ACTIVE (1U << 24)
#define ECR_RESET (1U << 0)
#define ECR_ETHEREN (1U << 1)
#define ECR_EN1588 (1U << 4)
#define ECR_DBSWP (1U << 8)
#define MIBC_IDLE (1U << 30)
#define MIBC_DISABLE (1U << 31)
#define RCR_LOOP (1U << 0)
#define RCR_PROM (1U << 3)
#define RCR_CRCFWD (1U << 14)
#define IC_SYSTEM_CLOCK (1U << 30)
#define IC_ENABLE (1U << 31)
#define TFWR_STRFWD (1U << 8)
#define TACC_SHIFT16 (1U << 0)
#define TACC_IPCHK (1U << 3)
#define TACC_PROCHK (1U << 4)
#define RACC_IPDIS (1U << 1)
#define RACC_PRODIS (1U << 2)
#define RACC_LINEDIS (1U << 6)
#define RACC_SHIFT16 (1U << 7)

/* Modes that would change what the device does, and that are not modelled. */
static const uint32_t refused_bits[REGISTERS_END / 4] = {[ECR / 4] = ECR_EN1588,
                                                         [RCR / 4] = RCR_LOOP,
                                                         [TXIC0 / 4] = IC_SYSTEM_CLOCK,
                                                         [RXIC0 / 4] = IC_SYSTEM_CLOCK,
                                                         [TACC / 4] = TACC_SHIFT16,
                                                         [RACC / 4] = RACC_SHIFT16,
                                                         [IAUR / 4] = ~0U,
                                                         [IALR / 4] = ~0U};

#define BD_OWNED (1U << 15)
#define BD_WRAP (1U << 13)
#define BD_LAST (1U << 11)
#define BD_RX_LONG (1U << 5)
#define BD_RX_CRC (1U << 2)
#define BD_RX_OVERRUN (1U << 1)
#define BD_RX_TRUNCATED (1U << 0)

#define MAX_FL_AT_RESET 1518
#define TRUNC_FL_AT_RESET 2047

/* The coalescing timer counts in 64s of the 125 MHz transmit clock. */
#define COALESCING_TICK ((time_ps)64 * 8000)

struct descriptor {
    uint16_t length;
    uint16_t status;
    uint32_t address;
};

struct direction {
    enum enet_register ring_start;
    enum enet_register doorbell;
    enum enet_register coalescing;
    uint32_t event_bit;
    uint32_t slot;
    uint32_t frames_unreported;
    struct event *timer;
};

struct enet_drops enet_drops;

static uint32_t registers[REGISTERS_END / 4];
static struct direction rx = {
    .ring_start = RDSR, .doorbell = RDAR, .coalescing = RXIC0, .event_bit = EIR_RXF};
static struct direction tx = {
    .ring_start = TDSR, .doorbell = TDAR, .coalescing = TXIC0, .event_bit = EIR_TXF};
static struct irq *line;
static struct event *frame_sent;

/* With the setting lost_doorbell_ns, the transmitter decides to stop that long before its last
 * frame ends, and takes no notice of TDAR from then until that long after. */
static time_ps deafness;
static time_ps deaf_until;
static struct event *look_ahead;

#define REGISTER(offset) registers[(offset) / 4]

static void update_irq(time_ps now) { irq_drive(line, REGISTER(EIR) & REGISTER(EIMR), now); }

static void report(struct direction *direction, time_ps now) {
    direction->frames_unreported = 0;
    event_set(direction->timer, NEVER);
    REGISTER(EIR) |= direction->event_bit;
    update_irq(now);
}

static void report_rx(time_ps now) { report(&rx, now); }
static void report_tx(time_ps now) { report(&tx, now); }

static void *dma(uint32_t address, size_t size) {
    void *memory = ram_at(address, size);
    if (!memory) {
        give_up("failed", "ENET bus error: DMA at 0x%x", address);
    }
    return memory;
}

static struct descriptor *descriptor_of(const struct direction *direction) {
    return dma(REGISTER(direction->ring_start) + direction->slot * sizeof(struct descriptor),
               sizeof(struct descriptor));
}

/* On meeting a descriptor that is not its own, the device stops until the doorbell is rung. */
static struct descriptor *next_owned(const struct direction *direction) {
    if (REGISTER(direction->doorbell) && !(descriptor_of(direction)->status & BD_OWNED)) {
        REGISTER(direction->doorbell) = 0;
    }
    return REGISTER(direction->doorbell) ? descriptor_of(direction) : NULL;
}

static void advance(struct direction *direction) {
    direction->slot = descriptor_of(direction)->status & BD_WRAP ? 0 : direction->slot + 1;
}

static void complete(struct direction *direction, time_ps now) {
    descriptor_of(direction)->status &= ~BD_OWNED;
    advance(direction);
    uint32_t coalescing = REGISTER(direction->coalescing);
    if (!(coalescing & IC_ENABLE) || ++direction->frames_unreported >= (coalescing >> 20 & 0xff)) {
        report(direction, now);
    } else if (direction->frames_unreported == 1) {
        event_set(direction->timer, now + (coalescing & 0xffff) * COALESCING_TICK);
    }
}

static void start_frame(time_ps now) {
    if (REGISTER(TCR) & TCR_GTS) { /* a graceful stop, between frames */
        REGISTER(EIR) |= EIR_GRA;
        update_irq(now);
        return;
    }
    const struct descriptor *descriptor = next_owned(&tx);
    if (!descriptor) {
        return;
    }
    size_t length = descriptor->length;
    if (length == 0 || length > MAX_FRAME || !(descriptor->status & BD_LAST)) {
        give_up("failed", "the ENET was given a Tx descriptor of %zu bytes with status 0x%x",
                length, descriptor->status);
    }
    uint8_t frame[MAX_FRAME];
    memcpy(frame, dma(descriptor->address, length), length);
    OBSERVE(frame_fetched, descriptor->address, length, now)
    if (REGISTER(TFWR) & TFWR_STRFWD) {
        packet_insert_checksums(frame, length, REGISTER(TACC) & TACC_IPCHK,
                                REGISTER(TACC) & TACC_PROCHK);
    }
    event_set(frame_sent, wire_from_board(frame, length, now));
    if (deafness) {
        event_set(look_ahead, frame_sent->at - min(deafness, frame_sent->at - now));
    }
}

static void decide_whether_to_stop(time_ps now) {
    (void)now;
    struct direction ahead = tx;
    advance(&ahead);
    if (ahead.slot == tx.slot || !(descriptor_of(&ahead)->status & BD_OWNED)) {
        deaf_until = frame_sent->at + deafness;
    }
}

static void finish_frame(time_ps now) {
    complete(&tx, now);
    if (now < deaf_until) {
        REGISTER(TDAR) = 0;
    }
    start_frame(now);
}

static bool is_addressed(const uint8_t *frame) {
    uint64_t destination = get_field(frame, ETHERNET_DESTINATION);
    uint64_t own = (uint64_t)REGISTER(PALR) << 16 | REGISTER(PAUR) >> 16;
    return (REGISTER(RCR) & RCR_PROM) || destination == own || destination == BROADCAST_MAC;
}

static bool is_too_long(size_t length) {
    size_t most = REGISTER(RCR) >> 16 & 0x3fff;
    return length + FCS_SIZE > (most ? most : MAX_FL_AT_RESET);
}

/* The count to add to, if the frame goes no further than the FIFO. Only a frame that is whole in
 * there (RSFL is 0) can be discarded for what is found at its end. */
static uint64_t *reason_to_discard(const uint8_t *frame, size_t length, enum flaw flaw) {
    if (length < MIN_FRAME) {
        return &enet_drops.runt;
    }
    if (!is_addressed(frame)) {
        return &enet_drops.rejected;
    }
    uint32_t checks = REGISTER(RSFL) ? 0 : REGISTER(RACC);
    if ((flaw == BAD_FCS || is_too_long(length)) && (checks & RACC_LINEDIS) &&
        !setting_or("nic_passes_errors", 0)) {
        return flaw == BAD_FCS ? &enet_drops.bad_fcs : &enet_drops.oversize;
    }
    return packet_checksums_ok(frame, length, checks & RACC_IPDIS, checks & RACC_PRODIS)
               ? NULL
               : &enet_drops.bad_checksum;
}

static void count_in_mib(enum enet_register counter) {
    if (!(REGISTER(MIBC) & MIBC_DISABLE)) {
        REGISTER(counter) = (uint16_t)(REGISTER(counter) + 1);
    }
}

/* Whether or not it then reaches the driver. No counter is for a wrong checksum. */
static void count_damage(size_t length, enum flaw flaw) {
    if (length < MIN_FRAME) {
        count_in_mib(flaw == BAD_FCS ? RMON_R_FRAG : RMON_R_UNDERSIZE);
    } else if (is_too_long(length)) {
        count_in_mib(flaw == BAD_FCS ? RMON_R_JAB : RMON_R_OVERSIZE);
    } else if (flaw != NO_FLAW) {
        count_in_mib(flaw == BAD_FCS ? IEEE_R_CRC : IEEE_R_MACERR);
    }
}

/* A frame takes as many buffers as it needs. The last one's descriptor has its length and flags. */
void enet_receive(const uint8_t *frame, size_t length, enum flaw flaw, time_ps now) {
    count_damage(length, flaw);
    uint64_t *discarded = reason_to_discard(frame, length, flaw);
    if (discarded) {
        ++*discarded;
        return;
    }
    size_t whole = length + (REGISTER(RCR) & RCR_CRCFWD ? 0 : FCS_SIZE);
    size_t kept = min(whole, TRUNC_FL_AT_RESET);
    uint16_t errors = (flaw == BAD_FCS ? BD_RX_CRC : 0) |
                      (flaw == FIFO_OVERRUN ? BD_RX_OVERRUN : 0) |
                      (is_too_long(length) ? BD_RX_LONG : 0) | (kept < whole ? BD_RX_TRUNCATED : 0);
    for (size_t at = 0; at < kept;) {
        struct descriptor *descriptor = next_owned(&rx);
        if (!descriptor) {
            enet_drops.ring_full++;
            if (!errors) {
                count_in_mib(IEEE_R_MACERR);
            }
            return;
        }
        size_t part = min(kept - at, REGISTER(MRBR));
        size_t from = min(at, length);
        memcpy(dma(descriptor->address, part), frame + from, min(part, length - from));
        OBSERVE(frame_stored, descriptor->address, part, now)
        at += part;
        descriptor->length = at == kept ? kept : part;
        descriptor->status |= at == kept ? BD_LAST | errors : 0;
        complete(&rx, now);
    }
    next_owned(&rx);
}

static void attach(struct irq *irq) {
    line = irq;
    rx.timer = event_new(report_rx);
    tx.timer = event_new(report_tx);
    frame_sent = event_new(finish_frame);
}

static void stop(struct direction *direction) {
    REGISTER(direction->doorbell) = 0;
    direction->slot = 0;
    direction->frames_unreported = 0;
    event_set(direction->timer, NEVER);
}

static void write_control(uint32_t value) {
    /* Not in attach: the plan gives the wire's settings after its devices. */
    deafness = (time_ps)(setting_or("lost_doorbell_ns", 0) * PS_PER_US / 1000);
    if (deafness && !look_ahead) {
        look_ahead = event_new(decide_whether_to_stop);
    }
    REGISTER(ECR) = value;
    if (value & ECR_RESET) {
        memset(registers, 0, sizeof registers);
        REGISTER(MIBC) = MIBC_DISABLE;
    }
    if (!(REGISTER(ECR) & ECR_ETHEREN)) {
        stop(&rx);
        stop(&tx);
        event_set(frame_sent, NEVER);
        if (deafness) {
            event_set(look_ahead, NEVER);
            deaf_until = 0;
        }
    } else if (!(value & ECR_DBSWP)) {
        give_up("failed", "the ENET was enabled with big-endian descriptors");
    }
}

static bool is_modelled(uint32_t offset) {
    for (size_t i = 0; i < COUNT(modelled); i++) {
        if (modelled[i] == offset) {
            return true;
        }
    }
    return false;
}

static bool read_register(uint32_t offset, uint32_t *value, time_ps now) {
    (void)now;
    if (!is_modelled(offset)) {
        return false;
    }
    *value = REGISTER(offset) | (offset == MIBC ? MIBC_IDLE : 0);
    return true;
}

static bool write_register(uint32_t offset, uint32_t value, time_ps now) {
    if (!is_modelled(offset)) {
        return false;
    }
    if (value & refused_bits[offset / 4]) {
        give_up("failed", "the ENET model lacks bits 0x%x of register 0x%x",
                value & refused_bits[offset / 4], offset);
    }
    if (offset == TDAR && now < deaf_until) {
        return true;
    }
    if (offset == ECR) {
        write_control(value);
    } else if (offset == EIR) {
        REGISTER(EIR) &= ~value;
    } else if (offset == RDAR || offset == TDAR) {
        REGISTER(offset) = REGISTER(ECR) & ECR_ETHEREN ? DESCRIPTOR_ACTIVE : 0;
    } else {
        REGISTER(offset) = value;
    }
    if ((offset == TDAR || offset == TCR) && frame_sent->at == NEVER) {
        start_frame(now);
    } else if (offset == RDAR) {
        next_owned(&rx);
    }
    update_irq(now);
    return true;
}

const struct device enet_device = {"enet", attach, read_register, write_register};
