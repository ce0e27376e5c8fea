/* Bytes gathered from a stream. */
#ifndef SN_FORMATS_IMAGE_BYTE_BUFFER_H
#define SN_FORMATS_IMAGE_BYTE_BUFFER_H

#include <stdio.h>

#include "sennet.h"

/* Ready when zeroed. Its owner frees `bytes`. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} sn_byte_buffer;

/* Makes room for `more` bytes after those that are there. */
sn_status sn_byte_buffer_reserve(sn_byte_buffer *buffer, size_t more, sn_error *error);
/* Appends `count` bytes, or as many as the stream still has. Memory grows with what arrives. */
sn_status sn_byte_buffer_read(sn_byte_buffer *buffer, FILE *stream, uint64_t count,
                              sn_error *error);

#endif
