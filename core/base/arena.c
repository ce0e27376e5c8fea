#include "core/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

enum { GRAIN = 16, FIRST_BLOCK = 4096, LARGEST_SHARED_BLOCK = 256 * 1024 };

struct sn_arena_block {
    sn_arena_block *older;
    size_t capacity, used;
    alignas(GRAIN) unsigned char bytes[];
};

/* The usual sizes count the header, so that an allocator need not round them up. */
static bool add_block(sn_arena *arena, size_t needed)
{
    const int64_t header = sizeof(sn_arena_block);
    int64_t size = FIRST_BLOCK;
    if (arena->newest)
        size = sn_min(2 * (header + (int64_t)arena->newest->capacity), LARGEST_SHARED_BLOCK);
    const size_t capacity = (size_t)sn_max(size - header, (int64_t)needed);
    sn_arena_block *block = sn_alloc(arena->allocator, sizeof *block + capacity);
    if (!block)
        return false;
    block->older = arena->newest;
    block->capacity = capacity;
    block->used = 0;
    arena->newest = block;
    return true;
}

static void *fail(sn_arena *arena)
{
    arena->failed = true;
    return NULL;
}

void *sn_arena_alloc(sn_arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        return fail(arena);
    const size_t needed = (size + GRAIN - 1) / GRAIN * GRAIN;
    const bool fits = arena->newest && arena->newest->capacity - arena->newest->used >= needed;
    if (!fits && !add_block(arena, needed))
        return fail(arena);
    void *memory = arena->newest->bytes + arena->newest->used;
    arena->newest->used += needed;
    return memset(memory, 0, size);
}

void *sn_arena_array(sn_arena *arena, int64_t count, size_t element_size)
{
    size_t size = 0;
    if (count < 0 || __builtin_mul_overflow(count, element_size, &size))
        return fail(arena);
    return sn_arena_alloc(arena, size);
}

void *sn_arena_copy(sn_arena *arena, const void *source, size_t size)
{
    void *copy = sn_arena_alloc(arena, size);
    return copy && size > 0 ? memcpy(copy, source, size) : copy;
}

char *sn_arena_text(sn_arena *arena, const char *text, size_t length)
{
    char *copy = sn_arena_alloc(arena, length + 1);
    return copy && length > 0 ? memcpy(copy, text, length) : copy;
}

char *sn_arena_format(sn_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? fail(arena) : sn_arena_alloc(arena, (size_t)length + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *sn_arena_grow(sn_arena *arena, void *array, int64_t count, size_t element_size)
{
    /* Capacities are powers of two, so the count alone tells when the array is full. */
    const bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return array;
    void *larger = sn_arena_array(arena, sn_max(2 * count, 1), element_size);
    return larger && count > 0 ? memcpy(larger, array, (size_t)count * element_size) : larger;
}

sn_arena_mark sn_arena_save(const sn_arena *arena)
{
    return (sn_arena_mark){ arena->newest, arena->newest ? arena->newest->used : 0 };
}

void sn_arena_rewind(sn_arena *arena, sn_arena_mark mark)
{
    while (arena->newest != mark.block) {
        sn_arena_block *block = arena->newest;
        arena->newest = block->older;
        sn_free(arena->allocator, block, sizeof *block + block->capacity);
    }
    if (arena->newest)
        arena->newest->used = mark.used;
}

void sn_arena_clear(sn_arena *arena)
{
    sn_arena_rewind(arena, (sn_arena_mark){ 0 });
    arena->failed = false;
}
