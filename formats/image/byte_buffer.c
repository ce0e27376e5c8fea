#include "formats/image/byte_buffer.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/sys/files.h"

enum { LEAST_GROWTH = 64 << 10 };

sn_status sn_byte_buffer_reserve(sn_byte_buffer *buffer, size_t more, sn_error *error)
{
    if (more <= buffer->capacity - buffer->size)
        return SN_OK;
    if (more > SIZE_MAX / 4 || buffer->size > SIZE_MAX / 4)
        return sn_fail_no_memory(error);
    const size_t capacity = buffer->size + (more > buffer->size ? more : buffer->size);
    uint8_t *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return sn_fail_no_memory(error);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return SN_OK;
}

sn_status sn_byte_buffer_read(sn_byte_buffer *buffer, FILE *stream, uint64_t count, sn_error *error)
{
    while (count > 0) {
        if (buffer->size == buffer->capacity &&
            sn_byte_buffer_reserve(buffer, LEAST_GROWTH, error) != SN_OK)
            return error->status;
        const size_t room = buffer->capacity - buffer->size;
        const size_t wanted = count < room ? (size_t)count : room;
        const size_t got = fread(buffer->bytes + buffer->size, 1, wanted, stream);
        buffer->size += got;
        count -= got;
        bool has_ended = false;
        if (got < wanted && sn_file_await_more(stream, &has_ended, error) != SN_OK)
            return error->status;
        if (has_ended)
            break;
    }
    return SN_OK;
}
