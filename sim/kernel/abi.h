/* The numbers of seL4's system calls and invocations, and of Microkit 2.3's capabilities. */
#pragma once

#include <stdint.h>

enum syscall {
    CALL = -1,
    REPLY_RECV = -2,
    NBSEND_RECV = -3,
    SEND = -5,
    NBSEND = -6,
    RECV = -7,
    YIELD = -11,
    RESET_LOG = -22,
    FINALIZE_LOG = -23,
    NULL_SYSCALL = -25,
    GET_UTILISATION = -26,
    RESET_UTILISATION = -27,
};

enum label {
    TCB_READ_REGISTERS = 2,
    TCB_WRITE_REGISTERS = 3,
    TCB_SUSPEND = 12,
    TCB_RESUME = 13,
    IRQ_ACK = 27,
    CONTEXT_CONSUMED = 37,
};

enum capability {
    INPUT_CAP = 1,
    MONITOR_CAP = 5,
    OWN_TCB_CAP = 6,
    NOTIFICATION_CAPS = 10,
    ENDPOINT_CAPS = 74,
    IRQ_CAPS = 138,
    CHILD_TCB_CAPS = 202,
};

/* As libsel4 has them. */
const char *syscall_name(int64_t number);
const char *label_name(uint64_t label);
