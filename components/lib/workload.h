/* What an application is told beyond `replies` and `work`. */
#pragma once

#include <stdint.h>

struct workload_config {
    uint64_t ratio;   /* packets received for each one that rx_mostly sends */
    uint64_t peer_ip; /* whom tx_initiated calls */
};
