/* Sleep whenever there is no work. */
#include "lib/wake.h"

void wake_open(const struct serving_config *config) { (void)config; }

void wake_insist(void) {}

bool wake_polls(void) { return false; }

bool wake_keeps_polling(bool queued) {
    (void)queued;
    return false;
}
