#include "lib/param.h"

#include <string.h>

/* Set by Microkit, if the experiment sets any. The list ends with an empty name. */
__attribute__((used)) const struct param_config *volatile given_params;

void param_read(const char *name, int64_t *values, unsigned count, int64_t usual) {
    for (unsigned i = 0; i < count; i++) {
        values[i] = usual;
    }
    for (const struct param_config *given = given_params; given && given->name[0]; given++) {
        if (given->count == count && strncmp(given->name, name, NAME_SIZE) == 0) {
            values[given->index] = given->value;
        }
    }
}
