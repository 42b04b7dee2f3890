/* A QEMU plugin that counts what seL4 and its threads execute. The counts go in a shared file,
 * `-plugin count.so,table=PATH`, which bench/coresweep/targets/count/ reads while the guest is
 * paused. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "count/qemu_api.h"

#define MAX_BLOCKS (1U << 20)
#define MAX_VCPUS 64
#define ERET 0xd69f03e0

/* seL4 at EL2 maps all physical memory here, itself too. Microkit puts no program this high. */
#define KERNEL_WINDOW 0x8000000000

/* A straight run of user code, as QEMU translated it. A pass through the kernel is charged to the
 * block that ran before it, or to block 0 if the core was idle. */
struct block {
    uint64_t address;
    uint64_t host_address; /* tells apart programs that are linked alike */
    uint64_t length;
    _Atomic uint64_t user_instructions;
    _Atomic uint64_t kernel_instructions;
    _Atomic uint64_t kernel_entries;
};

static struct table {
    _Atomic uint64_t used; /* above MAX_BLOCKS if some went uncounted */
    _Atomic uint64_t awake_vcpus;
    _Atomic uint64_t kernel_started;
    struct block blocks[MAX_BLOCKS];
} *table;

static struct {
    _Alignas(64) uint64_t block;
} last[MAX_VCPUS];

static void add(_Atomic uint64_t *count, uint64_t more) {
    atomic_fetch_add_explicit(count, more, memory_order_relaxed);
}

static void ran_user(unsigned vcpu, void *index) {
    struct block *block = &table->blocks[(uintptr_t)index];
    add(&block->user_instructions, block->length);
    last[vcpu].block = (uintptr_t)index;
}

static void ran_kernel(unsigned vcpu, void *length) {
    add(&table->blocks[last[vcpu].block].kernel_instructions, (uintptr_t)length);
}

/* Each entry ends in one ERET, whether to a thread or to the idle loop. */
static void left_kernel(unsigned vcpu, void *length) {
    ran_kernel(vcpu, length);
    add(&table->blocks[last[vcpu].block].kernel_entries, 1);
    last[vcpu].block = 0;
}

static void translated(uint64_t id, struct qemu_plugin_tb *tb) {
    (void)id;
    uint64_t address = qemu_plugin_tb_vaddr(tb);
    uintptr_t length = qemu_plugin_tb_n_insns(tb);
    const uint32_t *code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(tb, 0));
    if (code && address >= KERNEL_WINDOW) {
        table->kernel_started = true;
        bool leaves = code[length - 1] == ERET; /* no block crosses a page */
        qemu_plugin_register_vcpu_tb_exec_cb(tb, leaves ? left_kernel : ran_kernel, NO_REGISTERS,
                                             (void *)length);
    } else if (table->kernel_started) { /* before that it is the loader */
        uintptr_t index = table->used++;
        if (index < MAX_BLOCKS) {
            table->blocks[index].address = address;
            table->blocks[index].host_address = (uintptr_t)code;
            table->blocks[index].length = length;
            qemu_plugin_register_vcpu_tb_exec_cb(tb, ran_user, NO_REGISTERS, (void *)index);
        }
    }
}

static void slept(uint64_t id, unsigned vcpu) {
    (void)id;
    table->awake_vcpus &= ~(1ULL << vcpu);
}

static void woke(uint64_t id, unsigned vcpu) {
    (void)id;
    table->awake_vcpus |= 1ULL << vcpu;
}

EXPORTED int qemu_plugin_version = 1;

EXPORTED int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
    (void)info;
    static const char key[] = "table=";
    if (count != 1 || strncmp(arguments[0], key, strlen(key)) != 0) {
        return 1;
    }
    int file = open(arguments[0] + strlen(key), O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (file < 0) {
        return 1;
    }
    table = ftruncate(file, sizeof *table) == 0
                ? mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                : MAP_FAILED;
    close(file);
    if (table == MAP_FAILED) {
        return 1;
    }
    table->used = 1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_idle_cb(id, slept);
    qemu_plugin_register_vcpu_resume_cb(id, woke);
    return 0;
}
