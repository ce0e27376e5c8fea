/* NumPy's .npz: a zip of NAME.npy files. */
#include <inttypes.h>
#include <string.h>

#include <unzip.h>
#include <zip.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/files.h"
#include "formats/tensor/file.h"

enum {
    LARGEST_TRANSFER = 1 << 30, /* minizip counts in ints */
    DEFLATE_BEST_RATIO = 1032,
    FLAG_UTF8_NAME = 1 << 11,
    UNIX_FILE_MODE = 0100644,
    MADE_ON_UNIX = 3 << 8,
};

static const char extension[] = ".npy";

static sn_status fail_damaged(sn_error *error)
{
    return sn_fail(error, SN_BAD_FILE, "the zip archive is damaged or truncated");
}

static voidpf open_by_path(voidpf context, const void *path, int mode)
{
    (void)context;
    return sn_file_open(path, mode & ZLIB_FILEFUNC_MODE_WRITE ? "wb" : "rb");
}

/* minizip's own, but for UTF-8 paths. */
static zlib_filefunc64_def file_functions(void)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_by_path;
    return functions;
}

static bool inflate_entry(unzFile zip, unsigned char *bytes, size_t size)
{
    if (unzOpenCurrentFile(zip) != UNZ_OK)
        return false;
    int got = 1;
    for (size_t at = 0; at < size && got > 0; at += (size_t)got)
        got = unzReadCurrentFile(zip, bytes + at,
                                 (unsigned)sn_min((int64_t)(size - at), LARGEST_TRANSFER));
    return unzCloseCurrentFile(zip) == UNZ_OK && got > 0; /* closing checks the CRC */
}

static sn_status read_array(unzFile zip, const unz_file_info64 *info, sn_arena *arena,
                            sn_tensor *out, sn_error *error)
{
    if (info->uncompressed_size > SN_DEFAULT_MAX_TENSOR_BYTES ||
        info->uncompressed_size > PTRDIFF_MAX)
        return sn_fail(error, SN_LIMIT, "it is too large for a .npz file; pass it as a .npy file");
    const size_t size = (size_t)info->uncompressed_size;
    unsigned char *bytes = sn_alloc(NULL, size);
    if (!bytes)
        return sn_fail_no_memory(error);
    const sn_status status = inflate_entry(zip, bytes, size)
                                 ? sn_npy_read((sn_span){ bytes, size }, arena, out, error)
                                 : fail_damaged(error);
    sn_free(NULL, bytes, size);
    return status;
}

/* `budget` is how many more bytes an honest archive of this size could unpack to. */
static sn_status read_entry(unzFile zip, uint64_t *budget, sn_tensor_file *file, sn_error *error)
{
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        info.uncompressed_size > *budget)
        return fail_damaged(error);
    *budget -= info.uncompressed_size;
    char *name = sn_arena_alloc(&file->arena, info.size_filename + 1);
    if (!name)
        return sn_fail_no_memory(error);
    unzGetCurrentFileInfo64(zip, NULL, name, info.size_filename + 1, NULL, 0, NULL, 0);

    char *dot = strrchr(name, '.');
    if (!dot || strcmp(dot, extension) != 0)
        return sn_fail(error, SN_BAD_FILE, "it is a zip archive, but \"%s\" in it is no .npy file",
                       name);
    *dot = '\0';
    sn_tensor tensor;
    if (read_array(zip, &info, &file->arena, &tensor, error) != SN_OK)
        return sn_error_prefix(error, "array \"%s\"", name);
    return sn_tensor_file_add(file, name, &tensor, error);
}

sn_status sn_npz_read(const char *path, size_t size, sn_tensor_file *file, sn_error *error)
{
    zlib_filefunc64_def functions = file_functions();
    unzFile zip = unzOpen2_64(path, &functions);
    unz_global_info64 info = { 0 };
    uint64_t budget = (uint64_t)size * DEFLATE_BEST_RATIO;
    sn_status status =
        zip && unzGetGlobalInfo64(zip, &info) == UNZ_OK ? SN_OK : fail_damaged(error);
    for (uint64_t i = 0; i < info.number_entry && status == SN_OK; i++)
        status = i == 0 || unzGoToNextFile(zip) == UNZ_OK ? read_entry(zip, &budget, file, error)
                                                          : fail_damaged(error);
    unzClose(zip);
    return status;
}

static bool write_to_entry(void *zip, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += LARGEST_TRANSFER)
        if (zipWriteInFileInZip(zip, (const char *)bytes + at,
                                (unsigned)sn_min((int64_t)(size - at), LARGEST_TRANSFER)) != ZIP_OK)
            return false;
    return true;
}

static sn_status write_array(zipFile zip, const char *file_name, const sn_tensor *tensor,
                             sn_error *error)
{
    if (strlen(file_name) > UINT16_MAX)
        return sn_fail(error, SN_LIMIT, "the name \"%.40s...\" is too long for a zip", file_name);
    /* A fixed date, so that the same results give the same bytes. */
    const zip_fileinfo info = { .tmz_date = { .tm_mday = 1, .tm_year = 1980 },
                                .external_fa = (uLong)UNIX_FILE_MODE << 16 };
    const int may_need_zip64 = tensor->type == SN_STRING || sn_byte_size(tensor) > INT32_MAX / 4;
    if (zipOpenNewFileInZip4_64(zip, file_name, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0,
                                NULL, 0, MADE_ON_UNIX, FLAG_UTF8_NAME, may_need_zip64) != ZIP_OK)
        return sn_fail_writing(error);
    const sn_status status = sn_npy_write((sn_byte_sink){ write_to_entry, zip },
                                          &(sn_named_tensor){ "", *tensor, NULL }, error);
    return zipCloseFileInZip(zip) != ZIP_OK && status == SN_OK ? sn_fail_writing(error) : status;
}

/* A sequence becomes NAME.0, NAME.1 and so on, and an empty optional nothing. */
static sn_status write_value(zipFile zip, const char *name, const sn_tensor *value, sn_error *error)
{
    sn_arena names = { 0 };
    sn_status status = SN_OK;
    if (value->type != SN_SEQUENCE && value->type != SN_NONE) {
        const char *file_name = sn_arena_format(&names, "%s%s", name, extension);
        status = file_name ? write_array(zip, file_name, value, error) : sn_fail_no_memory(error);
    }
    for (int64_t i = 0; value->type == SN_SEQUENCE && i < sn_count(value) && status == SN_OK; i++) {
        const char *item_name = sn_arena_format(&names, "%s.%" PRId64, name, i);
        status = item_name ? write_value(zip, item_name, sn_element(value, i), error)
                           : sn_fail_no_memory(error);
    }
    sn_arena_clear(&names);
    return status;
}

sn_status sn_npz_write(const char *path, const char *const *names, const sn_tensor *const *tensors,
                       int count, sn_error *error)
{
    zlib_filefunc64_def functions = file_functions();
    zipFile zip = zipOpen2_64(path, APPEND_STATUS_CREATE, NULL, &functions);
    if (!zip)
        return sn_fail_writing(error);
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = write_value(zip, names[i], tensors[i], error);
    return zipClose(zip, NULL) != ZIP_OK && status == SN_OK ? sn_fail_writing(error) : status;
}
