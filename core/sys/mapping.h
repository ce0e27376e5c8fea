/* Files mapped read-only, and advice to the system about pages. */
#ifndef SN_SYS_MAPPING_H
#define SN_SYS_MAPPING_H

#include "sennet.h"

typedef struct {
    const unsigned char *bytes; /* NULL for an empty file */
    size_t size;
} sn_mapping;

/* The error gives the cause, and leaves the path to the caller. */
sn_status sn_mapping_open(const char *path, sn_mapping *out, sn_error *error);
/* Accepts a zeroed mapping. */
void sn_mapping_close(sn_mapping *mapping);
/* Takes a range out of the resident set, if it lies within the mapping. */
void sn_mapping_release_pages(const sn_mapping *mapping, const void *data, size_t size);

#define SN_HUGE_PAGE ((size_t)2 << 20)

/* Touching fresh memory costs several times less in huge pages. Does nothing for a small block. */
void sn_prefer_huge_pages(void *memory, size_t size);

#endif
