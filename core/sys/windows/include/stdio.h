/* Adds what POSIX has to the C library's header. ../libc.c defines it. */
#pragma GCC system_header
#include_next <stdio.h>

#ifndef SN_SYS_WINDOWS_STDIO_H
#define SN_SYS_WINDOWS_STDIO_H

#define flockfile _lock_file
#define funlockfile _unlock_file
#define getc_unlocked _getc_nolock

ssize_t getdelim(char **line, size_t *capacity, int delimiter, FILE *stream);
ssize_t getline(char **line, size_t *capacity, FILE *stream);

#endif
