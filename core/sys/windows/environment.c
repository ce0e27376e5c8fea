#include "core/sys/environment.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "core/sys/lock.h"
#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

enum { LONGEST_NAME = 256 };

/* A variable that has been converted. */
typedef struct variable {
    struct variable *next;
    wchar_t name[LONGEST_NAME];
    char value[];
} variable;

static variable *convert(const wchar_t *name)
{
    /* The C library's copy has been through the system's code page. */
    enum { LONGEST_VALUE = 32768 };
    wchar_t value[LONGEST_VALUE];
    value[0] = '\0';
    SetLastError(ERROR_SUCCESS);
    const DWORD length = GetEnvironmentVariableW(name, value, LONGEST_VALUE);
    if (length >= LONGEST_VALUE || GetLastError() == ERROR_ENVVAR_NOT_FOUND)
        return NULL;
    const size_t size = 3 * (size_t)length + 1;
    variable *converted = calloc(1, sizeof *converted + size);
    if (converted) {
        wcscpy(converted->name, name);
        sn_text_narrow(value, converted->value, size);
    }
    return converted;
}

const char *sn_environment_get(const char *name)
{
    static sn_lock lock = SN_LOCK_START;
    static variable *known;
    wchar_t wide[LONGEST_NAME];
    if (sn_text_widen(name, wide, LONGEST_NAME) == 0)
        return NULL;
    sn_lock_acquire(&lock);
    variable **place = &known;
    while (*place && wcscmp((*place)->name, wide) != 0)
        place = &(*place)->next;
    if (!*place)
        *place = convert(wide);
    const char *value = *place ? (*place)->value : NULL;
    sn_lock_release(&lock);
    return value;
}

/* The C library also sets the process's own, which a library with another C library reads. */
void sn_environment_preset(const char *name, const char *value)
{
    wchar_t wide[SN_PATH_MAX];
    if (!sn_environment_get(name) &&
        sn_text_widen(sn_path_format("%s=%s", name, value).text, wide, SN_PATH_MAX) > 0)
        _wputenv(wide);
}

const char *sn_environment_home(void)
{
    const char *home = sn_environment_get("USERPROFILE");
    return home && *home ? home : NULL;
}
