#include "full/linux.h"

#include <string.h>

#include "full/gic.h"
#include "full/mmu.h"
#include "full/verdict.h"
#include "full/watcher.h"
#include "handover.h"
#include "irq.h"
#include "json.h"
#include "observers/observer.h"
#include "plan.h"
#include "ram.h"

#define NAME_SIZE 16
#define LARGEST_TASK 16384
#define DEEPEST 4 /* an interrupt may come during soft interrupts, and a fault during either */

static struct task_kind {
    char name[NAME_SIZE];
    struct thread *thread;
    bool defers;
} kinds[MAX_THREADS];
static size_t kind_count;

static struct watch {
    struct thread kernel; /* its accounts hold only what has yet to be booked */
    uint64_t task;
    uint64_t kernel_tables;
    const struct task_kind *kind; /* NULL for any other task */
    struct thread *handlers[DEEPEST];
    unsigned depth; /* of the exceptions from the outermost interrupt on */
} watches[MAX_CORES];

static size_t name_offset; /* in a task */

void linux_read_task(void) {
    plan_require(kind_count < COUNT(kinds));
    struct task_kind *kind = &kinds[kind_count++];
    kind->thread = threads[plan_below(thread_count)];
    strncpy(kind->name, plan_word(), NAME_SIZE - 1);
    kind->defers = strcmp(plan_word(), "defers") == 0;
}

static uint8_t *byte_at(struct processor *p, uint64_t address) {
    struct abort pending = p->abort;
    const struct mapping *page = mmu_mapping_for(&p->cpu, address, MAY_READ);
    p->abort = pending;
    return page ? ram_at(page->physical + address % PAGE_SIZE, 1) : NULL;
}

/* A name is aligned to 8 bytes, so neither half of it crosses a page. */
static void read_name(struct processor *p, uint64_t address, char name[NAME_SIZE]) {
    memset(name, 0, NAME_SIZE);
    for (size_t at = 0; at < NAME_SIZE; at += 8) {
        const uint8_t *half = byte_at(p, address + at);
        if (half) {
            memcpy(name + at, half, 8);
        }
    }
}

static const struct task_kind *kind_of(struct processor *p, uint64_t task) {
    char name[NAME_SIZE];
    read_name(p, task + name_offset, name);
    for (const struct task_kind *kind = kinds; kind < kinds + kind_count; kind++) {
        if (strncmp(name, kind->name, strlen(kind->name)) == 0) {
            return kind;
        }
    }
    return NULL;
}

static struct thread *kernel_of(const struct processor *p) {
    struct thread *kernel = &watches[p->core->index].kernel;
    kernel->name = "kernel";
    kernel->index = IN_KERNEL;
    return kernel;
}

static struct thread *others(void) { return thread_count ? threads[thread_count - 1] : NULL; }

static struct thread *owner_of_task(const struct watch *watch) {
    return watch->kind ? watch->kind->thread : others();
}

static struct thread *payer_of(const struct watch *watch) {
    struct thread *handler = watch->depth ? watch->handlers[min(watch->depth, DEEPEST) - 1] : NULL;
    return handler ? handler : watch->depth ? others() : owner_of_task(watch);
}

/* During the boot there are no threads to charge. */
static struct account *account_of(const struct processor *p) {
    static struct account nobodys;
    return thread_count ? &payer_of(&watches[p->core->index])->accounts[p->core->index] : &nobodys;
}

static void book(const struct processor *p, time_ps more) {
    struct watch *watch = &watches[p->core->index];
    struct account *unbooked = &watch->kernel.accounts[p->core->index];
    struct account *account = account_of(p);
    time_ps spent = unbooked->busy + more;
    account->busy += spent;
    account->kernel += spent;
    account->interrupt += watch->depth || (watch->kind && watch->kind->defers) ? spent : 0;
    account->counts.of[SHARED_LINES] += unbooked->counts.of[SHARED_LINES];
    unbooked->busy = unbooked->counts.of[SHARED_LINES] = 0;
}

/* A run ends as interrupts are unmasked, which is just after a switch of task. Around an exception
 * from EL0, SP_EL0 briefly holds a stack pointer of the lower half. */
static void ran(struct processor *p) {
    struct watch *watch = &watches[p->core->index];
    book(p, 0);
    if (p->el == 1 && p->r[SP_EL0] != watch->task && p->r[SP_EL0] >> 63) {
        watch->task = p->r[SP_EL0];
        watch->kernel_tables = p->r[TTBR1_EL1];
        watch->kind = kind_count ? kind_of(p, watch->task) : NULL;
        watch->depth = 0;
    }
}

static void entered(struct processor *p, const struct exception *exception) {
    struct watch *watch = &watches[p->core->index];
    book(p, 0);
    if (!exception || watch->depth) {
        unsigned priority;
        unsigned irq = exception ? NO_INTERRUPT : gic_first_pending(p->core->index, &priority);
        struct thread *handler = exception ? payer_of(watch) : NULL;
        for (size_t i = 0; i < irq_count; i++) {
            handler = irqs[i].number == irq ? irqs[i].handler : handler;
        }
        watch->handlers[min(++watch->depth, DEEPEST) - 1] = handler;
    }
    account_of(p)->kernel_entries++;
}

static struct thread *left(struct processor *p) {
    struct watch *watch = &watches[p->core->index];
    book(p, 0);
    watch->depth -= watch->depth > 0;
    return p->el || !thread_count ? kernel_of(p) : owner_of_task(watch);
}

static void sent_ipis(const struct processor *p, uint32_t targets) {
    account_of(p)->ipis += __builtin_popcount(targets);
}

/* Linux idles in WFI. In WFE it is waiting for a lock or another core, and so is busy. */
static void rested(struct processor *p) {
    p->core->booked_to = p->rest == IN_WFE && thread_count ? p->rested_at : NEVER;
}

static void woke(struct processor *p) {
    book(p, p->rest == IN_WFE ? p->core->now - p->rested_at : 0);
    p->core->booked_to = NEVER;
}

/* It looks as the kernel would, which may be unmapped while user code runs. */
static void find_names(const struct processor *caller) {
    const struct watch *watch = &watches[caller->core->index];
    struct processor kernel = *caller;
    kernel.el = 1;
    kernel.r[TTBR1_EL1] = watch->kernel_tables;
    for (name_offset = 0; name_offset < LARGEST_TASK; name_offset += 8) {
        char name[NAME_SIZE];
        read_name(&kernel, watch->task + name_offset, name);
        if (memcmp(name, HANDOVER_TASK, sizeof HANDOVER_TASK) == 0) {
            return;
        }
    }
    stop_run(NULL, "failed", "the simulator can't find the names of this kernel's tasks");
}

bool linux_hands_over(struct processor *p) {
    if (p->el || CLASS_OF(p->exception.syndrome) != SUPERVISOR_CALL ||
        p->cpu.x[8] != HANDOVER_CALL || !byte_at(p, p->cpu.x[0])) {
        return false;
    }
    find_names(p);
    return true;
}

static void print_boot(struct processor *p, uint64_t first_task) {
    (void)first_task;
    json_integer("handover", ram_base + (byte_at(p, p->cpu.x[0]) - ram));
}

const struct watcher linux_watcher = {
    .kernel_of = kernel_of,
    .entered = entered,
    .left = left,
    .sent_ipis = sent_ipis,
    .print_boot = print_boot,
    .ran = ran,
    .rested = rested,
    .woke = woke,
};
