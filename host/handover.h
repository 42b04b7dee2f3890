/* How the simulator and the first process of a simulated Linux meet. One boot serves many points,
 * so that process boots as far as it can and then asks what this point wants of it. */
#pragma once

/* A system call that Linux lacks, and that the simulator answers. Its one argument is a page that
 * has been written to, and that comes back with a line of text in it. */
#define HANDOVER_CALL 0x10c0de
#define HANDOVER_BYTES 4096

/* The caller's name as a task, by which the simulator finds where the kernel keeps such names. */
#define HANDOVER_TASK "coresweep-init"
