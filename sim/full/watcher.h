/* What the engine tells the code that watches a kernel from outside, and keeps its accounts. */
#pragma once

#include "full/processor.h"

struct watcher {
    /* Whom a core charges while it is in the kernel. */
    struct thread *(*kernel_of)(const struct processor *p);
    /* Before the core takes the exception, which is NULL for an interrupt. */
    void (*entered)(struct processor *p, const struct exception *exception);
    /* After an ERET. Returns who runs now. */
    struct thread *(*left)(struct processor *p);
    void (*sent_ipis)(const struct processor *p, uint32_t targets);
    /* Members of the output's top object, as a boot ends on this core. */
    void (*print_boot)(struct processor *p, uint64_t first_task);

    /* The rest may be NULL. */
    void (*acknowledged)(const struct processor *p, unsigned irq);
    void (*ran)(struct processor *p); /* after each run of instructions */
    void (*rested)(struct processor *p);
    void (*woke)(struct processor *p); /* p->rest is still what it was waiting in */
};

extern const struct watcher *watcher;
extern const struct watcher sel4_watcher; /* which also serves an image with no known kernel */
extern const struct watcher linux_watcher;
