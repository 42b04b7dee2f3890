/* The messages of the key-value server, kv.c. Numbers are little-endian. */
#pragma once

#include "lib/exchange.h"

#define KV_VALUE_SIZE 32

enum kv_operation { KV_GET, KV_SET };

/* A request, and the start of its reply. Zeros pad both to the sizes that the experiment gives. */
struct __attribute__((packed)) kv_message {
    uint8_t header[REQUEST_HEADER_SIZE];
    uint32_t operation;
    uint32_t key;
    /* A SET has one. A reply has the key's and the following keys', as many as fit. */
    uint8_t values[][KV_VALUE_SIZE];
};

#define KV_LEAST_SIZE (sizeof(struct kv_message) + KV_VALUE_SIZE)

static inline unsigned kv_values_in(unsigned size) {
    return (size - sizeof(struct kv_message)) / KV_VALUE_SIZE;
}
