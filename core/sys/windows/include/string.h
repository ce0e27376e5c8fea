/* Adds what POSIX has to the C library's header. ../libc.c defines it. */
#pragma GCC system_header
#include_next <string.h>

#ifndef SN_SYS_WINDOWS_STRING_H
#define SN_SYS_WINDOWS_STRING_H

char *stpcpy(char *to, const char *from);
char *strcasestr(const char *text, const char *part);
void *memmem(const void *bytes, size_t size, const void *part, size_t part_size);

/* The C library's own texts include "Resource device" for a file that is in use. */
#define strerror sn_windows_strerror
const char *sn_windows_strerror(int code);

#endif
