#include "ram.h"

#include <sys/mman.h>

uint8_t *ram;
uint64_t ram_base;
uint64_t ram_size;

void ram_init(void) {
    ram_base = (uint64_t)setting("ram_base");
    ram_size = (uint64_t)setting("ram_size");
    /* The host backs only the pages that are touched, and may have less RAM than the board. */
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    ram = mmap(NULL, ram_size, PROT_READ | PROT_WRITE, flags, -1, 0);
    ram = allocated(ram == MAP_FAILED ? NULL : ram);
}
