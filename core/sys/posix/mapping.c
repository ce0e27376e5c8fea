#include "core/sys/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static sn_status map_descriptor(int descriptor, sn_mapping *out, sn_error *error)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    if (S_ISDIR(facts.st_mode))
        return sn_fail(error, SN_IO, "it is a folder, not a file");
    if (!S_ISREG(facts.st_mode))
        return sn_fail(error, SN_IO, "it is a pipe or a device; save it to a file first");
    if (facts.st_size == 0)
        return SN_OK;
    void *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return sn_fail(error, errno == ENOMEM ? SN_NO_MEMORY : SN_IO, "%s", strerror(errno));
    *out = (sn_mapping){ bytes, (size_t)facts.st_size };
    return SN_OK;
}

sn_status sn_mapping_open(const char *path, sn_mapping *out, sn_error *error)
{
    *out = (sn_mapping){ 0 };
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    const sn_status status = map_descriptor(descriptor, out, error);
    close(descriptor);
    return status;
}

void sn_mapping_close(sn_mapping *mapping)
{
    if (mapping->bytes)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (sn_mapping){ 0 };
}

#ifdef __linux__
/* Advises on the whole pages inside a range. */
static void advise(const void *memory, size_t size, int advice)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t lead = (page - (uintptr_t)memory % page) % page;
    if (size >= lead + page)
        madvise((char *)memory + lead, (size - lead) / page * page, advice);
}

void sn_mapping_release_pages(const sn_mapping *mapping, const void *data, size_t size)
{
    const uintptr_t offset = (uintptr_t)data - (uintptr_t)mapping->bytes;
    if (offset < mapping->size && size <= mapping->size - offset)
        advise(data, size, MADV_DONTNEED);
}

void sn_prefer_huge_pages(void *memory, size_t size)
{
    if (size >= SN_HUGE_PAGE)
        advise(memory, size, MADV_HUGEPAGE);
}
#else
void sn_mapping_release_pages(const sn_mapping *mapping, const void *data, size_t size)
{
    (void)mapping;
    (void)data;
    (void)size;
}

void sn_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}
#endif
