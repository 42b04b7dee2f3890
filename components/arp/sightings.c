#include "arp/sightings.h"

#include <stddef.h>

static struct sighting *place_for(struct sightings *table, uint32_t ip, bool wanted) {
    uint32_t count = table->count;
    uint32_t latest = table->latest;
    struct sighting *oldest = table->hosts;
    for (struct sighting *host = table->hosts; host < table->hosts + count; host++) {
        if (host->ip >> 32 == ip) {
            return host;
        }
        oldest = latest - (uint32_t)host->ip > latest - (uint32_t)oldest->ip ? host : oldest;
    }
    if (!wanted) {
        return NULL;
    }
    if (count == MAX_SIGHTINGS) {
        return oldest;
    }
    table->count = count + 1;
    return &table->hosts[count];
}

/* Even if nothing has changed here: the client may have heard otherwise in a unicast. */
void sightings_record(struct sightings *table, uint32_t ip, uint64_t mac, bool wanted) {
    struct sighting *host = place_for(table, ip, wanted);
    if (host) {
        uint32_t number = table->latest + 1;
        host->mac = mac << 16 | (uint16_t)number;
        host->ip = (uint64_t)ip << 32 | number;
        table->latest = number;
    }
}
