/* Keeping lwIP's ARP cache right where lwIP would not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arp/sightings.h"
#include "lwip/netif.h"

/* A restart empties the cache. Under load the answer to lwIP's request may be dropped, and it would
 * ask again only a second later. So for that second it is told whom each frame came from.
 * False once that is no longer needed. */
bool relearn_from(const uint8_t *frame, uint32_t length, struct netif *interface);

/* Correct the entries of the hosts that ARP has seen since the last call. */
void relearn_sighted(struct sightings *table, struct netif *interface);
