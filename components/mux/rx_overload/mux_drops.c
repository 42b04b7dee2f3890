/* Take every frame, and drop those of a full port, as the thesis does. QEMU's NIC needs this too,
 * since it queues without limit while its ring is full. */
#include "lib/signalling.h"
#include "mux/rx_mux.h"

unsigned rx_overload_room(const struct rx_mux *mux, const struct rx_mux_config *config) {
    (void)mux, (void)config;
    return serving.batch;
}
