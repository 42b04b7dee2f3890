/* From the Rx mux, which lends its own buffers and has routed each frame, to a client. */
#include "copier/direction.h"

void direction_open(struct receiver *from) { (void)from; }

bool direction_admits(const struct host_config *sender, const uint8_t *frame,
                      struct header *checked) {
    (void)sender, (void)frame, (void)checked;
    return true;
}

void direction_seal(uint8_t *copy, const struct header *checked) { (void)copy, (void)checked; }
