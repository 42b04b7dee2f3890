/* What the load asks of kv.c, and which replies are right. `keys` and `set_percent` are its PARAMs.
 *
 * A value says which request wrote it, so a reply can be checked though others were lost. */
#include "client/apps/kv.h"

static uint64_t acknowledged[keys]; /* each key's latest version that a reply has confirmed */

static struct kv_message message_of(const struct exchange *exchange) {
    bool sets = (int64_t)(exchange->random % 100) < set_percent;
    return (struct kv_message){.operation = sets ? KV_SET : KV_GET,
                               .key = (exchange->random >> 32) % keys};
}

/* A version is 1 + the number of the request that wrote it. At 0 the value is all zeros. */
static void make_value(uint32_t key, uint64_t version, uint8_t *value) {
    uint64_t words[KV_VALUE_SIZE / 8] = {version};
    for (unsigned i = 1; version && i < KV_VALUE_SIZE / 8; i++) {
        words[i] = scrambled(words[i - 1] + ((uint64_t)key << 32));
    }
    memcpy(value, words, sizeof words);
}

static void write_request(const struct exchange *exchange, uint8_t *bytes) {
    struct kv_message *request = (struct kv_message *)bytes;
    *request = message_of(exchange);
    if (request->operation == KV_SET) {
        make_value(request->key, exchange->number + 1, request->values[0]);
    }
}

/* Before this run has set a key, the server may still hold any version from an earlier one. */
static bool is_current(uint32_t key, const uint8_t *value, uint64_t newest) {
    uint64_t version;
    uint8_t right[KV_VALUE_SIZE];
    memcpy(&version, value, sizeof version);
    make_value(key, version, right);
    return memcmp(value, right, sizeof right) == 0 &&
           (!acknowledged[key] || (version >= acknowledged[key] && version <= newest));
}

static bool is_right(const struct exchange *exchange, const uint8_t *bytes) {
    static const uint8_t zeros[KV_VALUE_SIZE];
    const struct kv_message *reply = (const struct kv_message *)bytes;
    struct kv_message request = message_of(exchange);
    if (request.operation == KV_SET) {
        acknowledged[request.key] = exchange->number + 1;
    }
    unsigned count = kv_values_in(exchange->reply_size);
    for (unsigned i = 0; i < count; i++) {
        if (!is_current((request.key + i) % keys, reply->values[i], exchange->number + 1)) {
            return false;
        }
    }
    size_t padding = (exchange->reply_size - sizeof *reply) % KV_VALUE_SIZE;
    return reply->operation == request.operation && reply->key == request.key &&
           memcmp(reply->values[count], zeros, padding) == 0;
}

REQUESTS(.write = write_request, .is_right = is_right, .least_size = KV_LEAST_SIZE,
         .least_reply_size = KV_LEAST_SIZE)
