/* The i.MX ENET: ring 0 with legacy descriptors, interrupt coalescing and checksum offload.
 * DMA takes no time. Use that would wedge the real device ends the run. With the setting
 * nic_passes_errors, it takes no notice of RACC's LINEDIS. */
#include <string.h>

#include "devices/nic.h"
#include "events.h"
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
static const uint32_t refused_bits[REGISTERS_END / 4] = {
    [ECR / 4] = ECR_EN1588,        [RCR / 4] = RCR_LOOP,      [TXIC0 / 4] = IC_SYSTEM_CLOCK,
    [RXIC0 / 4] = IC_SYSTEM_CLOCK, [TACC / 4] = TACC_SHIFT16, [RACC / 4] = RACC_SHIFT16};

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

struct enet {
    struct device device;
    uint32_t registers[REGISTERS_END / 4];
    struct direction rx;
    struct direction tx;
    struct event *frame_sent;

    /* With the setting lost_doorbell_ns, the transmitter decides to stop that long before its last
     * frame ends, and takes no notice of TDAR from then until that long after. */
    time_ps deafness;
    time_ps deaf_until;
    struct event *look_ahead;
};

#define REGISTER(offset) enet->registers[(offset) / 4]

static void update_irq(struct enet *enet, time_ps now) {
    irq_drive(enet->device.irq, REGISTER(EIR) & REGISTER(EIMR), now);
}

static void report(struct enet *enet, struct direction *direction, time_ps now) {
    direction->frames_unreported = 0;
    event_set(direction->timer, NEVER);
    REGISTER(EIR) |= direction->event_bit;
    update_irq(enet, now);
}

static void report_rx(void *owner, time_ps now) {
    struct enet *enet = owner;
    report(enet, &enet->rx, now);
}

static void report_tx(void *owner, time_ps now) {
    struct enet *enet = owner;
    report(enet, &enet->tx, now);
}

static void *dma(uint32_t address, size_t size) {
    void *memory = ram_at(address, size);
    if (!memory) {
        give_up("failed", "ENET bus error: DMA at 0x%x", address);
    }
    return memory;
}

static struct descriptor *descriptor_of(const struct enet *enet,
                                        const struct direction *direction) {
    return dma(REGISTER(direction->ring_start) + direction->slot * sizeof(struct descriptor),
               sizeof(struct descriptor));
}

/* On meeting a descriptor that is not its own, the device stops until the doorbell is rung. */
static struct descriptor *next_owned(struct enet *enet, const struct direction *direction) {
    if (REGISTER(direction->doorbell) && !(descriptor_of(enet, direction)->status & BD_OWNED)) {
        REGISTER(direction->doorbell) = 0;
    }
    return REGISTER(direction->doorbell) ? descriptor_of(enet, direction) : NULL;
}

static void advance(const struct enet *enet, struct direction *direction) {
    direction->slot = descriptor_of(enet, direction)->status & BD_WRAP ? 0 : direction->slot + 1;
}

static void complete(struct enet *enet, struct direction *direction, time_ps now) {
    descriptor_of(enet, direction)->status &= ~BD_OWNED;
    advance(enet, direction);
    uint32_t coalescing = REGISTER(direction->coalescing);
    if (!(coalescing & IC_ENABLE) || ++direction->frames_unreported >= (coalescing >> 20 & 0xff)) {
        report(enet, direction, now);
    } else if (direction->frames_unreported == 1) {
        event_set(direction->timer, now + (coalescing & 0xffff) * COALESCING_TICK);
    }
}

static void start_frame(struct enet *enet, time_ps now) {
    if (REGISTER(TCR) & TCR_GTS) { /* a graceful stop, between frames */
        REGISTER(EIR) |= EIR_GRA;
        update_irq(enet, now);
        return;
    }
    const struct descriptor *descriptor = next_owned(enet, &enet->tx);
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
    OBSERVE(dma_fetched, &enet->device, descriptor->address, length, now)
    if (REGISTER(TFWR) & TFWR_STRFWD) {
        packet_insert_checksums(frame, length, REGISTER(TACC) & TACC_IPCHK,
                                REGISTER(TACC) & TACC_PROCHK);
    }
    event_set(enet->frame_sent, wire_from_board(frame, length, now));
    if (enet->deafness) {
        event_set(enet->look_ahead,
                  enet->frame_sent->at - min(enet->deafness, enet->frame_sent->at - now));
    }
}

static void decide_whether_to_stop(void *owner, time_ps now) {
    (void)now;
    struct enet *enet = owner;
    struct direction ahead = enet->tx;
    advance(enet, &ahead);
    if (ahead.slot == enet->tx.slot || !(descriptor_of(enet, &ahead)->status & BD_OWNED)) {
        enet->deaf_until = enet->frame_sent->at + enet->deafness;
    }
}

static void finish_frame(void *owner, time_ps now) {
    struct enet *enet = owner;
    complete(enet, &enet->tx, now);
    if (now < enet->deaf_until) {
        REGISTER(TDAR) = 0;
    }
    start_frame(enet, now);
}

/* The top six bits of the address's CRC-32, not inverted, index one of two tables of 64 bits. */
static bool is_in_hash_table(const struct enet *enet, const uint8_t *address) {
    uint32_t crc = UINT32_MAX;
    for (unsigned i = 0; i < 48; i++) {
        crc = crc >> 1 ^ ((crc ^ address[i / 8] >> i % 8) & 1 ? 0xedb88320 : 0);
    }
    bool is_group = address[0] & 1;
    enum enet_register half = crc >> 31 ? (is_group ? GAUR : IAUR) : (is_group ? GALR : IALR);
    return REGISTER(half) >> (crc >> 26 & 31) & 1;
}

static bool is_addressed(const struct enet *enet, const uint8_t *frame) {
    uint64_t destination = get_field(frame, ETHERNET_DESTINATION);
    uint64_t own = (uint64_t)REGISTER(PALR) << 16 | REGISTER(PAUR) >> 16;
    return (REGISTER(RCR) & RCR_PROM) || destination == own || destination == BROADCAST_MAC ||
           is_in_hash_table(enet, frame);
}

static bool is_too_long(const struct enet *enet, size_t length) {
    size_t most = REGISTER(RCR) >> 16 & 0x3fff;
    return length + FCS_SIZE > (most ? most : MAX_FL_AT_RESET);
}

/* The count to add to, if the frame goes no further than the FIFO. Only a frame that is whole in
 * there (RSFL is 0) can be discarded for what is found at its end. */
static uint64_t *reason_to_discard(struct enet *enet, const uint8_t *frame, size_t length,
                                   enum flaw flaw) {
    if (length < MIN_FRAME) {
        return &enet->device.counters[DROP_RUNT];
    }
    if (!is_addressed(enet, frame)) {
        return &enet->device.counters[DROP_REJECTED];
    }
    uint32_t checks = REGISTER(RSFL) ? 0 : REGISTER(RACC);
    if ((flaw == BAD_FCS || is_too_long(enet, length)) && (checks & RACC_LINEDIS) &&
        !setting_or("nic_passes_errors", 0)) {
        return flaw == BAD_FCS ? &enet->device.counters[DROP_BAD_FCS]
                               : &enet->device.counters[DROP_OVERSIZE];
    }
    return packet_checksums_ok(frame, length, checks & RACC_IPDIS, checks & RACC_PRODIS)
               ? NULL
               : &enet->device.counters[DROP_BAD_CHECKSUM];
}

static void count_in_mib(struct enet *enet, enum enet_register counter) {
    if (!(REGISTER(MIBC) & MIBC_DISABLE)) {
        REGISTER(counter) = (uint16_t)(REGISTER(counter) + 1);
    }
}

/* Whether or not it then reaches the driver. No counter is for a wrong checksum. */
static void count_damage(struct enet *enet, size_t length, enum flaw flaw) {
    if (length < MIN_FRAME) {
        count_in_mib(enet, flaw == BAD_FCS ? RMON_R_FRAG : RMON_R_UNDERSIZE);
    } else if (is_too_long(enet, length)) {
        count_in_mib(enet, flaw == BAD_FCS ? RMON_R_JAB : RMON_R_OVERSIZE);
    } else if (flaw != NO_FLAW) {
        count_in_mib(enet, flaw == BAD_FCS ? IEEE_R_CRC : IEEE_R_MACERR);
    }
}

/* A frame takes as many buffers as it needs. The last one's descriptor has its length and flags. */
static void receive(struct device *device, const uint8_t *frame, size_t length, enum flaw flaw,
                    time_ps now) {
    struct enet *enet = (struct enet *)device;
    count_damage(enet, length, flaw);
    uint64_t *discarded = reason_to_discard(enet, frame, length, flaw);
    if (discarded) {
        ++*discarded;
        return;
    }
    size_t whole = length + (REGISTER(RCR) & RCR_CRCFWD ? 0 : FCS_SIZE);
    size_t kept = min(whole, TRUNC_FL_AT_RESET);
    uint16_t errors =
        (flaw == BAD_FCS ? BD_RX_CRC : 0) | (flaw == FIFO_OVERRUN ? BD_RX_OVERRUN : 0) |
        (is_too_long(enet, length) ? BD_RX_LONG : 0) | (kept < whole ? BD_RX_TRUNCATED : 0);
    for (size_t at = 0; at < kept;) {
        struct descriptor *descriptor = next_owned(enet, &enet->rx);
        if (!descriptor) {
            enet->device.counters[DROP_RING_FULL]++;
            if (!errors) {
                count_in_mib(enet, IEEE_R_MACERR);
            }
            return;
        }
        size_t part = min(kept - at, REGISTER(MRBR));
        size_t from = min(at, length);
        memcpy(dma(descriptor->address, part), frame + from, min(part, length - from));
        OBSERVE(dma_stored, device, descriptor->address, part, now)
        at += part;
        descriptor->length = at == kept ? kept : part;
        descriptor->status |= at == kept ? BD_LAST | errors : 0;
        complete(enet, &enet->rx, now);
    }
    next_owned(enet, &enet->rx);
}

static void init(struct device *device) {
    struct enet *enet = (struct enet *)device;
    enet->rx = (struct direction){
        .ring_start = RDSR, .doorbell = RDAR, .coalescing = RXIC0, .event_bit = EIR_RXF};
    enet->tx = (struct direction){
        .ring_start = TDSR, .doorbell = TDAR, .coalescing = TXIC0, .event_bit = EIR_TXF};
    enet->rx.timer = event_new_for(enet, report_rx);
    enet->tx.timer = event_new_for(enet, report_tx);
    enet->frame_sent = event_new_for(enet, finish_frame);
}

static void stop(struct enet *enet, struct direction *direction) {
    REGISTER(direction->doorbell) = 0;
    direction->slot = 0;
    direction->frames_unreported = 0;
    event_set(direction->timer, NEVER);
}

static void write_control(struct enet *enet, uint32_t value) {
    /* Not in init: the plan gives the wire's settings after its devices. */
    enet->deafness = (time_ps)(setting_or("lost_doorbell_ns", 0) * PS_PER_US / 1000);
    if (enet->deafness && !enet->look_ahead) {
        enet->look_ahead = event_new_for(enet, decide_whether_to_stop);
    }
    REGISTER(ECR) = value;
    if (value & ECR_RESET) {
        memset(enet->registers, 0, sizeof enet->registers);
        REGISTER(MIBC) = MIBC_DISABLE;
    }
    if (!(REGISTER(ECR) & ECR_ETHEREN)) {
        stop(enet, &enet->rx);
        stop(enet, &enet->tx);
        event_set(enet->frame_sent, NEVER);
        if (enet->deafness) {
            event_set(enet->look_ahead, NEVER);
            enet->deaf_until = 0;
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

static bool read_register(struct device *device, uint32_t offset, uint32_t *value, time_ps now) {
    (void)now;
    const struct enet *enet = (const struct enet *)device;
    if (!is_modelled(offset)) {
        return false;
    }
    *value = REGISTER(offset) | (offset == MIBC ? MIBC_IDLE : 0);
    return true;
}

static bool write_register(struct device *device, uint32_t offset, uint32_t value, time_ps now) {
    struct enet *enet = (struct enet *)device;
    if (!is_modelled(offset)) {
        return false;
    }
    if (value & refused_bits[offset / 4]) {
        give_up("failed", "the ENET model lacks bits 0x%x of register 0x%x",
                value & refused_bits[offset / 4], offset);
    }
    if (offset == TDAR && now < enet->deaf_until) {
        return true;
    }
    if (offset == ECR) {
        write_control(enet, value);
    } else if (offset == EIR) {
        REGISTER(EIR) &= ~value;
    } else if (offset == RDAR || offset == TDAR) {
        REGISTER(offset) = REGISTER(ECR) & ECR_ETHEREN ? DESCRIPTOR_ACTIVE : 0;
    } else {
        REGISTER(offset) = value;
    }
    if ((offset == TDAR || offset == TCR) && enet->frame_sent->at == NEVER) {
        start_frame(enet, now);
    } else if (offset == RDAR) {
        next_owned(enet, &enet->rx);
    }
    update_irq(enet, now);
    return true;
}

static const struct nic_model as_nic = {
    .receive = receive,
    .descriptor =
        {
            .size = sizeof(struct descriptor),
            .address_offset = offsetof(struct descriptor, address),
            .owned_offset = offsetof(struct descriptor, status) + 1,
            .owned_mask = BD_OWNED >> 8,
        },
};

const struct device_model enet_model = {
    .name = "enet",
    .size = sizeof(struct enet),
    .read = read_register,
    .write = write_register,
    .init = init,
    .nic = &as_nic,
    .counter_names = {NIC_DROP_NAMES},
};
