#include "formats/onnx/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/onnx/enums.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are read in place");

/* The field that holds a type's elements when raw_data does not. It may come in several pieces. */
typedef struct {
    const ProtobufCBinaryData *pieces;
    size_t count;
    bool holds_varints;
} typed_field;

size_t sn_onnx_stored_size(const sn_tensor *tensor)
{
    const int64_t bits = sn_type_bits(tensor->type), count = sn_count(tensor);
    return (size_t)(count / 8 * bits + sn_divide_up(count % 8 * bits, 8));
}

static typed_field field_of(const SnPb__Tensor *stored, sn_type type)
{
    switch (type) {
    case SN_FLOAT32:
    case SN_COMPLEX64:
        return (typed_field){ stored->float_data, stored->n_float_data, false };
    case SN_FLOAT64:
    case SN_COMPLEX128:
        return (typed_field){ stored->double_data, stored->n_double_data, false };
    case SN_INT64:
        return (typed_field){ stored->int64_data, stored->n_int64_data, true };
    case SN_UINT32:
    case SN_UINT64:
        return (typed_field){ stored->uint64_data, stored->n_uint64_data, true };
    default:
        return (typed_field){ stored->int32_data, stored->n_int32_data, true };
    }
}

static size_t decoded_size(typed_field field, size_t element_size)
{
    size_t size = 0;
    for (size_t i = 0; i < field.count; i++) {
        const sn_span piece = sn_wire_payload(field.pieces[i]);
        if (!field.holds_varints)
            size += piece.size;
        for (size_t at = 0; field.holds_varints && at < piece.size; at++)
            size += piece.bytes[at] < 0x80 ? element_size : 0;
    }
    return size;
}

static bool decode_piece(sn_span piece, bool holds_varints, size_t element_size, unsigned char **to)
{
    if (!holds_varints) {
        memcpy(*to, piece.bytes, piece.size);
        *to += piece.size;
        return true;
    }
    for (uint64_t value = 0; piece.size > 0; *to += element_size) {
        if (!sn_wire_take_varint(&piece, &value))
            return false;
        memcpy(*to, &value, element_size);
    }
    return true;
}

/* Gives the bytes that raw_data would have held. */
static sn_status read_typed_field(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                                  sn_type type, sn_span *out)
{
    const typed_field field = field_of(stored, type);
    if (field.count == 1 && !field.holds_varints) {
        *out = sn_wire_payload(field.pieces[0]);
        return SN_OK;
    }
    const size_t size = decoded_size(field, sn_type_size(type));
    unsigned char *to = sn_arena_alloc(decoder->arena, size);
    if (!to)
        return sn_fail_no_memory(decoder->error);
    *out = (sn_span){ to, size };
    for (size_t i = 0; i < field.count; i++)
        if (!decode_piece(sn_wire_payload(field.pieces[i]), field.holds_varints, sn_type_size(type),
                          &to))
            return sn_fail(decoder->error, SN_BAD_FILE, "its list of numbers is damaged");
    return SN_OK;
}

/* The bits from one element to the next. int32_data packs elements only if they fill its bytes. */
static int stored_pitch(const SnPb__Tensor *stored, sn_type type)
{
    const int bits = sn_type_bits(type);
    return bits == 6 && stored->n_int32_data > 0 ? 8 : bits;
}

static sn_status find_elements(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                               const sn_tensor *tensor, sn_span *out)
{
    const size_t needed =
        stored_pitch(stored, tensor->type) < 8 ? sn_onnx_stored_size(tensor) : sn_byte_size(tensor);
    sn_status status = SN_OK;
    *out = sn_wire_payload(stored->raw_data);
    if (stored->data_location == SN_ONNX_EXTERNAL)
        status = sn_external_find(decoder->external, stored, needed, out, decoder->error);
    else if (out->size == 0)
        status = read_typed_field(decoder, stored, tensor->type, out);
    if (status == SN_OK && out->size != needed)
        return sn_fail(decoder->error, SN_BAD_MODEL, "it holds %zu bytes, and %s needs %zu",
                       out->size, sn_tensor_text(tensor).text, needed);
    return status;
}

static void unpack_small_elements(const unsigned char *packed, int pitch, const sn_tensor *tensor)
{
    const int bits = sn_type_bits(tensor->type);
    const bool is_signed = tensor->type == SN_INT4 || tensor->type == SN_INT2;
    const int sign = is_signed ? 1 << (bits - 1) : 0;
    int8_t *elements = tensor->data;
    for (int64_t i = 0, count = sn_count(tensor); i < count; i++) {
        const unsigned char *byte = packed + i * pitch / 8;
        const int shift = (int)(i * pitch % 8), next = shift + bits > 8 ? byte[1] : 0;
        const int value = (byte[0] | next << 8) >> shift & ((1 << bits) - 1);
        elements[i] = (int8_t)((value ^ sign) - sign);
    }
}

static sn_status place_elements(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                                sn_span elements, size_t copy_up_to, sn_tensor *tensor)
{
    const bool is_packed = sn_type_bits(tensor->type) < 8;
    if (!is_packed && tensor->type != SN_BOOL && elements.size > copy_up_to) {
        tensor->data = (void *)elements.bytes;
        return SN_OK;
    }
    tensor->data = sn_arena_alloc(decoder->arena, sn_byte_size(tensor));
    if (!tensor->data)
        return sn_fail_no_memory(decoder->error);
    if (is_packed)
        unpack_small_elements(elements.bytes, stored_pitch(stored, tensor->type), tensor);
    else if (tensor->type == SN_BOOL)
        for (size_t i = 0; i < elements.size; i++)
            ((bool *)tensor->data)[i] = elements.bytes[i] != 0;
    else if (elements.size > 0)
        memcpy(tensor->data, elements.bytes, elements.size);
    return SN_OK;
}

static sn_status borrow_strings(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                                sn_tensor *tensor)
{
    if ((int64_t)stored->n_string_data != sn_count(tensor))
        return sn_fail(decoder->error, SN_BAD_MODEL, "it holds %zu strings, and its shape is %s",
                       stored->n_string_data, sn_dims_text(tensor->rank, tensor->dims).text);
    tensor->data = stored->string_data ? stored->string_data : sn_arena_alloc(decoder->arena, 0);
    return tensor->data ? SN_OK : sn_fail_no_memory(decoder->error);
}

static sn_status shape(const sn_tensor_decoder *decoder, int type, size_t rank, const int64_t *dims,
                       sn_tensor *out)
{
    *out = (sn_tensor){ 0 };
    if (type <= SN_NONE || type >= SN_SEQUENCE)
        return sn_fail(decoder->error, SN_BAD_TYPE, "element type %d is unknown", type);
    const sn_status status = sn_tensor_shape(out, (sn_type)type, (int)rank, dims, decoder->error);
    if (status == SN_OK && sn_byte_size(out) > decoder->max_tensor_bytes)
        return sn_fail(decoder->error, SN_LIMIT,
                       "%s is too large for the limit of %" PRIu64
                       " MiB; raise it with --max-tensor-size",
                       sn_tensor_text(out).text, decoder->max_tensor_bytes >> 20);
    return status;
}

sn_status sn_onnx_decode_tensor(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                                size_t copy_up_to, sn_tensor *out)
{
    sn_status status = shape(decoder, stored->data_type, stored->n_dims, stored->dims, out);
    if (status != SN_OK)
        return status;
    if (out->type == SN_STRING)
        return borrow_strings(decoder, stored, out);
    sn_span elements = { 0 };
    status = find_elements(decoder, stored, out, &elements);
    return status == SN_OK ? place_elements(decoder, stored, elements, copy_up_to, out) : status;
}

/* Indices are either flat, [count], or coordinates, [count, rank]. -1 if out of range. */
static int64_t sparse_position(const sn_tensor *indices, int64_t entry, const sn_tensor *dense)
{
    const int64_t *index = indices->data;
    if (indices->rank == 1)
        return index[entry] >= 0 && index[entry] < sn_count(dense) ? index[entry] : -1;
    int64_t position = 0;
    for (int axis = 0; axis < dense->rank; axis++) {
        const int64_t coordinate = index[entry * dense->rank + axis];
        if (coordinate < 0 || coordinate >= dense->dims[axis])
            return -1;
        position = position * dense->dims[axis] + coordinate;
    }
    return position;
}

static sn_status scatter(const sn_tensor *values, const sn_tensor *indices, const sn_tensor *dense,
                         sn_error *error)
{
    const int64_t count = sn_count(values);
    const bool are_coordinates = indices->rank == 2 && indices->dims[1] == dense->rank;
    if (count > 0 && (indices->type != SN_INT64 || (indices->rank != 1 && !are_coordinates) ||
                      indices->dims[0] != count))
        return sn_fail(error, SN_BAD_MODEL, "its %" PRId64 " sparse values have indices of %s",
                       count, sn_tensor_text(indices).text);
    for (int64_t i = 0; dense->type == SN_STRING && i < sn_count(dense); i++)
        ((const char **)dense->data)[i] = "";
    for (int64_t i = 0; i < count; i++) {
        const int64_t position = sparse_position(indices, i, dense);
        if (position < 0)
            return sn_fail(error, SN_BAD_MODEL, "sparse value %" PRId64 " lies outside %s", i,
                           sn_tensor_text(dense).text);
        memcpy(sn_element(dense, position), sn_element(values, i), sn_type_size(dense->type));
    }
    return SN_OK;
}

sn_status sn_onnx_decode_sparse(sn_tensor_decoder *decoder, const SnPb__SparseTensor *stored,
                                sn_tensor *out)
{
    if (!stored->values)
        return sn_fail(decoder->error, SN_BAD_MODEL, "a sparse tensor lacks its values");
    sn_tensor values = { 0 }, indices = { 0 };
    sn_status status = sn_onnx_decode_tensor(decoder, stored->values, 0, &values);
    if (status == SN_OK && stored->indices)
        status = sn_onnx_decode_tensor(decoder, stored->indices, SIZE_MAX, &indices);
    if (status == SN_OK)
        status = shape(decoder, values.type, stored->n_dims, stored->dims, out);
    if (status != SN_OK)
        return status;
    /* They cost nothing in the file, so together they get the limit of one tensor. */
    decoder->sparse_bytes += sn_byte_size(out);
    if (decoder->sparse_bytes > decoder->max_tensor_bytes)
        return sn_fail(decoder->error, SN_LIMIT,
                       "the sparse tensors together are past the limit of %" PRIu64
                       " MiB; raise it with --max-tensor-size",
                       decoder->max_tensor_bytes >> 20);
    out->data = sn_arena_alloc(decoder->arena, sn_byte_size(out));
    return out->data ? scatter(&values, &indices, out, decoder->error)
                     : sn_fail_no_memory(decoder->error);
}
