/* Another host on the switch, which broadcasts ARP requests while the load lasts. It sends
 * broadcasts_per_s, at random times. They are for nobody's address or, with broadcasts_ask_client,
 * for each flow's in turn. */
#pragma once

#include "base.h"

#define FLOOD_MAC 0x02000000ff02ULL

void flood_start(time_ps first_request);

/* True if the frame is an answer to it. */
bool flood_receive(const uint8_t *frame, size_t length);
