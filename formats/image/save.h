/* sn_pixels_save, for a caller that has opened the file itself. */
#ifndef SN_FORMATS_IMAGE_SAVE_H
#define SN_FORMATS_IMAGE_SAVE_H

#include "sennet_codec.h"

/* `path` chooses the encoding, and is named in errors. Check the stream when closing it. */
sn_status sn_pixels_write(FILE *stream, const char *path, const sn_pixels *pixels,
                          const sn_encode_options *options, sn_error *error);

#endif
