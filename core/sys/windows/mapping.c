#include "core/sys/mapping.h"

#include <errno.h>
#include <string.h>

#include "core/sys/windows/win32.h"

static sn_status map_handle(HANDLE file, sn_mapping *out, sn_error *error)
{
    LARGE_INTEGER size = { .QuadPart = -1 };
    if (GetFileSizeEx(file, &size) && size.QuadPart == 0)
        return SN_OK;
    const HANDLE section =
        size.QuadPart > 0 ? CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL) : NULL;
    const void *bytes = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (bytes)
        *out = (sn_mapping){ bytes, (size_t)size.QuadPart };
    else
        sn_win32_fail();
    if (section)
        CloseHandle(section);
    return bytes ? SN_OK
                 : sn_fail(error, errno == ENOMEM ? SN_NO_MEMORY : SN_IO, "%s", strerror(errno));
}

sn_status sn_mapping_open(const char *path, sn_mapping *out, sn_error *error)
{
    *out = (sn_mapping){ 0 };
    const sn_file_kind kind = sn_file_examine(path).kind;
    if (kind == SN_FILE_FOLDER)
        return sn_fail(error, SN_IO, "it is a folder, not a file");
    if (kind == SN_FILE_OTHER)
        return sn_fail(error, SN_IO, "it is a pipe or a device; save it to a file first");
    const HANDLE file = sn_win32_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (!file)
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    const sn_status status = map_handle(file, out, error);
    CloseHandle(file);
    return status;
}

void sn_mapping_close(sn_mapping *mapping)
{
    if (mapping->bytes)
        UnmapViewOfFile(mapping->bytes);
    *mapping = (sn_mapping){ 0 };
}

/* Unlocking pages that are not locked takes them out of the working set. */
void sn_mapping_release_pages(const sn_mapping *mapping, const void *data, size_t size)
{
    const size_t page = 4096;
    const uintptr_t offset = (uintptr_t)data - (uintptr_t)mapping->bytes;
    const size_t lead = (page - (uintptr_t)data % page) % page;
    if (offset < mapping->size && size <= mapping->size - offset && size >= lead + page)
        VirtualUnlock((char *)data + lead, (size - lead) / page * page);
}

/* Large pages need a privilege that users do not have. */
void sn_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}
