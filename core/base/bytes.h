/* A growing run of bytes in an arena, for building keys. Failure shows in arena->failed. */
#ifndef SN_BASE_BYTES_H
#define SN_BASE_BYTES_H

#include "core/base/arena.h"

typedef struct {
    sn_arena *arena;
    unsigned char *data;
    size_t size, capacity;
} sn_bytes;

void sn_bytes_add(sn_bytes *bytes, const void *data, size_t size);
void sn_bytes_add_int(sn_bytes *bytes, int64_t value);
void sn_bytes_add_address(sn_bytes *bytes, const void *address);

#endif
