/* Putting frames on the Tx ring: the part of the driver that the two-threaded one splits off. */
#pragma once

#include <stdbool.h>

#include "lib/queue.h"

/* A direct client's frames of a bad length are put in `returns`. */
void transmit_open(const struct link_config *link, const struct queue_config *slot_queue,
                   struct producer *returns);
bool transmit_step(void);
