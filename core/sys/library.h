/* Shared libraries opened on first need, so that start-up does not pay for them. */
#ifndef SN_SYS_LIBRARY_H
#define SN_SYS_LIBRARY_H

#include <stdbool.h>

/* Sets an environment variable that a library reads as it loads, unless the user has set it. */
void sn_library_preset(const char *name, const char *value);
/* NULL if it is not installed, or this build cannot load libraries. It stays loaded for good. */
void *sn_library_open(const char *file_name);
/* Stores a function's address in the function pointer at `pointer`. False if there is none. */
bool sn_library_function(void *library, const char *name, void *pointer);

#endif
