#include "core/sys/library.h"

#include <stdlib.h>
#include <string.h>

void sn_library_preset(const char *name, const char *value)
{
    if (!getenv(name))
        setenv(name, value, 0);
}

#ifdef SN_STATIC_BUILD
void *sn_library_open(const char *file_name)
{
    (void)file_name;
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

void *sn_library_open(const char *file_name)
{
    return dlopen(file_name, RTLD_NOW | RTLD_LOCAL);
}

bool sn_library_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}
#endif
