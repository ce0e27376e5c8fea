/* The worst images of the HTML page, as embedded thumbnails. */
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"
#include "formats/image/codec.h"
#include "formats/report/escape.h"

enum { MOST_IMAGES = 12, MOST_BOXES = 100, THUMBNAIL_SIDE = 480, JPEG_QUALITY = 75 };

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
    char *jpeg = NULL;
    FILE *memory = open_memstream(&jpeg, size);
    bool made = memory && sn_image_create(NULL, &whole, &error) == SN_OK &&
                sn_image_create(NULL, &thumbnail, &error) == SN_OK &&
                sn_image_read(whole, path, &visible, info, &error) == SN_OK;
    if (made) {
        const sn_pixels source = sn_image_pixels(whole);
        made = shrink(&source, thumbnail, &error) == SN_OK;
    }
    if (made) {
        const sn_pixels pixels = sn_image_pixels(thumbnail);
        made = sn_encode_jpeg(memory, &pixels, JPEG_QUALITY, &error) == SN_OK;
    }
    made &= memory && fclose(memory) == 0;
    sn_image_destroy(whole);
    sn_image_destroy(thumbnail);
    if (made)
        return jpeg;
    free(jpeg);
    return NULL;
}

/* A true box has a NaN score. Its name goes at the bottom, clear of the detection's. */
static void write_box(const sn_rectangle *box, const char *name, double score, double font_size,
                      FILE *stream)
{
    const char *kind = isnan(score) ? "truth" : "found";
    fprintf(stream, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
            kind, box->x, box->y, fmax(0, box->width), fmax(0, box->height));
    fprintf(stream, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\">", kind, box->x,
            isnan(score) ? box->y + box->height - font_size / 4
                         : fmax(font_size, box->y - font_size / 4),
            font_size);
    sn_write_markup(stream, name);
    if (!isnan(score))
        fprintf(stream, " %.2f", score);
    fputs("</text>\n", stream);
}

static void write_boxes(const sn_evaluation *e, int image, double font_size, FILE *stream)
{
    int truths = 0, founds = 0;
    for (const sn_true_box *box = e->truths; box < e->truths + e->dataset->box_count; box++)
        if (box->image == image && !box->is_crowd && truths++ < MOST_BOXES)
            write_box(&box->box, e->class_names[box->class_index], NAN, font_size, stream);
    for (int64_t i = 0; i < e->found_count; i++) {
        const sn_found_box *box = &e->found[i];
        if (box->image == image && box->score >= SN_WORKING_SCORE && founds++ < MOST_BOXES)
            write_box(&box->box, e->class_names[box->class_index], box->score, font_size, stream);
    }
}

static void write_image(const sn_evaluation *e, int image, const sn_decode_options *decoding,
                        FILE *stream)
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
    if (e->box_metrics)
        write_boxes(e, image, (double)sn_max(width, height) / 30, stream);
    fputs("</svg>\n", stream);
}

static void write_caption(const sn_evaluation *e, int image, FILE *stream)
{
    fputs("<figcaption>", stream);
    sn_write_markup(stream, e->dataset->images[image].path);
    if (e->box_metrics) {
        const sn_image_mistakes *mistakes = &e->box_metrics->images[image];
        fprintf(stream, "<br>%d missed, %d spurious, %d in the wrong class", mistakes->missed,
                mistakes->spurious, mistakes->mislabelled);
    } else {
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
        if (e->box_metrics) {
            const sn_image_mistakes *own = &e->box_metrics->images[i];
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
        fputs(e->box_metrics ? " True boxes are dashed and blue, and detections orange."
                             : " The most confident mistakes come first.",
              stream);
    fputs("</p>\n<div class=\"gallery\">\n", stream);
    for (int i = 0; i < sn_min(count, MOST_IMAGES); i++) {
        fputs("<figure>", stream);
        write_image(e, images[i].index, decoding, stream);
        write_caption(e, images[i].index, stream);
        fputs("</figure>\n", stream);
    }
    fputs("</div>\n", stream);
}
