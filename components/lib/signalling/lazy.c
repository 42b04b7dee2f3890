/* A consumer asks for a signal for every frame, but for a free buffer only if it has to wait. */
#include "lib/signalling.h"

bool signalling_signals(bool asked) { return asked; }

bool signalling_awaits_returns(bool needed) { return needed; }
