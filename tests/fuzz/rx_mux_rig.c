#include "rx_mux_rig.h"

#include "mux/rx_mux.h"
#include "rig.h"

IN_MODE(nic_drops, rx_overload_room);
IN_MODE(mux_drops, rx_overload_room);

bool nic_never_drops;

unsigned rx_overload_room(const struct rx_mux *mux, const struct rx_mux_config *config) {
    return signalling == SIGNAL_LAZY && !nic_never_drops ? nic_drops_rx_overload_room(mux, config)
                                                         : mux_drops_rx_overload_room(mux, config);
}
