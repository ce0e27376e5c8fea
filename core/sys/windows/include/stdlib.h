/* Adds what POSIX has to the C library's header. ../libc.c defines it. */
#pragma GCC system_header
#include_next <stdlib.h>

#ifndef SN_SYS_WINDOWS_STDLIB_H
#define SN_SYS_WINDOWS_STDLIB_H

double erand48(unsigned short state[3]);

#endif
