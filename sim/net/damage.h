/* Damage to IP packets on their way to the board. Each of these settings is a share of them:
 * bad_fcs, bad_ip_checksum, bad_transport_checksum, runt, oversize (to oversize_bytes, with the
 * FCS) and overrun. */
#pragma once

#include "devices/nic.h"

#define LONGEST_OVERSIZE 16383

void damage_start(void);

/* `frame` has room for MAX_FRAME bytes. An oversize frame's further bytes are not stored. */
enum flaw damage(uint8_t *frame, size_t *length);
