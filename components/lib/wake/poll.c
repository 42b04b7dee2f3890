/* Never sleep. */
#include "lib/wake.h"

void wake_open(const struct serving_config *config) { (void)config; }

void wake_insist(void) {}

bool wake_polls(void) { return true; }

bool wake_keeps_polling(bool queued) {
    end_polling_turn(queued);
    return true;
}
