/* Protection domains that use the parts of ARMv8.0 that our components do not. The reporter prints
 * what they all found, and test_sim_armv8.py knows what that should be. */
#include <microkit.h>
#include <stdbool.h>
#include <stdint.h>

#define WORKERS 4
#define TURNS 400
#define TRAPPERS 2

#define READ(name)                                                                                 \
    ({                                                                                             \
        uint64_t value;                                                                            \
        __asm__ volatile("mrs %0, " #name : "=r"(value));                                          \
        value;                                                                                     \
    })
#define WRITE(name, value) __asm__ volatile("msr " #name ", %0" ::"r"((uint64_t)(value)) : "cc")

enum role { ZEROER = WORKERS, WITHOUT_FPU, REPORTER };

struct shared {
    _Alignas(64) uint64_t atomic;
    _Alignas(64) uint64_t slow;
    _Alignas(64) unsigned __int128 pair;
    _Alignas(64) uint32_t lock;
    _Alignas(64) volatile uint64_t locked;
    _Alignas(64) uint64_t arrived;
    uint64_t finished;
    struct {
        uint64_t sum, tpidr, fpcr, fpsr;
    } of[WORKERS];
};

const uint8_t *role;
struct shared *shared;
volatile uint32_t *uart;
uint32_t *code;

static uint64_t faults[TRAPPERS][2];
static unsigned fault_count;

static void dawdle(void) {
    for (int i = 0; i < 40; i++) {
        __asm__ volatile("");
    }
}

/* It is so slow that a thread is often preempted, or overtaken, while it has the reservation. */
static void increment_slowly(uint64_t *counter) {
    uint64_t value;
    do {
        value = __builtin_arm_ldrex(counter);
        dawdle();
    } while (__builtin_arm_strex(value + 1, counter));
}

/* The unlock's store is the event. */
static void lock(uint32_t *word) {
    do {
        while (__builtin_arm_ldaex(word)) {
            __builtin_arm_wfe();
        }
    } while (__builtin_arm_strex(1, word));
}

static void meet(void) {
    __atomic_fetch_add(&shared->arrived, 1, __ATOMIC_SEQ_CST);
    __asm__ volatile("dsb ish; sev" ::: "memory");
    while (__atomic_load_n(&shared->arrived, __ATOMIC_ACQUIRE) < WORKERS) {
        __builtin_arm_wfe();
    }
}

/* Each worker rounds in another way. */
static __attribute__((noinline)) void work(uint64_t me) {
    WRITE(tpidr_el0, 100 + me);
    WRITE(fpcr, me << 22);
    meet();
    float sum = 0;
    for (int turn = 1; turn <= TURNS; turn++) {
        __atomic_fetch_add(&shared->atomic, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&shared->pair, (unsigned __int128)2 << 64 | 1, __ATOMIC_ACQ_REL);
        increment_slowly(&shared->slow);
        lock(&shared->lock);
        uint64_t count = shared->locked;
        dawdle();
        shared->locked = count + 1;
        __atomic_store_n(&shared->lock, 0, __ATOMIC_RELEASE);
        sum += 1 / (float)turn;
    }
    __builtin_memcpy(&shared->of[me].sum, &sum, sizeof sum);
    shared->of[me].tpidr = READ(tpidr_el0);
    shared->of[me].fpcr = READ(fpcr);
    shared->of[me].fpsr = READ(fpsr);
    __atomic_fetch_add(&shared->finished, 1, __ATOMIC_RELEASE);
    microkit_notify(0);
}

static void put(char letter) { uart[0x40 / sizeof *uart] = letter; }

static void print(const char *name, uint64_t value) {
    for (; *name; name++) {
        put(*name);
    }
    put('=');
    for (int shift = 60; shift >= 0; shift -= 4) {
        put("0123456789abcdef"[value >> shift & 15]);
    }
    put('\n');
}

/* Of v0, after these instructions, with 1 to 16 in its bytes and 0 in v1. */
#define LOW_HALF(instructions)                                                                     \
    ({                                                                                             \
        uint64_t low;                                                                              \
        __asm__("fmov d0, %1; mov v0.d[1], %2; movi v1.16b, 0;" instructions "; fmov %0, d0"       \
                : "=r"(low)                                                                        \
                : "r"(0x0807060504030201), "r"(0x100f0e0d0c0b0a09)                                 \
                : "v0", "v1");                                                                     \
        low;                                                                                       \
    })

static void print_arithmetic(void) {
    uint32_t crc = ~0U;
    __asm__("crc32x %w0, %w0, %1" : "+r"(crc) : "r"(0x3837363534333231));
    print("crc32", ~crc);
    print("addv", LOW_HALF("addv b0, v0.16b"));
    print("aese", LOW_HALF("aese v0.16b, v1.16b"));
    print("pmull", LOW_HALF("pmull v0.1q, v0.1d, v0.1d"));
    print("sha1h", LOW_HALF("sha1h s0, s0"));
    print("sha256su0", LOW_HALF("sha256su0 v0.4s, v1.4s"));
    WRITE(fpcr, ~0ULL);
    WRITE(fpsr, ~0ULL);
    print("fpcr", READ(fpcr));
    print("fpsr", READ(fpsr));
}

static uint64_t run_new_code(uint32_t value) {
    code[0] = 0xd2800000 | value << 5; /* mov x0, value */
    code[1] = 0xd65f03c0;              /* ret */
    __asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" ::"r"(code) : "memory");
    return ((uint64_t (*)(void))code)();
}

static void report(void) {
    print("atomic", shared->atomic);
    print("pair", shared->pair >> 64);
    print("pair", shared->pair);
    print("slow", shared->slow);
    print("locked", shared->locked);
    for (int i = 0; i < WORKERS; i++) {
        print("worker_sum", shared->of[i].sum);
        print("worker_tpidr", shared->of[i].tpidr);
        print("worker_fpcr", shared->of[i].fpcr);
        print("worker_fpsr", shared->of[i].fpsr);
    }
    for (int i = 0; i < TRAPPERS; i++) {
        print("fault", faults[i][0]);
        print("fault", faults[i][1]);
    }
    print_arithmetic();
    uint64_t flags = ~0ULL;
    __asm__("msr nzcv, %0; ccmp xzr, xzr, 9, ne; mrs %0, nzcv" : "+r"(flags)::"cc");
    print("nzcv", flags);
    print("ctr", READ(ctr_el0));
    print("dczid", READ(dczid_el0));
    print("tpidrro", READ(tpidrro_el0));
    print("pmuserenr", READ(pmuserenr_el0));
    print("new_code", run_new_code(1));
    print("new_code", run_new_code(2));
}

void init(void) {
    if (*role < WORKERS) {
        work(*role);
    } else if (*role == ZEROER) {
        __asm__ volatile("mov x5, %0; dc zva, x5" ::"r"(code) : "x5", "memory");
    } else if (*role == WITHOUT_FPU) {
        WRITE(fpsr, 0);
    }
}

void notified(microkit_channel channel) {
    (void)channel;
    uint64_t all = WORKERS;
    if (fault_count == TRAPPERS &&
        __atomic_compare_exchange_n(&shared->finished, &all, 0, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        report();
    }
}

seL4_Bool fault(microkit_child child, microkit_msginfo message, microkit_msginfo *reply) {
    (void)reply;
    faults[child][0] = microkit_msginfo_get_label(message);
    faults[child][1] = microkit_mr_get(0);
    fault_count++;
    notified(0);
    return false;
}
