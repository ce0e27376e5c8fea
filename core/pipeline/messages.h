/* How a job tells the user what is no result and no failure, as the library prints nothing. */
#ifndef SN_PIPELINE_MESSAGES_H
#define SN_PIPELINE_MESSAGES_H

#include "sennet.h"

typedef struct {
    SN_PRINTF(1, 2) void (*note)(const char *format, ...);
    SN_PRINTF(1, 2) void (*guess)(const char *format, ...); /* a note that must be seen */
    SN_PRINTF(1, 2) void (*warning)(const char *format, ...);
    SN_PRINTF(1, 2) void (*error)(const char *format, ...); /* one of several that fail a check */
} sn_messages;

#endif
