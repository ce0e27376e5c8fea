#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "sennet.h"

sn_status sn_fail(sn_error *error, sn_status status, const char *format, ...)
{
    /* Formatted aside, so that the old message can be one of the arguments. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
    return status;
}

sn_status sn_error_prefix(sn_error *error, const char *format, ...)
{
    char prefix[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);

    /* The cause is at the end, so a prefix that would push it out is dropped. */
    if (strlen(prefix) + strlen(": ") + strlen(error->message) >= sizeof error->message)
        return error->status;
    return sn_fail(error, error->status, "%s: %s", prefix, error->message);
}
