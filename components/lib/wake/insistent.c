/* Sleep whenever there is no work, until told never to. For a misbehaving client. */
#include "lib/wake.h"

static bool insists;

void wake_open(const struct serving_config *config) { (void)config; }

void wake_insist(void) { insists = true; }

bool wake_polls(void) { return insists; }

bool wake_keeps_polling(bool queued) {
    if (insists) {
        end_polling_turn(queued);
    }
    return insists;
}
