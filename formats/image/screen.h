/* Pictures on a terminal: chafa.c draws them, or screen_absent.c refuses in a build without it. */
#ifndef SN_FORMATS_IMAGE_SCREEN_H
#define SN_FORMATS_IMAGE_SCREEN_H

#include "core/sys/terminal.h"
#include "sennet_image.h"

/* Fails unless the terminal that the environment describes has pictures, or at least colours. */
sn_status sn_screen_check(sn_error *error);
/* Writes an image's pixels for that terminal, within `room`, and ends the line. They must be RGBA,
 * as libchafa misreads rows whose length is no multiple of four bytes. */
sn_status sn_screen_write(FILE *stream, const sn_pixels *pixels, sn_terminal_size room,
                          sn_error *error);

#endif
