/* This C library's streams need a file. A temporary one stays in the system's cache. */
#include "core/sys/streams.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/sys/windows/win32.h"

/* tmpfile would try the root of the drive, where users may not write. */
FILE *sn_temporary_stream_open(void)
{
    static atomic_uint count;
    wchar_t wide[SN_PATH_MAX] = L"";
    char folder[SN_PATH_MAX];
    GetTempPathW(SN_PATH_MAX, wide);
    if (!sn_wide_path_narrow(wide, folder))
        return NULL;
    const sn_path path =
        sn_path_format("%ssennet-%" PRIx64 "-%x.tmp", folder, sn_machine_random(), count++);
    const HANDLE file = sn_win32_open(path.text, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                                      FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    return sn_win32_stream_over(file, "w+");
}

bool sn_memory_stream_open(sn_memory_stream *memory)
{
    *memory = (sn_memory_stream){ .stream = sn_temporary_stream_open() };
    return memory->stream != NULL;
}

bool sn_memory_stream_collect(sn_memory_stream *memory)
{
    const off_t length = ftello(memory->stream);
    char *text = length >= 0 ? realloc(memory->text, (size_t)length + 1) : NULL;
    if (!text)
        return false;
    memory->text = text;
    memory->length = (size_t)length;
    text[length] = '\0';
    /* A write may follow a read only after a seek. */
    return !ferror(memory->stream) && fseeko(memory->stream, 0, SEEK_SET) == 0 &&
           fread(text, 1, memory->length, memory->stream) == memory->length &&
           fseeko(memory->stream, length, SEEK_SET) == 0;
}

char *sn_memory_stream_close(sn_memory_stream *memory)
{
    if (!memory->stream)
        return NULL;
    if (!sn_memory_stream_collect(memory)) {
        free(memory->text);
        memory->text = NULL;
    }
    fclose(memory->stream);
    memory->stream = NULL;
    return memory->text;
}

/* The C library calls most of these an invalid argument, but keeps the system's own code. */
bool sn_reader_has_left(void)
{
    return errno == EPIPE || _doserrno == ERROR_NO_DATA || _doserrno == ERROR_BROKEN_PIPE ||
           _doserrno == ERROR_PIPE_NOT_CONNECTED;
}
