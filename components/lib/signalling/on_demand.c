/* A consumer asks for a signal for every entry, frame or free buffer, as in the thesis and sDDF. */
#include "lib/signalling.h"

bool signalling_signals(bool asked) { return asked; }

bool signalling_awaits_returns(bool needed) {
    (void)needed;
    return true;
}
