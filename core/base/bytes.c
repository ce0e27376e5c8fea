#include "core/base/bytes.h"

#include <string.h>

void sn_bytes_add(sn_bytes *bytes, const void *data, size_t size)
{
    if (size == 0)
        return;
    if (size > bytes->capacity - bytes->size) {
        const size_t capacity = 2 * (bytes->size + size) + 256;
        unsigned char *larger = sn_arena_alloc(bytes->arena, capacity);
        if (!larger)
            return;
        if (bytes->size > 0)
            memcpy(larger, bytes->data, bytes->size);
        bytes->data = larger;
        bytes->capacity = capacity;
    }
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void sn_bytes_add_int(sn_bytes *bytes, int64_t value)
{
    sn_bytes_add(bytes, &value, sizeof value);
}

void sn_bytes_add_address(sn_bytes *bytes, const void *address)
{
    sn_bytes_add(bytes, &address, sizeof address);
}
