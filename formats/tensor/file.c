/* Tensor files of every format: telling them apart, and saving them whole or not at all. */
#include "formats/tensor/file.h"

#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/atomic_file.h"
#include "core/sys/mapping.h"
#include "formats/load/signature.h"

typedef sn_status tensor_writer(sn_byte_sink sink, const sn_named_tensor *entry, sn_error *error);

sn_status sn_tensor_file_add(sn_tensor_file *file, const char *name, const sn_tensor *tensor,
                             sn_error *error)
{
    sn_named_tensor *entries =
        sn_arena_grow(&file->arena, file->entries, file->count, sizeof *entries);
    if (!entries)
        return sn_fail_no_memory(error);
    entries[file->count++] = (sn_named_tensor){ name, *tensor, NULL };
    file->entries = entries;
    return SN_OK;
}

static bool starts_with(sn_span bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.bytes, magic, strlen(magic)) == 0;
}

static sn_status read_any(const char *path, sn_span bytes, const sn_port *port,
                          sn_tensor_file *file, sn_error *error)
{
    if (starts_with(bytes, "PK\x03\x04") || starts_with(bytes, "PK\x05\x06"))
        return sn_npz_read(path, bytes.size, file, error);
    if (starts_with(bytes, SN_NPY_MAGIC)) {
        sn_tensor tensor;
        const sn_status status = sn_npy_read(bytes, &file->arena, &tensor, error);
        return status == SN_OK ? sn_tensor_file_add(file, "", &tensor, error) : status;
    }
    const sn_status status = sn_pb_read(bytes, port, file, error);
    if (status == SN_OK || status == SN_NO_MEMORY)
        return status;
    const char *description = sn_signature_describe(bytes.bytes, bytes.size);
    if (description)
        return sn_fail(error, SN_BAD_FILE, "it is not a .npy, .npz or .pb tensor, but %s",
                       description);
    return sn_error_prefix(error, "as an ONNX tensor (.pb)");
}

sn_status sn_tensor_file_load(const char *path, const sn_port *port, sn_tensor_file **out,
                              sn_error *error)
{
    sn_mapping mapping = { 0 };
    *out = sn_alloc_zeroed(NULL, sizeof **out);
    sn_status status = *out ? sn_mapping_open(path, &mapping, error) : sn_fail_no_memory(error);
    if (status == SN_OK)
        status = read_any(path, (sn_span){ mapping.bytes, mapping.size }, port, *out, error);
    sn_mapping_close(&mapping);
    if (status == SN_OK)
        return SN_OK;
    sn_tensor_file_destroy(*out);
    *out = NULL;
    return sn_error_prefix(error, "%s", path);
}

void sn_tensor_file_destroy(sn_tensor_file *file)
{
    if (file)
        sn_arena_clear(&file->arena);
    sn_free(NULL, file, sizeof *file);
}

int sn_tensor_file_count(const sn_tensor_file *file)
{
    return file->count;
}

const char *sn_tensor_file_name(const sn_tensor_file *file, int index)
{
    return index >= 0 && index < file->count ? file->entries[index].name : NULL;
}

const sn_tensor *sn_tensor_file_tensor(const sn_tensor_file *file, int index)
{
    return index >= 0 && index < file->count ? &file->entries[index].tensor : NULL;
}

sn_status sn_fail_writing(sn_error *error)
{
    return sn_fail(error, SN_IO, "%s", strerror(errno));
}

static bool write_to_stream(void *stream, const void *bytes, size_t size)
{
    return size == 0 || fwrite(bytes, 1, size, stream) == size;
}

sn_byte_sink sn_byte_sink_of_stream(FILE *stream)
{
    return (sn_byte_sink){ write_to_stream, stream };
}

static sn_status save(const char *path, tensor_writer *write, const sn_named_tensor *entry,
                      sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_atomic_file_open(&file, path, 0, error);
    if (status == SN_OK && write(sn_byte_sink_of_stream(file.stream), entry, error) != SN_OK)
        status = sn_error_prefix(error, "%s", path);
    return sn_atomic_file_close(&file, status, error);
}

sn_status sn_tensor_save_pb(const char *path, const char *name, const sn_tensor *tensor,
                            sn_error *error)
{
    return save(path, sn_pb_write, &(sn_named_tensor){ name ? name : "", *tensor, NULL }, error);
}

sn_status sn_tensor_save_pb_for(const char *path, const sn_port *port, const sn_tensor *tensor,
                                sn_error *error)
{
    return save(path, sn_pb_write, &(sn_named_tensor){ port->name, *tensor, port }, error);
}

sn_status sn_tensor_save_npy(const char *path, const sn_tensor *tensor, sn_error *error)
{
    return save(path, sn_npy_write, &(sn_named_tensor){ "", *tensor, NULL }, error);
}

sn_status sn_tensor_save_npz(const char *path, const char *const *names,
                             const sn_tensor *const *tensors, int count, sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_atomic_file_open(&file, path, 0, error);
    if (status == SN_OK && sn_npz_write(file.temporary, names, tensors, count, error) != SN_OK)
        status = sn_error_prefix(error, "%s", path);
    return sn_atomic_file_close(&file, status, error);
}
