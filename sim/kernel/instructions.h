/* The system instructions and registers that Microkit's kernel lets a thread use. */
#pragma once

#include "cpu/op.h"

handler *decode_for_thread(struct op *op, uint32_t word);
