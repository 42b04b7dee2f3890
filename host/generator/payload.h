/* A request's bytes follow from its flow and its number, so no copy is kept to check a reply. They
 * are a tag, which is the number scrambled with the flow's key, and then as requests.h says. */
#pragma once

#include "flow.h"
#include "requests.h"

void payload_init(void);
uint64_t payload_new_key(void);

/* Returns its size. */
unsigned payload_write(const struct flow *flow, uint64_t request, uint8_t *payload);

/* A damaged tag, or another run's, almost always gives a number beyond any that was sent. */
uint64_t payload_request(const struct flow *flow, const uint8_t *payload);

/* Whether the rest is the right reply, cut to at most `most` bytes. */
bool payload_is_right(const struct flow *flow, uint64_t request, const uint8_t *payload,
                      size_t length, size_t most);
