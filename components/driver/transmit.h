/* Putting frames on the Tx ring: the part of the driver that the two-threaded one splits off. */
#pragma once

#include <stdbool.h>

#include "lib/queue.h"

/* With a `base`, frames come straight from a client and are checked as the Tx mux would check
 * them. Those of a bad length are put in `returns`. */
void transmit_open(const struct link_config *link, const struct queue_config *slot_queue,
                   uint32_t base, struct producer *returns);
bool transmit_step(void);
