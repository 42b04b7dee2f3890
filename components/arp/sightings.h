/* The hosts that ARP has seen in broadcasts, which no client gets. Each client has a table of its
 * own that only ARP can write, and reads it in passing: it needs no signal, since a MAC address
 * matters only when there is something to send. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_SIGHTINGS 32

/* Each word ends in the sighting's number, by which a reader knows that they belong together. */
struct sighting {
    _Atomic uint64_t ip;  /* << 32 */
    _Atomic uint64_t mac; /* << 16 */
};

struct sightings {
    _Atomic uint32_t latest; /* number, which wraps */
    _Atomic uint32_t count;
    struct sighting hosts[MAX_SIGHTINGS];
};

/* A host that is not in the table enters it only if `wanted`, in place of the least recent. */
void sightings_record(struct sightings *table, uint32_t ip, uint64_t mac, bool wanted);

/* False if it is no later than number `known`, or is being written and so will be later still. */
static inline bool sighting_read(const struct sighting *host, uint32_t known, uint32_t *ip,
                                 uint64_t *mac) {
    uint64_t ip_word = atomic_load(&host->ip);
    uint64_t mac_word = atomic_load(&host->mac);
    *ip = ip_word >> 32;
    *mac = mac_word >> 16;
    return (int32_t)((uint32_t)ip_word - known) > 0 && (uint16_t)ip_word == (uint16_t)mac_word;
}
