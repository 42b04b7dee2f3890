#include "devices/stub.h"

#include "plan.h"

struct constant {
    uint64_t offset;
    uint32_t value;
};

struct stub {
    const struct stub *next;
    uint64_t base;
    uint64_t size;
    size_t count;
    struct constant *constants;
};

static const struct stub *stubs;

void stub_read(void) {
    struct stub *stub = allocate(1, sizeof *stub);
    stub->base = plan_integer();
    stub->size = plan_integer();
    stub->count = plan_below(stub->size);
    stub->constants = stub->count ? allocate(stub->count, sizeof *stub->constants) : NULL;
    for (size_t i = 0; i < stub->count; i++) {
        stub->constants[i].offset = plan_below(stub->size);
        stub->constants[i].value = plan_below(1ULL << 32);
    }
    stub->next = stubs;
    stubs = stub;
}

static uint8_t byte_at(const struct stub *stub, uint64_t offset) {
    for (size_t i = 0; i < stub->count; i++) {
        uint64_t within = offset - stub->constants[i].offset;
        if (within < sizeof(uint32_t)) {
            return (uint8_t)(stub->constants[i].value >> 8 * within);
        }
    }
    return 0;
}

bool stub_access(uint64_t physical, uint8_t *data, size_t size, bool write) {
    const struct stub *stub = stubs;
    while (stub && physical - stub->base >= stub->size) {
        stub = stub->next;
    }
    for (size_t i = 0; stub && !write && i < size; i++) {
        data[i] = byte_at(stub, physical - stub->base + i);
    }
    return stub;
}
