#include "formats/jobs/sources/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/image/colors.h"
#include "formats/image/identify.h"
#include "formats/image/pages.h"

#define ADDRESS(kind) &(kind)
static const sn_source_kind *const kinds[] = { SN_SOURCE_KINDS(ADDRESS) };

static bool next_name(sn_sample_source *samples, sn_sample *sample)
{
    const sn_names *names = &((const sn_image_source *)samples)->names;
    sample->name = sample->index < names->count ? sn_names_at(names, sample->index) : NULL;
    return sample->name != NULL;
}

static bool decode_alike(const sn_decode_options *a, const sn_decode_options *b)
{
    return a->keep_alpha == b->keep_alpha && a->keep_depth == b->keep_depth &&
           a->orientation == b->orientation && a->color_profile == b->color_profile &&
           memcmp(&a->alpha, &b->alpha, sizeof a->alpha) == 0 &&
           memcmp(a->bands, b->bands, sizeof a->bands) == 0 &&
           a->sample_range[0] == b->sample_range[0] && a->sample_range[1] == b->sample_range[1];
}

static sn_status decode(sn_sample_source *samples, sn_sample *sample, const sn_stage *stage,
                        int number)
{
    const sn_image_source *source = (const sn_image_source *)samples;
    const sn_decode_options *options = &source->decoding[number];
    (void)stage;
    if (number > 0 && decode_alike(options, options - 1))
        return SN_OK;

    if (sn_sample_video_frame(sample))
        return sn_source_convert_frame(source, sample, options);
    if (source->marks_files && !sample->is_frame)
        sample->mark = sn_file_mark_renew(sn_page_from_name(sample->name).file.text, sample->mark);
    sn_image_defer_colors(sample->image);
    sn_image_info info = { 0 };
    const sn_status status =
        sample->is_frame
            ? sn_image_decode(sample->image, sample->bytes, sample->size, options, &info,
                              &sample->failure)
            : sn_image_read(sample->image, sample->name, options, &info, &sample->failure);
    /* A decoder may have noted a fault that it then got over. */
    sample->failure.status = status;
    sample->width = info.width;
    sample->height = info.height;
    sample->has_alpha = info.has_alpha;
    return status;
}

sn_status sn_source_open(sn_image_source *source, sn_error *error)
{
    int kind = 0;
    while (kind < SN_COUNT_OF(kinds) - 1 && !kinds[kind]->accepts(&source->wanted))
        kind++;
    source->kind = kinds[kind];
    source->samples = (sn_sample_source){ .next = next_name, .decode = decode };
    const sn_source_options *wanted = &source->wanted;
    const bool adds_videos = wanted->takes_videos && !wanted->extensions;
    snprintf(source->searched, sizeof source->searched, "%s%s%s",
             wanted->extensions ? wanted->extensions : sn_image_extensions, adds_videos ? " " : "",
             adds_videos ? sn_video_extensions : "");
    const sn_status status = source->kind->open(source, error);
    if (status != SN_OK || !wanted->takes_videos || source->kind->has_frames)
        return status;
    return sn_source_open_videos(source, error);
}

sn_status sn_source_open_tensors(sn_image_source *source, sn_error *error)
{
    source->kind = &sn_source_files;
    source->samples.next = next_name;
    return sn_names_add(&source->names, "") ? SN_OK : sn_fail_no_memory(error);
}

void sn_source_close(sn_image_source *source)
{
    if (source->reader && source->kind->close)
        source->kind->close(source->reader);
    sn_source_close_videos(source);
    sn_names_release(&source->names);
}

void sn_sample_keep_bytes(sn_sample *sample, const void *bytes, size_t size)
{
    sample->bytes = malloc(size);
    sample->size = size;
    sample->is_fatal = !sample->bytes;
    if (sample->bytes)
        memcpy(sample->bytes, bytes, size);
    else
        sn_fail_no_memory(&sample->failure);
}
