/* Copying a frame from lwIP into a Tx buffer. */
#pragma once

#include <stdint.h>

struct pbuf;

void copy_frame(uint8_t *to, const struct pbuf *frame);

/* The same for a NIC that can't fill in UDP's and TCP's checksums, which lwIP must leave at 0. */
void copy_frame_with_checksum(uint8_t *to, const struct pbuf *frame);
