/* A line that user code maps both cached and uncached. While it is dirty, the uncached mapping sees
 * what DRAM still holds. RAM has the cached bytes as ever, so DRAM's are kept here. */
#include <string.h>

#include "cpu/transfer.h"
#include "ram.h"

/* One that is pushed out of here is as if it had been written back. */
static struct copy {
    const struct line *line;
    uint8_t bytes[LINE_SIZE];
} copies[16];
static size_t oldest;

static struct copy *copy_of(const struct line *line) {
    for (struct copy *copy = copies; copy < copies + COUNT(copies); copy++) {
        if (copy->line == line) {
            return copy;
        }
    }
    return NULL;
}

uint8_t *aliased_bytes(uint64_t offset, bool write, bool cached) {
    const struct line *line = &lines[offset >> LINE_BITS];
    struct copy *copy = is_dirty(line) || (cached && write) ? copy_of(line) : NULL;
    if (cached && write && !is_dirty(line)) {
        copy = copy ? copy : &copies[oldest++ % COUNT(copies)];
        copy->line = line;
        memcpy(copy->bytes, ram + offset - offset % LINE_SIZE, LINE_SIZE);
    }
    return copy && !cached ? copy->bytes + offset % LINE_SIZE : ram + offset;
}
