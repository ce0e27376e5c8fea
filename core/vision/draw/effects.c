#include "core/vision/draw/effects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/task/shapes.h"

/* A blur with a kernel can be undone. Keeping only the means of so few cells cannot. */
#define CELLS_ON_THE_LONG_SIDE 3
/* Detectors draw their boxes and masks tightly, and leave out ears, hair and edges. These are
 * shares of the object's size. */
#define BOX_MARGIN 0.15F
#define MASK_MARGIN 0.03F
/* A hard mask's edge is softened by one pixel on each side for so many of the image's long side. */
#define PIXELS_FOR_EACH_OF_FEATHER 800

typedef sn_status object_visitor(void *context, const sn_detection *found, sn_error *error);

static sn_status visit_list(const sn_detection *all, int count, int skipped_class,
                            object_visitor *visit, void *context, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++) {
        const sn_detection *found = &all[i];
        if (found->was_searched)
            status =
                visit_list(found->detections, found->detection_count, -1, visit, context, error);
        else if (found->index != skipped_class)
            status = visit(context, found, error);
    }
    return status;
}

static sn_status visit_objects(const sn_result *result, const sn_recipe *recipe,
                               object_visitor *visit, void *context, sn_error *error)
{
    const bool has_background = result->picture && recipe->only_class_count == 0;
    return visit_list(result->detections, result->detection_count, has_background ? 0 : -1, visit,
                      context, error);
}

/* ---- Filters over a square, on dense grey pixels ---- */

typedef enum { MEAN, ANY } window_rule;

/* The line's ends are repeated beyond it. */
static void filter_line(uint8_t *line, ptrdiff_t step, int length, int radius, window_rule rule,
                        uint8_t *copy)
{
    for (int i = 0; i < length; i++)
        copy[i] = line[i * step];
    int sum = 0;
    for (int i = -radius; i <= radius; i++)
        sum += copy[sn_clamp(i, 0, length - 1)];
    for (int i = 0; i < length; i++) {
        line[i * step] = rule == ANY ? sum > 0 : (uint8_t)((sum + radius) / (2 * radius + 1));
        sum += copy[sn_min(i + radius + 1, length - 1)] - copy[sn_max(i - radius, 0)];
    }
}

static sn_status filter(const sn_pixels *grey, int radius, window_rule rule, sn_error *error)
{
    uint8_t *copy = calloc((size_t)sn_max(grey->width, grey->height), 1);
    if (!copy)
        return sn_fail_no_memory(error);
    for (int y = 0; y < grey->height; y++)
        filter_line(sn_pixels_row(grey, y), 1, grey->width, radius, rule, copy);
    for (int x = 0; x < grey->width; x++)
        filter_line((uint8_t *)grey->data + x, grey->width, grey->height, radius, rule, copy);
    free(copy);
    return SN_OK;
}

/* ---- Blurring ---- */

typedef struct {
    const sn_pixels *canvas;
    sn_image *smooth, *coverage;
} blurring;

static sn_status make_smooth(const sn_pixels *part, sn_image *smooth, sn_error *error)
{
    uint8_t means[CELLS_ON_THE_LONG_SIDE * CELLS_ON_THE_LONG_SIDE * 4];
    const int64_t longest = sn_max(part->width, part->height);
    const sn_pixels cells = {
        .data = means,
        .width = (int)sn_max((int64_t)part->width * CELLS_ON_THE_LONG_SIDE / longest, 1),
        .height = (int)sn_max((int64_t)part->height * CELLS_ON_THE_LONG_SIDE / longest, 1),
        .format = part->format,
    };
    if (sn_pixels_resize(NULL, part, &cells, SN_FILTER_BOX, error) ||
        sn_image_reshape(smooth, part->width, part->height, part->format, error))
        return error->status;
    const sn_pixels target = sn_image_pixels(smooth);
    return sn_pixels_resize(NULL, &cells, &target, SN_FILTER_BICUBIC, error);
}

/* `part` lies at `left` and `top` of the image. */
static sn_status paste_under_mask(const blurring *b, const sn_mask *mask, int reach,
                                  const sn_pixels *part, int left, int top, sn_error *error)
{
    if (sn_image_reshape(b->coverage, part->width, part->height, SN_PIXELS_GRAY, error) != SN_OK)
        return error->status;
    const sn_pixels coverage = sn_image_pixels(b->coverage), smooth = sn_image_pixels(b->smooth);
    uint8_t *on = coverage.data;
    for (int y = 0; y < part->height; y++)
        for (int x = 0; x < part->width; x++)
            *on++ = sn_mask_is_on(mask, left + x - mask->x, top + y - mask->y);
    if (filter(&coverage, reach, ANY, error) != SN_OK)
        return error->status;
    const size_t size = sn_pixel_size(part->format);
    on = coverage.data;
    for (int y = 0; y < part->height; y++) {
        uint8_t *to = sn_pixels_row(part, y);
        const uint8_t *from = sn_pixels_row(&smooth, y);
        for (size_t at = 0; at < (size_t)part->width * size; at += size)
            if (*on++)
                memcpy(to + at, from + at, size);
    }
    return SN_OK;
}

static sn_status blur_object(void *context, const sn_detection *found, sn_error *error)
{
    const blurring *b = context;
    /* A matte that missed its object must not leave it in view. */
    const sn_mask *mask = found->mask && sn_mask_area(found->mask) > 0 ? found->mask : NULL;
    const float *box = found->box, width = box[2] - box[0], height = box[3] - box[1];
    const int reach = 1 + (int)(fminf(width, height) * (mask ? MASK_MARGIN : BOX_MARGIN));
    int low[2] = { (int)box[0], (int)box[1] }, high[2] = { (int)ceilf(box[2]), (int)ceilf(box[3]) };
    if (mask && mask->alpha) { /* a matte may reach into the margin of its region */
        low[0] = mask->x;
        low[1] = mask->y;
        high[0] = mask->x + mask->width;
        high[1] = mask->y + mask->height;
    }
    const int left = (int)sn_max(low[0] - reach, 0), top = (int)sn_max(low[1] - reach, 0);
    const sn_pixels part =
        sn_pixels_crop(b->canvas, left, top, high[0] + reach - left, high[1] + reach - top);
    if (part.width == 0 || part.height == 0)
        return SN_OK;
    if (make_smooth(&part, b->smooth, error) != SN_OK)
        return error->status;
    const sn_pixels smooth = sn_image_pixels(b->smooth);
    return mask ? paste_under_mask(b, mask, reach, &part, left, top, error)
                : sn_pixels_copy(&smooth, &part, error);
}

sn_status sn_result_blur(const sn_result *result, const sn_recipe *recipe, const sn_pixels *canvas,
                         sn_error *error)
{
    blurring b = { .canvas = canvas };
    sn_status status = sn_image_create(NULL, &b.smooth, error);
    if (status == SN_OK)
        status = sn_image_create(NULL, &b.coverage, error);
    if (status == SN_OK)
        status = visit_objects(result, recipe, blur_object, &b, error);
    sn_image_destroy(b.smooth);
    sn_image_destroy(b.coverage);
    return status;
}

/* ---- Cutting out ---- */

typedef struct {
    sn_pixels alpha;
    bool takes_mattes; /* or else the hard masks */
} mask_union;

static sn_status add_to_union(void *context, const sn_detection *found, sn_error *error)
{
    const mask_union *all = context;
    const sn_mask *mask = found->mask;
    (void)error;
    for (int y = 0; mask && (mask->alpha != NULL) == all->takes_mattes && y < mask->height; y++) {
        uint8_t *row = (uint8_t *)sn_pixels_row(&all->alpha, mask->y + y) + mask->x;
        for (int64_t x = 0, at = (int64_t)y * mask->width; x < mask->width; x++, at++)
            row[x] = (uint8_t)sn_max(row[x], mask->alpha ? mask->alpha[at] : 255 * mask->on[at]);
    }
    return SN_OK;
}

static sn_status find_alpha(const sn_result *result, const sn_recipe *recipe,
                            const sn_pixels *alpha, sn_error *error)
{
    if (result->task == SN_TASK_IMAGE)
        return sn_pixels_resize(NULL, result->picture, alpha, SN_FILTER_BILINEAR, error);
    memset(alpha->data, 0, (size_t)alpha->width * (size_t)alpha->height);
    const int radius = 1 + (int)(sn_max(alpha->width, alpha->height) / PIXELS_FOR_EACH_OF_FEATHER);
    if (visit_objects(result, recipe, add_to_union, &(mask_union){ *alpha, false }, error) ||
        filter(alpha, radius, MEAN, error))
        return error->status;
    return visit_objects(result, recipe, add_to_union, &(mask_union){ *alpha, true }, error);
}

/* What is invisible is made black, as a cut-out must not carry its background along. */
static void apply_alpha(const sn_pixels *alpha, const sn_pixels *rgba)
{
    const uint8_t *levels = alpha->data;
    uint8_t *pixel = rgba->data;
    for (int64_t i = 0; i < (int64_t)alpha->width * alpha->height; i++, pixel += 4) {
        pixel[3] = (uint8_t)((pixel[3] * levels[i] + 127) / 255);
        if (pixel[3] == 0)
            memset(pixel, 0, 3);
    }
}

sn_status sn_result_cut_out(const sn_result *result, const sn_recipe *recipe,
                            const sn_pixels *image, sn_image *out, sn_error *error)
{
    sn_image *grey;
    sn_status status = sn_image_create(NULL, &grey, error);
    if (status == SN_OK)
        status = sn_image_reshape(grey, image->width, image->height, SN_PIXELS_GRAY, error);
    if (status == SN_OK)
        status = sn_image_assign(out, image, SN_PIXELS_RGBA, error);
    if (status == SN_OK) {
        const sn_pixels alpha = sn_image_pixels(grey), rgba = sn_image_pixels(out);
        status = find_alpha(result, recipe, &alpha, error);
        if (status == SN_OK)
            apply_alpha(&alpha, &rgba);
    }
    sn_image_destroy(grey);
    return status;
}
