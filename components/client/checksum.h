/* The Internet checksum's sum, in the machine's byte order and not yet complemented. */
#pragma once

#include <stdint.h>

/* Adding a number to itself turned by half leaves the folded sum in the upper half. */
static inline uint16_t fold_sum(uint64_t sum) {
    uint32_t half = (sum + __builtin_rotateleft64(sum, 32)) >> 32;
    return (half + __builtin_rotateleft32(half, 16)) >> 16;
}

uint16_t sum_of_any_size(const void *data, int size);

/* Every packet has an IP header, whose sum takes fewer instructions than a call. */
static inline uint16_t ones_complement_sum(const void *data, int size) {
    uint32_t header[5];
    if (size != sizeof header) {
        return sum_of_any_size(data, size);
    }
    __builtin_memcpy(header, data, sizeof header);
    return fold_sum((uint64_t)header[0] + header[1] + header[2] + header[3] + header[4]);
}

/* The sum is not yet folded, and has room for more to be added. */
uint64_t copy_and_sum(void *to, const void *from, int size);
