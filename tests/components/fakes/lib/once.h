/* Stands in for components/lib/once.h, so that weak/model.c sees these accesses too. */
#pragma once

#include <stdatomic.h>

#define load_once(word) atomic_load_explicit(word, memory_order_relaxed)
#define store_once(word, value) atomic_store_explicit(word, value, memory_order_relaxed)
