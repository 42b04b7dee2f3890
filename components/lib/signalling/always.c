/* A signal follows every batch. */
#include "lib/signalling.h"

bool signalling_signals(bool asked) {
    (void)asked;
    return true;
}

bool signalling_awaits_returns(bool needed) {
    (void)needed;
    return true;
}
