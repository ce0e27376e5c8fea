/* Images that follow each other on stdin. */
#include <string.h>

#include "core/sys/terminal.h"
#include "formats/jobs/sources/source.h"

static bool accepts(const sn_source_options *wanted)
{
    for (int i = 0; i < wanted->operand_count; i++)
        if (strcmp(wanted->operands[i], "-") == 0)
            return true;
    return false;
}

static void close_frames(void *reader)
{
    sn_frame_reader_destroy(reader);
}

static bool next_frame(sn_sample_source *samples, sn_sample *sample)
{
    sn_image_source *source = (sn_image_source *)samples;
    const void *bytes;
    size_t size = 0;
    sample->name = "-";
    sample->is_frame = true;
    /* After a failure the next frame cannot be found. */
    if (source->reader && sn_frame_reader_next(source->reader, &bytes, &size, &sample->failure)) {
        close_frames(source->reader);
        source->reader = NULL;
        return true;
    }
    if (size == 0)
        return false;
    sample->failure.status = SN_OK;
    sample->mark.content = sn_digest_bytes(0, bytes, size);
    sn_sample_keep_bytes(sample, bytes, size);
    return true;
}

static sn_status open_frames(sn_image_source *source, sn_error *error)
{
    if (source->wanted.operand_count > 1 || source->wanted.list)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "'-' reads frames from stdin, and cannot be mixed with other inputs");
    if (sn_is_terminal(stdin))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "'-' reads frames from stdin, which is a terminal; pipe them in");
    sn_frame_reader *reader = NULL;
    const sn_status status = sn_frame_reader_create(stdin, &source->decoding[0], &reader, error);
    source->reader = reader;
    source->samples.next = next_frame;
    return status;
}

const sn_source_kind sn_source_frames = {
    .is_stream = true,
    .has_frames = true,
    .accepts = accepts,
    .open = open_frames,
    .close = close_frames,
};
