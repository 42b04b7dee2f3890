/* Watches seL4 from outside, to fill in the accounts that the kernel model keeps in the fast
 * engine. It needs none of the kernel's symbols, and changes nothing.
 *
 * A pass runs from an exception to the next ERET. seL4 restores a thread's registers through its
 * stack pointer, which at an ERET therefore points into that thread's TCB. The plan's last thread
 * stands for all whose TCB it does not give. */
#pragma once

#include "full/processor.h"

/* Whom a core charges while it only passes time. */
struct thread *sel4_idler_of(const struct processor *p);

void sel4_reserved(struct cpu *cpu, struct line *line);
void sel4_lock_written(struct cpu *cpu);
