/* NumPy's .npy: a magic string, a version, a header that is a Python dict, and the elements. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/utf8.h"
#include "core/engine/tensor/strided.h"
#include "formats/tensor/file.h"

enum { VERSION_AT = 6, LENGTH_AT = 8 };

typedef struct {
    char kind;
    size_t item_size;
    bool is_big_endian, is_column_major;
} npy_layout;

/* What follows 'key': in the header, or "" if the key is absent. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static sn_status parse_type(const char *descr, npy_layout *layout, sn_type *type, sn_error *error)
{
    const char *kind = descr + strspn(descr, "<>|=");
    const long size = *kind ? strtol(kind + 1, NULL, 10) : 0;
    layout->is_big_endian = descr[0] == '>';
    layout->kind = *kind;
    layout->item_size = (size_t)sn_clamp(size, 0, INT32_MAX / 4) * (*kind == 'U' ? 4 : 1);
    *type = (*kind == 'U' || *kind == 'S') && size > 0 ? SN_STRING : SN_NONE;
    for (sn_type known = SN_FLOAT32; *kind && known <= SN_COMPLEX128; known++)
        if (sn_npy_kind(known) == *kind && sn_type_size(known) == layout->item_size)
            *type = known;
    if (*type != SN_NONE)
        return SN_OK;
    if (*kind == 'O')
        return sn_fail(error, SN_BAD_TYPE,
                       "it holds pickled Python objects; save an array of numbers or strings");
    return sn_fail(error, SN_BAD_TYPE, "its element type \"%.*s\" is not a number or a string",
                   (int)sn_min((int64_t)strcspn(descr, "'\""), 20), descr);
}

static sn_status parse_shape(const char *text, sn_type type, sn_tensor *out, sn_error *error)
{
    int64_t dims[SN_MAX_RANK] = { 0 };
    int rank = 0;
    const bool opens = *text == '(';
    for (text += strspn(text, "( "); isdigit((unsigned char)*text); rank++) {
        char *end = NULL;
        dims[rank % SN_MAX_RANK] = strtoll(text, &end, 10);
        text = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    if (!opens || *text != ')')
        return sn_fail(error, SN_BAD_FILE, "its header is damaged: the shape cannot be read");
    return sn_tensor_shape(out, type, rank, dims, error);
}

/* Leaves the elements in `bytes`. */
static sn_status parse_header(sn_span *bytes, sn_arena *arena, npy_layout *layout, sn_tensor *out,
                              sn_error *error)
{
    const int version = bytes->size > VERSION_AT ? bytes->bytes[VERSION_AT] : 1;
    const size_t length_size = version == 1 ? 2 : 4, header_at = LENGTH_AT + length_size;
    uint32_t length = 0;
    if (bytes->size >= header_at)
        memcpy(&length, bytes->bytes + LENGTH_AT, length_size);
    if (bytes->size < header_at || length > bytes->size - header_at)
        return sn_fail(error, SN_BAD_FILE, "it is truncated in its header");
    if (memcmp(bytes->bytes, SN_NPY_MAGIC, VERSION_AT) != 0 || version < 1 || version > 3)
        return sn_fail(error, SN_BAD_FILE, "it is not a NumPy array of version 1, 2 or 3");
    const char *header = sn_arena_text(arena, (const char *)bytes->bytes + header_at, length);
    if (!header)
        return sn_fail_no_memory(error);
    *bytes = (sn_span){ bytes->bytes + header_at + length, bytes->size - header_at - length };

    sn_type type = SN_NONE;
    layout->is_column_major = *value_of(header, "fortran_order") == 'T';
    const sn_status status = parse_type(value_of(header, "descr"), layout, &type, error);
    return status == SN_OK ? parse_shape(value_of(header, "shape"), type, out, error) : status;
}

static void swap_bytes(unsigned char *bytes, size_t size, size_t word)
{
    for (size_t at = 0; at < size; at += word)
        for (size_t low = at, high = at + word - 1; low < high; low++, high--) {
            const unsigned char kept = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = kept;
        }
}

/* An element is padded with zeros. 'U' is UTF-32, which is never shorter than its UTF-8. */
static const char *decode_string(const unsigned char *item, const npy_layout *layout,
                                 sn_arena *arena)
{
    if (layout->kind == 'S')
        return sn_arena_text(arena, (const char *)item, layout->item_size);
    char *text = sn_arena_alloc(arena, layout->item_size + 1);
    for (size_t at = 0, length = 0; text && at < layout->item_size; at += 4) {
        uint32_t code_point = 0;
        memcpy(&code_point, item + at, 4);
        length += (size_t)sn_utf8_encode(
            layout->is_big_endian ? __builtin_bswap32(code_point) : code_point, text + length);
    }
    return text;
}

static void decode_elements(const unsigned char *bytes, const npy_layout *layout, sn_arena *arena,
                            const sn_tensor *out)
{
    const size_t count = (size_t)sn_count(out);
    if (out->type == SN_STRING) {
        for (size_t i = 0; i < count; i++)
            ((const char **)out->data)[i] =
                decode_string(bytes + i * layout->item_size, layout, arena);
    } else if (out->type == SN_BOOL) {
        for (size_t i = 0; i < count; i++)
            ((bool *)out->data)[i] = bytes[i] != 0;
    } else {
        memcpy(out->data, bytes, sn_byte_size(out));
        if (layout->is_big_endian)
            swap_bytes(out->data, sn_byte_size(out),
                       layout->item_size / (layout->kind == 'c' ? 2 : 1));
    }
}

static void make_row_major(sn_tensor *tensor, sn_arena *arena)
{
    int64_t strides[SN_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++)
        strides[axis] = sn_count_between(tensor, 0, axis);
    void *rows = sn_arena_alloc(arena, sn_byte_size(tensor));
    if (rows)
        sn_copy_strided(sn_type_size(tensor->type), tensor->rank, tensor->dims, rows, NULL,
                        tensor->data, strides);
    tensor->data = rows;
}

sn_status sn_npy_read(sn_span bytes, sn_arena *arena, sn_tensor *out, sn_error *error)
{
    npy_layout layout = { 0 };
    *out = (sn_tensor){ 0 };
    const sn_status status = parse_header(&bytes, arena, &layout, out, error);
    if (status != SN_OK)
        return status;
    int64_t needed = 0;
    if (!sn_checked_multiply(sn_count(out), (int64_t)layout.item_size, &needed) ||
        (uint64_t)needed > bytes.size)
        return sn_fail(error, SN_BAD_FILE, "it is truncated: %zu bytes are too few for %s",
                       bytes.size, sn_tensor_text(out).text);
    out->data = sn_arena_alloc(arena, sn_byte_size(out));
    if (out->data)
        decode_elements(bytes.bytes, &layout, arena, out);
    if (out->data && layout.is_column_major)
        make_row_major(out, arena);
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}
