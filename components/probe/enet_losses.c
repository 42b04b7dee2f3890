#include "probe/enet_losses.h"

#include "driver/enet_registers.h"
#include "lib/mmio.h"

enum cause { RING_FULL, RUNT, OVERSIZE, BAD_FCS, CAUSES };

static const char *const fields[CAUSES] = {
    ",nic.ring_full=", ",nic.runt=", ",nic.oversize=", ",nic.bad_fcs="};

static const struct {
    enum enet_register offset;
    enum cause cause;
} counters[] = {
    {IEEE_R_MACERR, RING_FULL},  {RMON_R_UNDERSIZE, RUNT}, {RMON_R_FRAG, RUNT},
    {RMON_R_OVERSIZE, OVERSIZE}, {RMON_R_JAB, OVERSIZE},   {IEEE_R_CRC, BAD_FCS},
    {IEEE_R_ALIGN, BAD_FCS},
};

#define COUNTERS (sizeof counters / sizeof *counters)

static uintptr_t registers;
static uint16_t last_read[COUNTERS];
static uint64_t totals[CAUSES];

void losses_update(void) {
    for (size_t i = 0; i < COUNTERS; i++) {
        uint16_t now = mmio_read(registers + counters[i].offset);
        totals[counters[i].cause] += (uint16_t)(now - last_read[i]);
        last_read[i] = now;
    }
}

void losses_start(uintptr_t enet_registers) {
    registers = enet_registers;
    losses_update();
    for (int cause = 0; cause < CAUSES; cause++) {
        totals[cause] = 0;
    }
}

void losses_describe(struct text *text) {
    for (int cause = 0; cause < CAUSES; cause++) {
        if (totals[cause]) {
            text_add_number(text, fields[cause], totals[cause]);
        }
    }
}

bool losses_bus_error(void) { return mmio_read(registers + EIR) & EIR_EBERR; }
