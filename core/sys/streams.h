/* Streams that have no name. */
#ifndef SN_SYS_STREAMS_H
#define SN_SYS_STREAMS_H

#include <stdbool.h>
#include <stdio.h>

/* To write and read back. It is gone once it is closed. NULL, with errno set, on failure. */
FILE *sn_temporary_stream_open(void);

/* Gathers what is written to `stream`. It must not move while it is open. */
typedef struct {
    FILE *stream;
    char *text;
    size_t length;
} sn_memory_stream;

bool sn_memory_stream_open(sn_memory_stream *memory);
/* Makes `text` hold the bytes up to the stream's position. Rewind the stream to use it again. */
bool sn_memory_stream_collect(sn_memory_stream *memory);
/* Returns the text with a zero after it, for the caller to free, or NULL if a write failed.
 * Accepts a zeroed stream. */
char *sn_memory_stream_close(sn_memory_stream *memory);

/* Right after a write has failed: whether it went to a pipe that nobody reads any more. */
bool sn_reader_has_left(void);

#endif
