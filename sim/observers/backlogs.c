#include "observers/backlogs.h"

#include <string.h>

#include "json.h"
#include "kernel/kernel.h"
#include "observers/stopwatch.h"
#include "plan.h"
#include "ram.h"

#define MAX_BACKLOGS 128

static struct backlog {
    unsigned thread;
    const uint8_t *tail;
    const uint8_t *head;
    struct stopwatch left;
} backlogs[MAX_BACKLOGS], *end = backlogs;

void backlogs_read_plan(void) {
    plan_require(end < backlogs + MAX_BACKLOGS);
    end->thread = plan_below(MAX_THREADS);
    end->tail = ram_at(plan_integer(), sizeof(uint32_t));
    end->head = ram_at(plan_integer(), sizeof(uint32_t));
    plan_require(end->tail && end->head);
    end++;
}

static bool has_entries(const struct backlog *queue) {
    return memcmp(queue->tail, queue->head, sizeof(uint32_t)) != 0;
}

void backlogs_thread_changed(unsigned thread, bool is_awake, time_ps now) {
    for (struct backlog *queue = backlogs; queue < end; queue++) {
        if (queue->thread == thread) {
            stopwatch_set(&queue->left, !is_awake && has_entries(queue), now);
        }
    }
}

void backlogs_polled(const struct core *core, time_ps spent) {
    for (struct backlog *queue = backlogs; queue < end; queue++) {
        if (core->current && queue->thread == core->current->index && has_entries(queue)) {
            queue->left.total += spent;
        }
    }
}

void backlogs_lap(time_ps now) {
    for (struct backlog *queue = backlogs; queue < end; queue++) {
        stopwatch_lap(&queue->left, now);
    }
}

void backlogs_print(void) {
    json_open("backlogs_ps", '[');
    for (const struct backlog *queue = backlogs; queue < end; queue++) {
        json_integer(NULL, queue->left.in_window);
    }
    json_close(']');
}
