/* The worst images of the HTML page, as embedded thumbnails. */
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/sys/streams.h"
#include "formats/evaluation/evaluation.h"
#include "formats/image/codec.h"
#include "formats/report/escape.h"

enum { MOST_IMAGES = 12, THUMBNAIL_SIDE = 560, JPEG_QUALITY = 75 };

static void write_base64(const unsigned char *bytes, size_t size, FILE *stream)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        unsigned group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', stream);
    }
}

static sn_status shrink(const sn_pixels *source, sn_image *thumbnail, sn_error *error)
{
    const double scale =
        fmin(1, (double)THUMBNAIL_SIDE / (double)sn_max(source->width, source->height));
    if (sn_image_reshape(thumbnail, (int)ceil(source->width * scale),
                         (int)ceil(source->height * scale), source->format, error) != SN_OK)
        return error->status;
    const sn_pixels target = sn_image_pixels(thumbnail);
    return sn_pixels_resize(NULL, source, &target, SN_FILTER_BILINEAR, error);
}

/* Gives a JPEG for the caller to free, or NULL. The page is still of use without it. */
static char *make_thumbnail(const char *path, const sn_decode_options *decoding,
                            sn_image_info *info, size_t *size)
{
    sn_decode_options visible = decoding ? *decoding : (sn_decode_options){ 0 };
    visible.keep_alpha = visible.keep_depth = false;
    sn_image *whole = NULL, *thumbnail = NULL;
    sn_error error;
    sn_memory_stream memory;
    bool made = sn_memory_stream_open(&memory) && sn_image_create(NULL, &whole, &error) == SN_OK &&
                sn_image_create(NULL, &thumbnail, &error) == SN_OK &&
                sn_image_read(whole, path, &visible, info, &error) == SN_OK;
    if (made) {
        const sn_pixels source = sn_image_pixels(whole);
        made = shrink(&source, thumbnail, &error) == SN_OK;
    }
    if (made) {
        const sn_pixels pixels = sn_image_pixels(thumbnail);
        made = sn_encode_jpeg(memory.stream, &pixels, JPEG_QUALITY, &error) == SN_OK;
    }
    char *jpeg = sn_memory_stream_close(&memory);
    *size = memory.length;
    sn_image_destroy(whole);
    sn_image_destroy(thumbnail);
    if (made)
        return jpeg;
    free(jpeg);
    return NULL;
}

static void write_image(const sn_evaluation *e, int image, const sn_overlay *overlay,
                        const sn_decode_options *decoding, FILE *stream)
{
    const sn_dataset_image *entry = &e->dataset->images[image];
    sn_image_info info;
    size_t size = 0;
    char *jpeg = make_thumbnail(entry->path, decoding, &info, &size);
    const int width = jpeg ? info.width : entry->width, height = jpeg ? info.height : entry->height;
    if (width == 0 || height == 0)
        return;
    fprintf(stream, "<svg viewBox=\"0 0 %d %d\" role=\"img\">\n", width, height);
    if (jpeg) {
        fprintf(stream, "<image width=\"%d\" height=\"%d\" href=\"data:image/jpeg;base64,", width,
                height);
        write_base64((const unsigned char *)jpeg, size, stream);
        fputs("\"/>\n", stream);
    }
    free(jpeg);
    if (overlay)
        sn_overlay_draw(overlay, width, height, stream);
    fputs("</svg>\n", stream);
}

static void write_caption(const sn_evaluation *e, int image, const sn_overlay *overlay,
                          FILE *stream)
{
    fputs("<figcaption>", stream);
    sn_write_markup(stream, e->dataset->images[image].path);
    if (overlay) {
        sn_overlay_describe(overlay, &sn_evaluation_mistakes(e)->images[image], stream);
    } else if (e->class_metrics) {
        const sn_class_answer *answer = &e->class_answers[image];
        fputs("<br>is <b>", stream);
        sn_write_markup(stream, e->class_names[answer->truth]);
        fputs("</b>, answered <b>", stream);
        sn_write_markup(stream,
                        answer->top[0] == SN_NO_CLASS ? "nothing" : e->class_names[answer->top[0]]);
        fprintf(stream, "</b> (%.2f)", answer->score);
    }
    fputs("</figcaption>", stream);
}

static int list_worst(const sn_evaluation *e, sn_ranked *images)
{
    int count = 0;
    for (int i = 0; i < e->dataset->image_count; i++) {
        if (e->dataset->has_boxes) {
            const sn_image_mistakes *own = &sn_evaluation_mistakes(e)->images[i];
            images[count] = (sn_ranked){ i, own->missed + own->spurious + own->mislabelled };
            count += images[count].weight > 0;
        } else if (e->class_answers[i].top[0] != e->class_answers[i].truth) {
            images[count++] = (sn_ranked){ i, e->class_answers[i].score };
        }
    }
    sn_rank(images, count);
    return count;
}

void sn_write_worst_images(const sn_evaluation *e, const sn_decode_options *decoding,
                           sn_arena *scratch, FILE *stream)
{
    sn_ranked *images = sn_arena_array(scratch, e->dataset->image_count, sizeof *images);
    if (!images)
        return;
    const int count = list_worst(e, images);
    fprintf(stream, "<h2>The worst images</h2>\n<p class=\"note\">%d of %d have a mistake.", count,
            e->dataset->image_count);
    if (count > 0)
        fputs(
            e->dataset->has_boxes
                ? " Boxes are <b class=\"missed\">missed</b>, <b class=\"false\">false</b>, of the "
                  "<b class=\"swapped\">wrong class</b> or <b class=\"right\">found</b>. Point at "
                  "one for its class."
                : " The most confident mistakes come first.",
            stream);
    fprintf(stream, "</p>\n<div class=\"gallery%s\">\n", e->dataset->has_boxes ? " boxes" : "");
    for (int i = 0; i < sn_min(count, MOST_IMAGES); i++) {
        const sn_overlay *overlay =
            e->dataset->has_boxes ? sn_overlay_create(e, images[i].index, scratch) : NULL;
        fputs("<figure>", stream);
        write_image(e, images[i].index, overlay, decoding, stream);
        write_caption(e, images[i].index, overlay, stream);
        fputs("</figure>\n", stream);
    }
    fputs("</div>\n", stream);
}
