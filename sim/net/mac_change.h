/* The load generator's host takes another MAC address mac_change_ms into the load, and says so in
 * ARP broadcasts of the kind numbered mac_change_arp. The rest of the simulator goes on using
 * LOAD_MAC, and its frames are rewritten here. */
#pragma once

#include "base.h"

void mac_change_start(time_ps first_request);

void mac_change_to_board(uint8_t *frame);

/* The frame as the load is to see it, or NULL if it was sent to the old address. */
const uint8_t *mac_change_from_board(const uint8_t *frame, size_t length);
