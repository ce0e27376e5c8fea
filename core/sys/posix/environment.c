#include "core/sys/environment.h"

#include <stdlib.h>

const char *sn_environment_get(const char *name)
{
    return getenv(name);
}

void sn_environment_preset(const char *name, const char *value)
{
    if (!getenv(name))
        setenv(name, value, 0);
}

const char *sn_environment_home(void)
{
    const char *home = getenv("HOME");
    return home && *home ? home : NULL;
}
