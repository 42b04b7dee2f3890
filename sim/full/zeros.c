#include "full/zeros.h"

#include "hardware/cache.h"
#include "ram.h"

#define CHUNK_SIZE (2U << 20)
#define LAG 8 /* chunks: by then one has been cleared to its end, and has left the caches */

void zeros_note_write(uint64_t physical) {
    static bool *written;
    static size_t recent[LAG];
    static size_t count;
    size_t chunk = (physical - ram_base) / CHUNK_SIZE;
    written = written ? written : allocate(ram_size / CHUNK_SIZE, sizeof *written);
    if (chunk >= ram_size / CHUNK_SIZE || written[chunk]) {
        return;
    }
    written[chunk] = true;
    if (count >= LAG) {
        size_t offset = recent[count % LAG] * CHUNK_SIZE;
        release_zeros(ram + offset, CHUNK_SIZE);
        caches_release(offset / LINE_SIZE, CHUNK_SIZE / LINE_SIZE);
    }
    recent[count++ % LAG] = chunk;
}
