/* Which way a copier faces. It is linked with one of copier/direction/. */
#pragma once

#include "lib/link.h"

/* The start of a frame, as far as its last source address. */
struct header {
    uint8_t bytes[32];
};

void direction_open(struct receiver *from);

/* May this frame pass? If so, direction_seal must get the same `checked` once it is copied. */
bool direction_admits(const struct host_config *sender, const uint8_t *frame,
                      struct header *checked);
void direction_seal(uint8_t *copy, const struct header *checked);
