/* ONNX's own files of one value: a tensor, a sequence, an optional or a map. */
#include "core/base/memory.h"
#include "formats/onnx/tensor.h"
#include "formats/tensor/file.h"

enum { HOLDS_TENSORS = 1, HOLDS_SEQUENCES = 3, HOLDS_MAPS = 4 };

static sn_status decode_container(const sn_tensor_decoder *decoder, const SnPb__Container *stored,
                                  sn_tensor *out)
{
    const size_t count = stored->n_tensors + stored->n_sequences;
    sn_tensor *items = sn_arena_array(decoder->arena, (int64_t)count, sizeof *items);
    if (!items)
        return sn_fail_no_memory(decoder->error);
    *out = (sn_tensor){ SN_SEQUENCE, 1, { (int64_t)count }, items, NULL };
    sn_status status = SN_OK;
    for (size_t i = 0; i < stored->n_tensors && status == SN_OK; i++)
        status = sn_onnx_decode_tensor(decoder, stored->tensors[i], SIZE_MAX, items++);
    for (size_t i = 0; i < stored->n_sequences && status == SN_OK; i++)
        status = decode_container(decoder, stored->sequences[i], items++);
    return status;
}

static sn_status read_tensor(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                             sn_tensor_file *file)
{
    sn_tensor tensor;
    const sn_status status = sn_onnx_decode_tensor(decoder, stored, SIZE_MAX, &tensor);
    return status == SN_OK ? sn_tensor_file_add(file, stored->name, &tensor, decoder->error)
                           : status;
}

static sn_status read_container(const sn_tensor_decoder *decoder, const SnPb__Container *stored,
                                const sn_port *port, sn_tensor_file *file)
{
    sn_tensor value = { 0 };
    const sn_status status = decode_container(decoder, stored, &value);
    if (status != SN_OK)
        return status;
    /* A bare sequence stands for the optional that holds it. */
    const bool is_bare = port->is_sequence && stored->elem_type == HOLDS_TENSORS;
    if (port->is_optional && !is_bare)
        value = value.dims[0] > 0 ? *(const sn_tensor *)value.data : (sn_tensor){ 0 };
    return sn_tensor_file_add(file, stored->name, &value, decoder->error);
}

static sn_status read_maps(const sn_tensor_decoder *decoder, const char *name,
                           SnPb__Map *const *maps, size_t count, const sn_port *port,
                           sn_tensor_file *file)
{
    sn_tensor rows;
    const sn_status status = sn_pb_decode_maps(decoder, maps, count, port, &rows);
    return status == SN_OK ? sn_tensor_file_add(file, name, &rows, decoder->error) : status;
}

/* Reads the message that the port's type calls for, or a tensor if it is NULL. */
static sn_status read_as(sn_span bytes, const sn_port *port, sn_tensor_file *file, sn_error *error)
{
    const sn_limits limits = { .max_nesting = 1 };
    const sn_tensor_decoder decoder = { &file->arena, NULL, SN_DEFAULT_MAX_TENSOR_BYTES, error, 0 };
    const ProtobufCMessageDescriptor *type = &sn_pb__tensor__descriptor;
    if (port)
        type = port->maps == SN_ONE_MAP ? &sn_pb__map__descriptor : &sn_pb__container__descriptor;
    void *stored = NULL;
    const sn_status status = sn_wire_parse(bytes, type, &limits, &file->arena, &stored, error);
    if (status != SN_OK)
        return status;
    if (!port)
        return read_tensor(&decoder, stored, file);
    if (port->maps == SN_ONE_MAP) {
        SnPb__Map *map = stored;
        return read_maps(&decoder, map->name, &map, 1, port, file);
    }
    const SnPb__Container *container = stored;
    if (port->maps == SN_SEQUENCE_OF_MAPS)
        return read_maps(&decoder, container->name, container->maps, container->n_maps, port, file);
    return read_container(&decoder, container, port, file);
}

sn_status sn_pb_read(sn_span bytes, const sn_port *port, sn_tensor_file *file, sn_error *error)
{
    if (!port || !(port->is_sequence || port->is_optional || port->maps != SN_NO_MAPS))
        return read_as(bytes, NULL, file, error);
    /* An optional or maps may be a bare tensor too. No container passes for one: it has no
     * elements. */
    if (read_as(bytes, NULL, file, error) != SN_OK)
        return read_as(bytes, port, file, error);
    if (port->is_sequence)
        return sn_fail(error, SN_BAD_TYPE, "it holds a tensor, and a sequence is needed");
    return SN_OK;
}

static ProtobufCBinaryData packed_elements(const sn_tensor *tensor, sn_arena *arena)
{
    const int bits = sn_type_bits(tensor->type);
    const size_t size = sn_onnx_stored_size(tensor);
    if (bits >= 8)
        return (ProtobufCBinaryData){ size, tensor->data };
    const uint8_t *elements = tensor->data;
    uint8_t *packed = sn_arena_alloc(arena, size + 1);
    for (int64_t i = 0, count = sn_count(tensor); packed && i < count; i++) {
        const int shifted = (elements[i] & ((1 << bits) - 1)) << (i * bits % 8);
        packed[i * bits / 8] |= (uint8_t)shifted;
        packed[i * bits / 8 + 1] |= (uint8_t)(shifted >> 8);
    }
    return (ProtobufCBinaryData){ size, packed };
}

/* Failures show in arena->failed. */
static ProtobufCMessage *encode_tensor(const char *name, const sn_tensor *tensor, sn_arena *arena)
{
    SnPb__Tensor stored = SN_PB__TENSOR__INIT;
    stored.name = name[0] ? (char *)name : NULL;
    stored.n_dims = (size_t)tensor->rank;
    stored.dims = (int64_t *)tensor->dims;
    stored.has_data_type = true;
    stored.data_type = (int32_t)tensor->type;
    if (tensor->type == SN_STRING) {
        stored.n_string_data = (size_t)sn_count(tensor);
        stored.string_data = tensor->data;
    } else {
        stored.has_raw_data = true;
        stored.raw_data = packed_elements(tensor, arena);
    }
    return sn_arena_copy(arena, &stored, sizeof stored);
}

static ProtobufCMessage *encode(const char *name, const sn_tensor *value, sn_arena *arena)
{
    if (value->type != SN_SEQUENCE && value->type != SN_NONE)
        return encode_tensor(name, value, arena);
    const int64_t count = sn_tensor_count(value);
    SnPb__Container stored = SN_PB__CONTAINER__INIT;
    stored.name = (char *)name;
    stored.tensors = sn_arena_array(arena, count, sizeof(void *));
    stored.sequences = sn_arena_array(arena, count, sizeof(void *));
    for (int64_t i = 0; i < count && !arena->failed; i++) {
        const sn_tensor *item = sn_element(value, i);
        if (item->type == SN_SEQUENCE || item->type == SN_NONE)
            stored.sequences[stored.n_sequences++] = (SnPb__Container *)encode("", item, arena);
        else
            stored.tensors[stored.n_tensors++] = (SnPb__Tensor *)encode("", item, arena);
    }
    stored.has_elem_type = true;
    if (value->type == SN_SEQUENCE)
        stored.elem_type = stored.n_sequences > 0 ? HOLDS_SEQUENCES : HOLDS_TENSORS;
    return sn_arena_copy(arena, &stored, sizeof stored);
}

static SnPb__Map *encode_map(const sn_port *port, const sn_tensor *rows, int64_t row,
                             sn_arena *arena)
{
    const int64_t count = rows->dims[1];
    sn_tensor *values = sn_arena_array(arena, count, sizeof *values);
    int64_t *places = sn_arena_array(arena, count, sizeof *places);
    if (!values || !places)
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        values[i] = (sn_tensor){ .type = rows->type, .data = sn_element(rows, row * count + i) };
        places[i] = i;
    }
    SnPb__Map map = SN_PB__MAP__INIT;
    map.name = (char *)port->name;
    map.has_key_type = true;
    map.key_type = (int32_t)(port->keys ? port->keys->type : SN_INT64);
    if (map.key_type == SN_STRING) {
        map.n_string_keys = (size_t)count;
        map.string_keys = port->keys->data;
    } else {
        map.n_keys = (size_t)count;
        map.keys = port->keys ? port->keys->data : places;
    }
    map.values = (SnPb__Container *)encode(
        "", &(sn_tensor){ SN_SEQUENCE, 1, { count }, values, NULL }, arena);
    return sn_arena_copy(arena, &map, sizeof map);
}

static ProtobufCMessage *encode_maps(const sn_port *port, const sn_tensor *rows, sn_arena *arena)
{
    if (port->maps == SN_ONE_MAP)
        return (ProtobufCMessage *)encode_map(port, rows, 0, arena);
    SnPb__Container stored = SN_PB__CONTAINER__INIT;
    stored.name = (char *)port->name;
    stored.has_elem_type = true;
    stored.elem_type = HOLDS_MAPS;
    stored.maps = sn_arena_array(arena, rows->dims[0], sizeof(void *));
    for (int64_t row = 0; row < rows->dims[0] && !arena->failed; row++)
        stored.maps[stored.n_maps++] = encode_map(port, rows, row, arena);
    return sn_arena_copy(arena, &stored, sizeof stored);
}

static bool holds_maps(const sn_port *port, const sn_tensor *value)
{
    return port && port->maps != SN_NO_MAPS && value->rank == 2 &&
           (port->maps == SN_SEQUENCE_OF_MAPS || value->dims[0] == 1) &&
           (!port->keys || value->dims[1] == port->keys->dims[0]);
}

static ProtobufCMessage *encode_entry(const sn_named_tensor *entry, sn_arena *arena)
{
    const sn_port *port = entry->port;
    const sn_tensor *value = &entry->tensor;
    if (holds_maps(port, value))
        return encode_maps(port, value, arena);
    /* An optional that holds a value has the same bytes as a sequence of that one value. */
    const sn_tensor holder = { SN_SEQUENCE, 1, { 1 }, (void *)value, NULL };
    const bool is_held = port && port->is_optional && value->type != SN_NONE;
    return encode(entry->name, is_held ? &holder : value, arena);
}

typedef struct {
    ProtobufCBuffer base;
    sn_byte_sink sink;
    bool failed;
} sink_buffer;

static void append_to_sink(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    sink_buffer *buffer = (sink_buffer *)base;
    buffer->failed = buffer->failed || !buffer->sink.write(buffer->sink.context, bytes, size);
}

sn_status sn_pb_write(sn_byte_sink sink, const sn_named_tensor *entry, sn_error *error)
{
    sn_arena arena = { 0 };
    sink_buffer buffer = { .base.append = append_to_sink, .sink = sink };
    const ProtobufCMessage *message = encode_entry(entry, &arena);
    sn_status status = arena.failed ? sn_fail_no_memory(error) : SN_OK;
    if (status == SN_OK && protobuf_c_message_get_packed_size(message) > INT32_MAX)
        status = sn_fail(error, SN_LIMIT, "a .pb file holds at most 2 GiB; save a .npz instead");
    if (status == SN_OK)
        protobuf_c_message_pack_to_buffer(message, &buffer.base);
    if (buffer.failed)
        status = sn_fail_writing(error);
    sn_arena_clear(&arena);
    return status;
}
