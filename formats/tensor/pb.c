/* ONNX's own files of one value: a tensor, a sequence or an optional. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/onnx/tensor.h"
#include "formats/tensor/file.h"

enum { HOLDS_TENSORS = 1, HOLDS_SEQUENCES = 3 };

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
    /* A present optional is saved as the value that it holds, which may be a bare sequence. */
    const bool is_bare = port->is_sequence && stored->elem_type == HOLDS_TENSORS;
    if (port->is_optional && !is_bare)
        value = value.dims[0] > 0 ? *(const sn_tensor *)value.data : (sn_tensor){ 0 };
    return sn_tensor_file_add(file, stored->name, &value, decoder->error);
}

static sn_status read_as(sn_span bytes, const sn_port *container, sn_tensor_file *file,
                         sn_error *error)
{
    const sn_limits limits = { .max_nesting = 1 };
    const sn_tensor_decoder decoder = { &file->arena, NULL, SN_DEFAULT_MAX_TENSOR_BYTES, error, 0 };
    const ProtobufCMessageDescriptor *type =
        container ? &sn_pb__container__descriptor : &sn_pb__tensor__descriptor;
    void *stored = NULL;
    const sn_status status = sn_wire_parse(bytes, type, &limits, &file->arena, &stored, error);
    if (status != SN_OK)
        return status;
    return container ? read_container(&decoder, stored, container, file)
                     : read_tensor(&decoder, stored, file);
}

sn_status sn_pb_read(sn_span bytes, const sn_port *port, sn_tensor_file *file, sn_error *error)
{
    if (!port || !(port->is_sequence || port->is_optional))
        return read_as(bytes, NULL, file, error);
    /* An optional may be a bare tensor too. No container passes for one: it has no elements. */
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

typedef struct {
    ProtobufCBuffer base;
    sn_sink sink;
    bool failed;
} sink_buffer;

static void append_to_sink(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    sink_buffer *buffer = (sink_buffer *)base;
    buffer->failed = buffer->failed || !buffer->sink.write(buffer->sink.context, bytes, size);
}

sn_status sn_pb_write(sn_sink sink, const sn_named_tensor *entry, sn_error *error)
{
    sn_arena arena = { 0 };
    sink_buffer buffer = { .base.append = append_to_sink, .sink = sink };
    const ProtobufCMessage *message = encode(entry->name, &entry->tensor, &arena);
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
