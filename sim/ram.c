#include "ram.h"

#include <sys/mman.h>
#include <unistd.h>

uint8_t *ram;
uint64_t ram_base;
uint64_t ram_size;

void ram_init(void) {
    ram_base = (uint64_t)setting("ram_base");
    ram_size = (uint64_t)setting("ram_size");
    ram = allocate_lazily(ram_size); /* the host may have less RAM than the board */
}

static void *map_zeros(void *at, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    void *memory = mmap(at, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return allocated(memory == MAP_FAILED ? NULL : memory);
}

void *allocate_lazily(size_t size) { return map_zeros(NULL, size); }

static bool is_zero(const uint64_t *words, size_t size) {
    return !*words && same_bytes(words, words + 1, size - sizeof *words);
}

void release_zeros(void *pages, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *bytes = pages;
    for (size_t from = 0, to = 0; from < size; from = to += page) {
        while (to + page <= size && is_zero((const uint64_t *)(bytes + to), page)) {
            to += page;
        }
        if (to > from) {
            map_zeros(bytes + from, to - from);
        }
    }
}
