/* Shared libraries opened on first need, so that start-up does not pay for them. A library goes by
 * Linux's name for it, "libgif.so.7", from which those of the other systems follow. */
#ifndef SN_SYS_LIBRARY_H
#define SN_SYS_LIBRARY_H

#include <stdbool.h>

#include "core/base/phrase.h"

/* NULL if it is not installed, or this build cannot load libraries. It stays loaded for good.
 * Any other name is a file that the user has chosen. */
void *sn_library_open(const char *name);
/* Stores a function's address in the function pointer at `pointer`. False if there is none. */
bool sn_library_function(void *library, const char *name, void *pointer);

/* For messages: its file on this system, and how to get that. The package is Debian's. */
sn_phrase sn_library_file(const char *name);
sn_phrase sn_library_advice(const char *package);

#endif
