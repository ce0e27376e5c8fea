#include "core/sys/library.h"

#include <dlfcn.h>

#include "core/sys/posix/flavour.h"

#ifndef SN_STATIC_BUILD
void *sn_posix_open_library(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}
#endif

sn_phrase sn_library_file(const char *name)
{
    return sn_phrase_format("%s", name);
}

sn_phrase sn_library_advice(const char *package)
{
    return sn_phrase_format("install the package %s", package);
}
