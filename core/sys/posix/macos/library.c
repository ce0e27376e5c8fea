#include "core/sys/library.h"

#include <dlfcn.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/posix/flavour.h"

/* dlopen would look for a bare name in the current folder too, and not in Homebrew's. */
void *sn_posix_open_library(const char *name)
{
    static const char *const folders[] = {
        "@executable_path", "/opt/homebrew/lib", "/opt/homebrew/opt/openblas/lib",
        "/usr/local/lib",   "/opt/local/lib",    "/usr/lib",
    };
    if (strchr(name, '/'))
        return dlopen(name, RTLD_NOW | RTLD_LOCAL);
    void *library = NULL;
    for (int i = 0; i < SN_COUNT_OF(folders) && !library; i++)
        library = dlopen(sn_phrase_format("%s/%s", folders[i], sn_library_file(name).text).text,
                         RTLD_NOW | RTLD_LOCAL);
    return library;
}

/* libgif.so.7 is libgif.7.dylib. */
sn_phrase sn_library_file(const char *name)
{
    const char *suffix = strstr(name, ".so.");
    if (!suffix)
        return sn_phrase_format("%s", name);
    return sn_phrase_format("%.*s.%s.dylib", (int)(suffix - name), name, suffix + strlen(".so."));
}

sn_phrase sn_library_advice(const char *package)
{
    (void)package;
    return sn_phrase_format("install it with Homebrew");
}
