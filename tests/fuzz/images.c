/* Pictures, their pages, streams of them, and what we read of a video's container ourselves. */
#include "formats/image/pages.h"
#include "formats/video/length.h"
#include "sennet_codec.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/targets.h"

/* Pixels cost time in other people's decoders. */
enum { MOST_PIXELS = 1 << 14, MOST_PAGES_READ = 3 };

static sn_decode_options choose_options(fuzz_choices *choices)
{
    sn_decode_options options = { .max_pixels = MOST_PIXELS };
    options.alpha.mode = (sn_alpha_mode)fuzz_choose(choices, 3);
    options.keep_alpha = fuzz_choose(choices, 2);
    options.keep_depth = fuzz_choose(choices, 2);
    options.sample_range[1] = fuzz_choose(choices, 4) == 0 ? 1000 : 0;
    options.reduce_to_width = fuzz_choose(choices, 4) == 0 ? 3 : 0;
    if (fuzz_choose(choices, 4) == 0)
        options.color_profile = SN_COLOR_PROFILE_IGNORE;
    static const int band_counts[] = { 0, 1, 3, 4 };
    const int band_count = band_counts[fuzz_choose(choices, 4)];
    for (int i = 0; i < band_count; i++)
        options.bands[i] = 1 + (i + 1) % 3;
    return options;
}

static void read_pixels(const sn_image *image, const sn_image_info *info)
{
    const sn_pixels pixels = sn_image_pixels(image);
    fuzz_read_bytes(pixels.data,
                    (size_t)pixels.width * (size_t)pixels.height * sn_pixel_size(pixels.format));
    fuzz_read_text(info->taken);
}

static void read_later_pages(sn_image *image, const void *bytes, size_t size,
                             const sn_decode_options *options)
{
    const sn_path path = fuzz_scratch_write("scan.tif", bytes, size);
    const int count = sn_count_pages(path.text);
    sn_image_info info;
    sn_error error;
    for (int page = 2; page <= count && page <= MOST_PAGES_READ; page++)
        if (sn_image_read(image, sn_page_name(path.text, page).text, options, &info, &error) ==
            SN_OK)
            read_pixels(image, &info);
}

static void read_as_stream(const void *bytes, size_t size, const sn_decode_options *options)
{
    FILE *stream = size > 0 ? fmemopen((void *)bytes, size, "rb") : NULL;
    if (!stream)
        return;
    sn_video_is_cut_off(stream, (int64_t)size);
    rewind(stream);
    sn_frame_reader *reader = NULL;
    sn_error error;
    if (sn_frame_reader_create(stream, options, &reader, &error) == SN_OK)
        while (sn_frame_reader_next(reader, &bytes, &size, &error) == SN_OK && size > 0)
            fuzz_read_bytes(bytes, size);
    sn_frame_reader_destroy(reader);
    fclose(stream);
}

bool fuzz_decode_image(const void *bytes, size_t size)
{
    fuzz_choices choices = fuzz_choices_for(bytes, size);
    const sn_decode_options options = choose_options(&choices);
    sn_image *image = NULL;
    sn_image_info info;
    sn_error error;
    if (sn_image_create(NULL, &image, &error) != SN_OK)
        return false;
    const bool accepted = sn_image_decode(image, bytes, size, &options, &info, &error) == SN_OK;
    if (accepted)
        read_pixels(image, &info);
    const bool may_be_tiff =
        size > 0 && (*(const char *)bytes == 'I' || *(const char *)bytes == 'M');
    if (may_be_tiff)
        read_later_pages(image, bytes, size, &options);
    sn_image_destroy(image);
    read_as_stream(bytes, size, &options);
    return accepted;
}
