#include "core/sys/process.h"

#include <stdio.h>
#include <unistd.h>

bool sn_process_start(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    /* Whole lines, so that processes which share a log do not cut into each other's messages. */
    static char message_buffer[BUFSIZ];
    setvbuf(stderr, message_buffer, _IOLBF, sizeof message_buffer);
    return true;
}

bool sn_shell_expands_wildcards(void)
{
    return true;
}

uint64_t sn_process_id(void)
{
    return (uint64_t)getpid();
}
