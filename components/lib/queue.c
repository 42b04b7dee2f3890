#include "lib/queue.h"

struct producer *producers;
struct consumer *consumers;

static uint32_t checked_slots(const struct queue_config *config) {
    require(is_power_of_two(config->slots));
    return config->slots;
}

void producer_open(struct producer *end, const struct queue_config *config) {
    struct queue *queue = (struct queue *)config->address;
    uint32_t tail = atomic_load(&queue->tail);
    *end = (struct producer){
        .queue = queue,
        .slots = checked_slots(config),
        .mask = config->slots - 1,
        .channel = config->channel,
        .tail = tail,
        .published_tail = tail,
        .full_at = tail, /* so the first put reads the head */
        .next = producers,
    };
    producers = end;
}

void consumer_open(struct consumer *end, const struct queue_config *config) {
    struct queue *queue = (struct queue *)config->address;
    uint32_t head = atomic_load(&queue->head);
    *end = (struct consumer){
        .queue = queue,
        .slots = checked_slots(config),
        .mask = config->slots - 1,
        .head = head,
        .published_head = head,
        .seen_tail = head,
        .next = consumers,
    };
    consumers = end;
}
