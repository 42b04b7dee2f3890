/* SPIN prints a failed assertion with its macros expanded, so each goes by a variable's name. */
#define check(name, condition) name = (condition); assert(name)
