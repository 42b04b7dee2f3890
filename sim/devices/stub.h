/* Stand-ins for devices that have no model. A stub ignores writes, reads as constants, and never
 * interrupts. It hides any model at its address. */
#pragma once

#include "base.h"

/* The rest of a line of the plan:
 *     stub ADDRESS SIZE COUNT OFFSET VALUE OFFSET VALUE ...
 * Each value is of a 32-bit register. All others read as 0. */
void stub_read(void);

/* Of any width. False if no stub is there. */
bool stub_access(uint64_t physical, uint8_t *data, size_t size, bool write);
