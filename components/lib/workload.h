/* What an application is told beyond `replies` and `work`. */
#pragma once

#include <stdint.h>

#define MAX_WORK_CHOICES 16

struct workload_config {
    uint64_t ratio;   /* packets received for each one that rx_mostly sends */
    uint64_t peer_ip; /* whom tx_initiated calls */
};

struct work_mix {
    uint64_t count; /* 0 if every request has the same work */
    uint64_t passes[MAX_WORK_CHOICES];
    uint64_t weights_up_to[MAX_WORK_CHOICES];
};
