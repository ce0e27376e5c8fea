/* Reads ONNX's maps as the rows of a tensor. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/engine/tensor/convert.h"
#include "formats/tensor/file.h"

static sn_tensor keys_of(const SnPb__Map *map)
{
    if (map->n_string_keys > 0)
        return (sn_tensor){ SN_STRING, 1, { (int64_t)map->n_string_keys }, map->string_keys, NULL };
    return (sn_tensor){ SN_INT64, 1, { (int64_t)map->n_keys }, map->keys, NULL };
}

static sn_span key_at(const sn_tensor *keys, int64_t index)
{
    const void *element = sn_element(keys, index);
    if (keys->type != SN_STRING)
        return (sn_span){ element, sizeof(int64_t) };
    const char *text = *(const char *const *)element;
    return (sn_span){ (const unsigned char *)text, strlen(text) };
}

static int compare_ints(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* For a port that takes any keys, which are then integers. */
static sn_tensor rising_keys(const SnPb__Map *map, sn_arena *arena)
{
    sn_tensor keys = { SN_INT64, 1, { map ? (int64_t)map->n_keys : 0 }, NULL, NULL };
    keys.data = keys.dims[0] > 0 ? sn_arena_copy(arena, map->keys, sn_byte_size(&keys)) : NULL;
    if (keys.data)
        sn_sort(keys.data, map->n_keys, sizeof(int64_t), compare_ints);
    return keys;
}

/* The columns of the tensor that is being filled. */
typedef struct {
    sn_tensor keys;
    sn_map by_key; /* to the key's element in `keys` */
} columns;

static sn_status decode_row(const sn_tensor_decoder *decoder, const SnPb__Map *map,
                            const columns *c, sn_tensor *out, int64_t row)
{
    const sn_tensor keys = keys_of(map);
    if (keys.dims[0] != (map->values ? (int64_t)map->values->n_tensors : 0))
        return sn_fail(decoder->error, SN_BAD_FILE, "a map does not have a value for each key");
    for (int64_t i = 0; i < keys.dims[0]; i++) {
        const sn_span key = key_at(&keys, i);
        const char *found =
            keys.type == c->keys.type ? sn_map_get(&c->by_key, key.bytes, key.size) : NULL;
        if (!found)
            return sn_fail(decoder->error, SN_BAD_VALUE,
                           "key %" PRId64 " of a map is none of the model's", i);
        sn_tensor value;
        const sn_status status =
            sn_onnx_decode_tensor(decoder, map->values->tensors[i], SIZE_MAX, &value);
        if (status != SN_OK)
            return status;
        if (sn_count(&value) != 1 || (value.type == SN_STRING) != (out->type == SN_STRING))
            return sn_fail(decoder->error, SN_BAD_TYPE,
                           "a map holds %s, and must hold single %s values",
                           sn_tensor_text(&value).text, sn_type_name(out->type));
        const int64_t column = (found - (char *)c->keys.data) / (int64_t)sn_type_size(keys.type);
        sn_convert_elements(out->type, sn_element(out, row * out->dims[1] + column), value.type,
                            value.data, 1);
    }
    return SN_OK;
}

sn_status sn_pb_decode_maps(const sn_tensor_decoder *decoder, SnPb__Map *const *maps, size_t count,
                            const sn_port *port, sn_tensor *out)
{
    sn_arena *arena = decoder->arena;
    columns c = { .keys = port->keys ? *port->keys : rising_keys(count ? maps[0] : NULL, arena) };
    const int64_t dims[] = { (int64_t)count, c.keys.dims[0] };
    *out = (sn_tensor){ 0 };
    sn_status status =
        sn_tensor_shape(out, port->type ? port->type : SN_FLOAT32, 2, dims, decoder->error);
    if (status == SN_OK && sn_byte_size(out) > decoder->max_tensor_bytes)
        status = sn_fail(decoder->error, SN_LIMIT, "its maps would make a tensor of %s",
                         sn_tensor_text(out).text);
    if (status != SN_OK)
        return status;
    out->data = sn_arena_alloc(arena, sn_byte_size(out));
    for (int64_t i = 0; i < dims[1] && !arena->failed; i++) {
        const sn_span key = key_at(&c.keys, i);
        sn_map_put(&c.by_key, arena, key.bytes, key.size, sn_element(&c.keys, i));
    }
    if (arena->failed)
        return sn_fail_no_memory(decoder->error);
    for (int64_t i = 0; out->type == SN_STRING && i < sn_count(out); i++)
        ((const char **)out->data)[i] = "";
    for (size_t row = 0; row < count && status == SN_OK; row++)
        status = decode_row(decoder, maps[row], &c, out, (int64_t)row);
    return status;
}
