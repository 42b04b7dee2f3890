/* Putting frames on the Tx ring: the part of the driver that the two-threaded one splits off. */
#pragma once

#include <stdbool.h>

#include "lib/queue.h"

/* A direct client's frames of a bad length are put in `returns`. */
void transmit_open(const struct link_config *link, struct producer *returns);

/* That many more slots of the Tx ring are free. At first none is. */
void transmit_add_slots(uint32_t count);

bool transmit_step(void);

/* After a step that did not fill its batch: did it leave a frame, for want of a slot? */
bool transmit_lacks_slots(void);
