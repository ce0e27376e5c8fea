/* Writes version 1.0 of .npy. Types that NumPy lacks are widened, which loses nothing. */
#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/utf8.h"
#include "core/engine/tensor/convert.h"
#include "formats/tensor/file.h"

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64 };

char sn_npy_kind(sn_type type)
{
    if (type == SN_COMPLEX64 || type == SN_COMPLEX128)
        return 'c';
    if (type == SN_BOOL)
        return 'b';
    if (type >= SN_BFLOAT16 || !sn_type_is_number(type))
        return 0;
    if (sn_type_is_float(type))
        return 'f';
    return sn_type_is_unsigned(type) ? 'u' : 'i';
}

static bool write_header(sn_byte_sink sink, const sn_tensor *tensor, char kind, size_t item_size)
{
    char header[SN_MAX_RANK * 24 + 3 * HEADER_ALIGNMENT] = SN_NPY_MAGIC "\x01";
    int length = PREAMBLE_BYTES;
    length += snprintf(header + length, sizeof header - (size_t)length,
                       "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                       item_size == 1 && kind != 'U' ? '|' : '<', kind, item_size);
    for (int axis = 0; axis < tensor->rank; axis++)
        length += snprintf(header + length, sizeof header - (size_t)length, "%" PRId64 ", ",
                           tensor->dims[axis]);
    length += snprintf(header + length, sizeof header - (size_t)length, "), }");

    const int padded = (int)sn_round_up(length + 1, HEADER_ALIGNMENT);
    memset(header + length, ' ', (size_t)(padded - length));
    header[padded - 1] = '\n';
    const uint16_t dict_length = (uint16_t)(padded - PREAMBLE_BYTES);
    memcpy(header + PREAMBLE_BYTES - sizeof dict_length, &dict_length, sizeof dict_length);
    return sink.write(sink.context, header, (size_t)padded);
}

static bool write_strings(sn_byte_sink sink, const sn_tensor *tensor)
{
    const char *const *strings = tensor->data;
    const int64_t count = sn_count(tensor);
    int64_t width = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = 0;
        for (const char *text = strings[i]; sn_utf8_next(&text);)
            length++;
        width = sn_max(width, length);
    }
    bool written = write_header(sink, tensor, 'U', (size_t)width);
    for (int64_t i = 0; i < count && written; i++) {
        const char *text = strings[i];
        for (int64_t at = 0; at < width && written; at++) {
            const uint32_t code_point = sn_utf8_next(&text);
            written = sink.write(sink.context, &code_point, sizeof code_point);
        }
    }
    return written;
}

static bool write_widened(sn_byte_sink sink, const sn_tensor *tensor)
{
    const sn_type small_integer = sn_type_is_unsigned(tensor->type) ? SN_UINT8 : SN_INT8;
    const sn_type wide = sn_type_is_float(tensor->type) ? SN_FLOAT32 : small_integer;
    bool written = write_header(sink, tensor, sn_npy_kind(wide), sn_type_size(wide));
    for (int64_t first = 0, total = sn_count(tensor); first < total && written; first += SN_BLOCK) {
        float block[SN_BLOCK];
        const int64_t count = sn_min(SN_BLOCK, total - first);
        sn_convert_elements(wide, block, tensor->type, sn_element(tensor, first), count);
        written = sink.write(sink.context, block, (size_t)count * sn_type_size(wide));
    }
    return written;
}

sn_status sn_npy_write(sn_byte_sink sink, const sn_named_tensor *entry, sn_error *error)
{
    const sn_tensor *tensor = &entry->tensor;
    const char kind = sn_npy_kind(tensor->type);
    bool written = false;
    if (tensor->type == SN_SEQUENCE || tensor->type == SN_NONE)
        return sn_fail(error, SN_BAD_TYPE,
                       "a .npy file cannot hold a sequence or an empty optional; use .npz or .pb");
    if (tensor->type == SN_STRING)
        written = write_strings(sink, tensor);
    else if (!kind)
        written = write_widened(sink, tensor);
    else
        written = write_header(sink, tensor, kind, sn_type_size(tensor->type)) &&
                  sink.write(sink.context, tensor->data, sn_byte_size(tensor));
    return written ? SN_OK : sn_fail_writing(error);
}
