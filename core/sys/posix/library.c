#include "core/sys/library.h"

#include <string.h>

#include "core/sys/posix/flavour.h"

#ifdef SN_STATIC_BUILD
void *sn_library_open(const char *name)
{
    (void)name;
    return NULL;
}

bool sn_library_function(void *library, const char *name, void *pointer)
{
    (void)library;
    (void)name;
    (void)pointer;
    return false;
}
#else
#include <dlfcn.h>

void *sn_library_open(const char *name)
{
    return sn_posix_open_library(name);
}

bool sn_library_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}
#endif
