/* A key-value server on a chained hash table. kv_requests.h is the load's side of it. */
#include "client/apps/kv.h"

#include "client/app.h"
#include "client/replying.h"
#include "lib/param.h"
#include "lwip/mem.h"

PARAM(keys, 1000, 1, 8192);     /* each is there from the start, with a value of zeros */
PARAM(buckets, 1024, 1, 8192);  /* with fewer, a look-up walks a longer chain */
PARAM(set_percent, 10, 0, 100); /* for the load: the other requests are GETs */

struct entry {
    uint32_t key;
    uint32_t next; /* 1 + its index, or 0 */
    uint8_t value[KV_VALUE_SIZE];
};

static const struct client_config *settings;
static struct replying replying;
static struct entry *entries;
static uint32_t *chains;

static uint32_t *chain_of(uint32_t key) { return &chains[scrambled(key) % buckets]; }

static uint8_t *value_of(uint32_t key) {
    struct entry *entry = &entries[*chain_of(key) - 1];
    while (entry->key != key) {
        entry = &entries[entry->next - 1];
    }
    return entry->value;
}

static void answer(const struct kv_message *request, struct kv_message *reply, unsigned size) {
    if (request->operation == KV_SET) {
        memcpy(value_of(request->key), request->values[0], KV_VALUE_SIZE);
    }
    *reply = *request;
    unsigned count = kv_values_in(size);
    for (unsigned i = 0; i < count; i++) {
        memcpy(reply->values[i], value_of((request->key + i) % keys), KV_VALUE_SIZE);
    }
    memset(reply->values[count], 0, (size - sizeof *reply) % KV_VALUE_SIZE);
}

static void received(void *unused, struct udp_pcb *pcb, struct pbuf *request,
                     const ip_addr_t *address, u16_t port) {
    (void)unused;
    (void)pcb;
    const struct kv_message *message = request->payload;
    bool has_room = !settings->reply_payload || settings->reply_payload >= KV_LEAST_SIZE;
    if (request->len < KV_LEAST_SIZE || !has_room || message->key >= keys) {
        count_drop(DROP_NOT_FOR_US);
    } else {
        work_on(request, settings);
        struct pbuf *reply = new_reply(request, settings);
        if (reply) {
            answer(message, reply->payload, reply->len);
            reply_with(&replying, reply, address, port, settings);
        }
    }
    pbuf_free(request);
}

static bool resume(void) { return send_replies(&replying); }

/* From lwIP's heap, since a static table would be in the program of every client. */
static void start(const struct client_config *client) {
    settings = client;
    entries = mem_calloc(keys, sizeof *entries);
    chains = mem_calloc(buckets, sizeof *chains);
    for (uint32_t key = 0; key < keys; key++) {
        entries[key] = (struct entry){.key = key, .next = *chain_of(key)};
        *chain_of(key) = key + 1;
    }
    replying.pcb = open_app_port(received);
}

APP(kv, .start = start, .resume = resume)
