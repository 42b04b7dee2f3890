/* What the targets that run a component share. */
#pragma once

#include "check.h"
#include "fuzz.h"
#include "kernel.h"
#include "lib/ethernet.h"
#include "peer.h"

/* A real program is linked with one mode from a folder. A target is linked with several, so that
 * its input can choose. tools/fuzz.py puts each mode's name before those of its functions. */
#define IN_MODE(mode, function) extern __typeof__(function) mode##_##function

/* Also chooses the signalling, and gives the component a page for its drop counts. */
struct serving_config take_serving(void);

/* Notify the component unasked, as a peer may, and let it run. */
void prod(microkit_channel channel);

/* Fill a buffer with a frame from the input, of any length that Ethernet allows. The rest of the
 * buffer is forbidden until the next call. */
uint32_t fill_frame(uint8_t *buffer);

/* As a peer that breaks the protocol: any descriptor, and any value in the words that it writes. */
void abuse_as_producer(const struct queue_config *queue);
void abuse_as_consumer(const struct queue_config *queue);
