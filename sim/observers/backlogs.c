#include "observers/backlogs.h"

#include "json.h"
#include "kernel/kernel.h"
#include "observers/stopwatch.h"
#include "plan.h"
#include "ram.h"

#define MAX_BACKLOGS 128

static struct backlog {
    unsigned thread;
    const uint32_t *tail;
    const uint32_t *head;
    const uint32_t *sent;
    const uint32_t *returned;
    int32_t limit;
    struct stopwatch left;
} backlogs[MAX_BACKLOGS], *end = backlogs;

static const uint32_t *read_index(void) {
    uint64_t physical = plan_integer();
    plan_require(ram_at(physical, sizeof(uint32_t)) && physical % sizeof(uint32_t) == 0);
    return (const uint32_t *)ram_at(physical, sizeof(uint32_t));
}

void backlogs_read_plan(void) {
    plan_require(end < backlogs + MAX_BACKLOGS);
    end->thread = plan_below(MAX_THREADS);
    end->tail = read_index();
    end->head = read_index();
    end->sent = read_index();
    end->returned = read_index();
    end->limit = (int32_t)plan_below(INT32_MAX);
    end++;
}

static bool could_go_on(const struct backlog *queue) {
    return *queue->tail != *queue->head &&
           (int32_t)(*queue->sent - *queue->returned) < queue->limit;
}

void backlogs_thread_changed(unsigned thread, bool is_awake, time_ps now) {
    for (struct backlog *queue = backlogs; queue < end; queue++) {
        if (queue->thread == thread) {
            stopwatch_set(&queue->left, !is_awake && could_go_on(queue), now);
        }
    }
}

void backlogs_polled(const struct core *core, time_ps spent) {
    for (struct backlog *queue = backlogs; queue < end; queue++) {
        if (core->current && queue->thread == core->current->index && could_go_on(queue)) {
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
