/* Take every frame, and drop those of a full port, as the thesis does. QEMU's NIC needs this too,
 * since it queues without limit while its ring is full. */
#include "lib/signalling.h"
#include "mux/rx_mux.h"

void rx_overload_open(const struct rx_mux_config *config) { (void)config; }

unsigned rx_overload_limit(unsigned most_room) {
    (void)most_room;
    return serving.batch;
}

void rx_overload_dropped(const struct rx_port *port) { (void)port; }

void rx_overload_step_ended(struct rx_mux *mux) { (void)mux; }
