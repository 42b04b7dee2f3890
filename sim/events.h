/* Things that devices and the wire will do at a set time. */
#pragma once

#include "base.h"

struct event {
    time_ps at;
    void (*fire)(time_ps now); /* one of these two */
    void (*fire_for)(void *owner, time_ps now);
    void *owner;
};

/* The earliest event's time, or NEVER. */
extern time_ps next_event_at;

struct event *event_new(void (*fire)(time_ps now));
/* For what there can be several of, such as a device. */
struct event *event_new_for(void *owner, void (*fire)(void *owner, time_ps now));

/* NEVER cancels. Events at the same time fire in the order in which they were made. */
void event_set(struct event *event, time_ps at);

void event_fire_next(void);
