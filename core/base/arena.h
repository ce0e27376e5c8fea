/* An arena hands out many small objects that are all freed together. */
#ifndef SN_BASE_ARENA_H
#define SN_BASE_ARENA_H

#include "sennet.h"

typedef struct sn_arena_block sn_arena_block;

/* Ready to use when zeroed, with or without an allocator. */
typedef struct {
    const sn_allocator *allocator;
    sn_arena_block *newest;
    bool failed; /* some allocation has returned NULL */
} sn_arena;

typedef struct {
    sn_arena_block *block;
    size_t used;
} sn_arena_mark;

/* Zeroed and aligned to 16 bytes. NULL on failure or overflow, but not for a count of 0. */
void *sn_arena_array(sn_arena *arena, int64_t count, size_t element_size);
void *sn_arena_alloc(sn_arena *arena, size_t size);
void *sn_arena_copy(sn_arena *arena, const void *source, size_t size);
/* The first `length` bytes of `text`, with a NUL after them. */
char *sn_arena_text(sn_arena *arena, const char *text, size_t length);
char *sn_arena_format(sn_arena *arena, const char *format, ...) SN_PRINTF(2, 3);

/* Makes room for one more element in an array that holds `count`, and returns where the array now
 * is, or NULL. The array must have been built from NULL by this function alone. */
void *sn_arena_grow(sn_arena *arena, void *array, int64_t count, size_t element_size);

/* Rewinding frees everything that was allocated after the mark was taken. */
sn_arena_mark sn_arena_save(const sn_arena *arena);
void sn_arena_rewind(sn_arena *arena, sn_arena_mark mark);
/* Frees everything. The arena can be used again. */
void sn_arena_clear(sn_arena *arena);

#endif
