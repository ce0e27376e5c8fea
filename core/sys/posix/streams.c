#include "core/sys/streams.h"

#include <errno.h>
#include <stdlib.h>

FILE *sn_temporary_stream_open(void)
{
    return tmpfile();
}

bool sn_memory_stream_open(sn_memory_stream *memory)
{
    *memory = (sn_memory_stream){ 0 };
    memory->stream = open_memstream(&memory->text, &memory->length);
    return memory->stream != NULL;
}

bool sn_memory_stream_collect(sn_memory_stream *memory)
{
    return fflush(memory->stream) == 0;
}

char *sn_memory_stream_close(sn_memory_stream *memory)
{
    if (!memory->stream)
        return NULL;
    const bool is_short = ferror(memory->stream);
    if (fclose(memory->stream) != 0 || is_short) {
        free(memory->text);
        memory->text = NULL;
    }
    memory->stream = NULL;
    return memory->text;
}

bool sn_reader_has_left(void)
{
    return errno == EPIPE;
}
