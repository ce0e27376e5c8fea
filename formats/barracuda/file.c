#include "formats/barracuda/file.h"

#include <string.h>

#include "core/base/memory.h"

/* The fewest bytes that each kind of record takes, which bounds the count of a list. */
enum { LEAST_NAME = 4, LEAST_INPUT = 8, LEAST_TENSOR = 24, LEAST_LAYER = 56 };

/* After a failure it gives zeros and empty lists, so parsing checks only once, at its end. */
typedef struct {
    const unsigned char *at;
    size_t left;
    sn_arena *arena;
    bool failed;
} reader;

static void take(reader *in, void *out, size_t size)
{
    in->failed |= size > in->left;
    if (in->failed)
        return;
    memcpy(out, in->at, size);
    in->at += size;
    in->left -= size;
}

static int32_t take_int(reader *in)
{
    int32_t value = 0;
    take(in, &value, sizeof value);
    return value;
}

/* Reads a list's count, and makes room for its elements. */
static void *take_list(reader *in, size_t least_bytes, size_t element_size, int *count)
{
    *count = take_int(in);
    in->failed |= *count < 0 || (size_t)*count > in->left / least_bytes;
    void *elements = in->failed ? NULL : sn_arena_array(in->arena, *count, element_size);
    in->failed |= !elements;
    if (in->failed)
        *count = 0;
    return elements;
}

static sn_ints take_ints(reader *in)
{
    int count = 0;
    int64_t *values = take_list(in, sizeof(int32_t), sizeof *values, &count);
    for (int i = 0; i < count; i++)
        values[i] = take_int(in);
    return (sn_ints){ values, count };
}

/* The text is UTF-8, but its count is of UTF-16 units. */
static const char *take_name(reader *in)
{
    int64_t units = take_int(in);
    size_t size = 0;
    while (units > 0 && size < in->left) {
        const unsigned char lead = in->at[size];
        size += 1U + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
        units -= lead >= 0xF0 ? 2 : 1;
    }
    in->failed |= units != 0;
    char *name = in->failed ? NULL : sn_arena_alloc(in->arena, size + 1);
    in->failed |= !name;
    take(in, name, size);
    return name ? name : "";
}

static sn_strings take_names(reader *in)
{
    int count = 0;
    const char **names = take_list(in, LEAST_NAME, sizeof *names, &count);
    for (int i = 0; i < count; i++)
        names[i] = take_name(in);
    return (sn_strings){ names, count };
}

static void take_layer(reader *in, sn_nn_layer *layer)
{
    layer->name = take_name(in);
    layer->type = take_int(in);
    layer->activation = take_int(in);
    take_ints(in); /* reserved, like the other two that are dropped */
    take_ints(in);
    layer->pad = take_ints(in);
    layer->stride = take_ints(in);
    layer->pool = take_ints(in);
    layer->axis = take_int(in);
    take(in, &layer->alpha, sizeof layer->alpha);
    take(in, &layer->beta, sizeof layer->beta);
    take_ints(in);
    layer->inputs = take_names(in);
    layer->tensors = take_list(in, LEAST_TENSOR, sizeof *layer->tensors, &layer->tensor_count);
    for (int i = 0; i < layer->tensor_count; i++) {
        sn_nn_tensor *tensor = &layer->tensors[i];
        tensor->name = take_name(in);
        tensor->shape = take_ints(in);
        take(in, &tensor->offset, sizeof tensor->offset);
        take_int(in); /* the item size, which is not to be trusted */
        tensor->length = take_int(in);
    }
}

static void take_records(reader *in, sn_nn_file *file)
{
    int64_t version = 0;
    take(in, &version, sizeof version);
    file->inputs = take_list(in, LEAST_INPUT, sizeof *file->inputs, &file->input_count);
    for (int i = 0; i < file->input_count; i++) {
        file->inputs[i].name = take_name(in);
        file->inputs[i].shape = take_ints(in);
    }
    file->outputs = take_names(in);
    file->memories = take_list(in, LEAST_INPUT, sizeof *file->memories, &file->memory_count);
    for (int i = 0; i < file->memory_count; i++) {
        file->memories[i].shape = take_ints(in);
        file->memories[i].name = take_name(in);
        file->memories[i].fed_by = take_name(in);
    }
    file->layers = take_list(in, LEAST_LAYER, sizeof *file->layers, &file->layer_count);
    for (int i = 0; i < file->layer_count; i++)
        take_layer(in, &file->layers[i]);
}

int sn_nn_version(const unsigned char *bytes, size_t size)
{
    int64_t version = 0;
    if (size >= sizeof version)
        memcpy(&version, bytes, sizeof version);
    /* A safetensors file starts with a small number too, but JSON follows it. */
    const bool json_follows = size > 9 && bytes[8] == '{' && bytes[9] == '"';
    return version > 0 && version < 255 && !json_follows ? (int)version : 0;
}

sn_status sn_nn_parse(const unsigned char *bytes, size_t size, sn_arena *arena, sn_nn_file *out,
                      sn_error *error)
{
    reader in = { bytes, size, arena, false };
    *out = (sn_nn_file){ 0 };
    take_records(&in, out);
    if (arena->failed)
        return sn_fail_no_memory(error);
    if (in.failed)
        return sn_fail(error, SN_BAD_FILE,
                       "the Barracuda model is truncated or damaged at byte %zu", size - in.left);

    const int64_t stored = (int64_t)(in.left / sizeof(float));
    out->weights = in.at;
    for (int i = 0; i < out->layer_count; i++)
        for (int k = 0; k < out->layers[i].tensor_count; k++) {
            const sn_nn_tensor *tensor = &out->layers[i].tensors[k];
            if (tensor->length < 0 || tensor->offset < 0)
                return sn_fail(error, SN_BAD_FILE, "the record of tensor \"%s\" is damaged",
                               tensor->name);
            out->weight_count += tensor->length;
            if (tensor->offset > stored - tensor->length || out->weight_count > stored)
                return sn_fail(error, SN_BAD_FILE,
                               "the Barracuda model is truncated in tensor \"%s\"; download or "
                               "copy it again",
                               tensor->name);
        }
    return SN_OK;
}
