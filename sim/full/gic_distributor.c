#include <string.h>

#include "full/gic.h"
#include "irq.h"

#define FRAME_SIZE 0x10000ULL
#define FEWEST_BANKS 5 /* an i.MX8M has 128 SPIs */
#define MOST_BANKS 32

/* The distributor has them all. A redistributor has those from IGROUPR on in its second frame. */
enum gic_register {
    CTLR = 0x0000,
    TYPER = 0x0004,
    IIDR = 0x0008,
    TYPER2 = 0x000c,
    GICR_TYPER = 0x0008,
    GICR_WAKER = 0x0014,
    IGROUPR = 0x0080,
    ISENABLER = 0x0100,
    ICENABLER = 0x0180,
    ISPENDR = 0x0200,
    ICPENDR = 0x0280,
    ISACTIVER = 0x0300,
    ICACTIVER = 0x0380,
    IPRIORITYR = 0x0400,
    ITARGETSR = 0x0800,
    ICFGR = 0x0c00,
    IGRPMODR = 0x0d00,
    IROUTER = 0x6000,
    IROUTER_END = 0x8000,
    PIDR2 = 0xffe8,
};

#define CTLR_ENABLE (1U << 1)
#define CTLR_AFFINITY_ROUTING (1U << 4)
#define TYPER_TWO_SECURITY_STATES (1U << 10)
#define TYPER_16_BIT_IDS (15U << 19)
#define TYPER_LAST (1U << 4)
#define ROUTE_TO_ANY (1U << 31)
#define ARM_IMPLEMENTER 0x43b
#define VERSION_3 0x3b
#define SGIS 0xffffU

/* 32 interrupts. The first bank is each core's own. */
static struct bank {
    uint32_t enabled;
    uint32_t latched;
    uint32_t level;
    uint32_t active;
    uint32_t edge;
    uint8_t priority[32];
    uint32_t route[32];
} private[MAX_CORES], shared[MOST_BANKS];

static unsigned bank_count = FEWEST_BANKS;
static bool forwards;
static uint64_t distributor;
static uint64_t redistributors;

void gic_init(void) {
    distributor = (uint64_t)setting("gic_distributor");
    redistributors = (uint64_t)setting("gic_redistributors");
    for (size_t i = 0; i < irq_count; i++) {
        bank_count = max(bank_count, irqs[i].number / 32 + 1);
    }
    for (unsigned core = 0; core < core_count; core++) {
        private[core].edge = SGIS;
    }
}

static struct bank *bank_of(unsigned core, unsigned number) {
    return number < FIRST_SPI ? &private[core] : &shared[number / 32];
}

static uint32_t pending_in(const struct bank *bank) {
    return bank->latched | (bank->level & ~bank->edge);
}

/* One that may go to any core goes to the first. */
static unsigned target_of(unsigned number) {
    uint32_t route = shared[number / 32].route[number % 32];
    return route & ROUTE_TO_ANY ? 0 : route;
}

static void signal_target(unsigned number, time_ps now) {
    if (target_of(number) < core_count) {
        gic_signal(&processors[target_of(number)], now);
    }
}

static bool drive(struct bank *bank, unsigned number, bool level) {
    uint32_t mask = 1U << number % 32;
    bool changes = level != !!(bank->level & mask);
    bank->level ^= changes ? mask : 0;
    bank->latched |= changes && level ? bank->edge & mask : 0;
    return changes;
}

void gic_drive_shared(unsigned number, bool level, time_ps now) {
    drive(&shared[number / 32], number, level);
    signal_target(number, now);
}

void gic_drive_private(struct processor *p, unsigned number, bool level, time_ps now) {
    if (drive(&private[p->core->index], number, level)) {
        gic_signal(p, now);
    }
}

void gic_make_pending(struct processor *p, unsigned number, time_ps now) {
    private[p->core->index].latched |= 1U << number;
    gic_signal(p, now);
}

unsigned gic_first_pending(unsigned core, unsigned *priority) {
    unsigned first = NO_INTERRUPT;
    *priority = UINT8_MAX;
    for (unsigned base = 0; forwards && base < 32 * bank_count; base += 32) {
        const struct bank *bank = bank_of(core, base);
        for (uint32_t ready = pending_in(bank) & bank->enabled & ~bank->active; ready;
             ready &= ready - 1) {
            unsigned at = __builtin_ctz(ready);
            if (bank->priority[at] < *priority && (!base || target_of(base + at) == core)) {
                first = base + at;
                *priority = bank->priority[at];
            }
        }
    }
    return first;
}

void gic_set_active(struct processor *p, unsigned number, bool active, time_ps now) {
    if (number >= 32 * bank_count) {
        return;
    }
    struct bank *bank = bank_of(p->core->index, number);
    uint32_t mask = 1U << number % 32;
    bank->active = active ? bank->active | mask : bank->active & ~mask;
    bank->latched &= active ? ~mask : ~0U;
    if (number >= FIRST_SPI) {
        signal_target(number, now);
    }
}

/* A register with a bit for each interrupt. A read has 0 for its value. */
static uint32_t access_bits(struct bank *bank, unsigned kind, uint32_t value) {
    uint32_t *field = kind < ISPENDR     ? &bank->enabled
                      : kind < ISACTIVER ? &bank->latched
                                         : &bank->active;
    *field = kind & 0x80 ? *field & ~value : *field | value;
    return field == &bank->latched ? pending_in(bank) : *field;
}

static uint32_t access_triggers(struct bank *bank, unsigned first, uint32_t value, bool write) {
    uint32_t triggers = 0;
    for (unsigned i = 0; i < 16; i++) {
        uint32_t mask = 1U << (first + i) % 32;
        if (write && first >= FIRST_PPI) {
            bank->edge = bit(value, 2 * i + 1) ? bank->edge | mask : bank->edge & ~mask;
        }
        triggers |= bank->edge & mask ? 2U << 2 * i : 0;
    }
    return triggers;
}

/* `own` is a redistributor's bank. The registers of interrupts that are elsewhere read as 0. */
static bool access_interrupts(struct bank *own, uint32_t offset, uint32_t *value, size_t size,
                              bool write) {
    unsigned first = offset < IPRIORITYR  ? offset % 0x80 * 8
                     : offset < ITARGETSR ? offset - IPRIORITYR
                     : offset < IGRPMODR  ? (offset - ICFGR) * 4
                                          : (offset - IROUTER) / 8;
    bool is_here = own ? first < FIRST_SPI : first >= FIRST_SPI && first < 32 * bank_count;
    struct bank *bank = !is_here ? &(struct bank){0} : own ? own : &shared[first / 32];
    if (offset >= IPRIORITYR && offset < ITARGETSR) {
        uint32_t kept = *value & PRIORITY_MASK * 0x01010101U;
        memcpy(write ? (void *)&bank->priority[first % 32] : value,
               write ? (void *)&kept : &bank->priority[first % 32], size);
        return true;
    }
    if (offset >= IGROUPR &&
        offset < IPRIORITYR) { /* groups are the secure world's to see and set */
        *value = offset < ISENABLER ? 0 : access_bits(bank, offset & ~0x7fU, *value);
    } else if (offset >= ICFGR && offset < IGRPMODR) {
        *value = access_triggers(bank, first, *value, write);
    } else if (offset >= IROUTER && offset < IROUTER_END) {
        uint32_t *route = offset % 8 ? &(uint32_t){0} : &bank->route[first % 32];
        *value = *route = write ? *value : *route;
    } else {
        return false;
    }
    return size == sizeof *value;
}

static bool access_distributor(uint32_t offset, uint32_t *value, size_t size, bool write) {
    switch (offset) {
    case CTLR:
        forwards = write ? *value & CTLR_ENABLE : forwards;
        return *value = CTLR_AFFINITY_ROUTING | (forwards ? CTLR_ENABLE : 0), true;
    case TYPER:
        return *value = TYPER_16_BIT_IDS | TYPER_TWO_SECURITY_STATES | (bank_count - 1), true;
    case TYPER2: /* reserved before GICv4.1 */
        return *value = 0, true;
    case IIDR:
        return *value = ARM_IMPLEMENTER, true;
    case PIDR2:
        return *value = VERSION_3, true;
    default:
        return access_interrupts(NULL, offset, value, size, write);
    }
}

static bool access_redistributor(unsigned core, uint32_t offset, uint32_t *value, size_t size,
                                 bool write) {
    switch (offset) {
    case CTLR:
    case GICR_WAKER:
        return *value = 0, true;
    case GICR_TYPER:
        return *value = core << 8 | (core + 1 == core_count ? TYPER_LAST : 0), true;
    case GICR_TYPER + 4:
        return *value = core, true;
    case PIDR2:
        return *value = VERSION_3, true;
    default:
        return offset >= FRAME_SIZE &&
               access_interrupts(&private[core], offset - FRAME_SIZE, value, size, write);
    }
}

static bool access_word(uint64_t physical, uint8_t *data, size_t size, bool write) {
    uint64_t core = (physical - redistributors) / (2 * FRAME_SIZE);
    uint32_t value = 0;
    memcpy(&value, data, write ? size : 0);
    bool known =
        physical - distributor < FRAME_SIZE
            ? access_distributor(physical - distributor, &value, size, write)
            : core < core_count &&
                  access_redistributor(core, (physical - redistributors) % (2 * FRAME_SIZE), &value,
                                       size, write);
    memcpy(data, &value, write ? 0 : size);
    return known;
}

bool gic_access(uint64_t physical, uint8_t *data, size_t size, bool write, time_ps now) {
    for (size_t done = 0; done < size; done += 4) {
        if (!access_word(physical + done, data + done, min(size, 4), write)) {
            return false;
        }
    }
    for (unsigned core = 0; write && core < core_count; core++) {
        gic_signal(&processors[core], now);
    }
    return true;
}
