/* What the files that read a Hugging Face image processor's sizes share. Each class's code is read
 * as a resize, followed by a centre crop or by padding. */
#ifndef SN_RECIPE_PROCESSOR_SIZING_H
#define SN_RECIPE_PROCESSOR_SIZING_H

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/recipe/processor.h"

/* The forms of a size. Each is 0 where it is not given. */
typedef struct {
    sn_extent exact, most;
    double short_side, long_side;
    double min_area, max_area;
} sn_size_keys;

typedef struct {
    const sn_processor *processor;
    sn_preprocessing *out;
    sn_size_keys size;

    const char *rule; /* of --resize-by; NULL for `box` exactly, or else the two sides */
    sn_extent box;
    double short_side, long_side;
    bool stretches_to_stride;
    sn_extent crop, pad_to; /* 0 for none */
} sn_processor_sizes;

static inline sn_extent square(double side)
{
    return (sn_extent){ side, side };
}

static inline bool is_same(sn_extent a, sn_extent b)
{
    return a.width == b.width && a.height == b.height;
}

/* ---- Reading keys ---- */

static inline bool is_on(const sn_processor_sizes *s, const char *key)
{
    return sn_processor_switch(s->processor, key);
}

static inline double number(const sn_processor_sizes *s, const char *key)
{
    return sn_processor_number(s->processor, key);
}

static inline void refuse_unless(const sn_processor_sizes *s, bool is_implemented, const char *key)
{
    if (!is_implemented)
        sn_processor_refuse(s->processor, key);
}

static inline double member(const json_t *object, const char *key)
{
    return fmax(json_number_value(json_object_get(object, key)), 0);
}

/* A bare number is both sides, or else the short one. */
static inline sn_size_keys read_size(const sn_processor_sizes *s, const char *key, bool is_square)
{
    const json_t *value = sn_processor_value(s->processor, key);
    if (json_is_null(value))
        value = json_object_get(s->processor->defaults, key);
    if (json_is_array(value))
        return (sn_size_keys){ .exact = { json_number_value(json_array_get(value, 1)),
                                          json_number_value(json_array_get(value, 0)) } };
    if (json_is_number(value) && is_square)
        return (sn_size_keys){ .exact = square(json_number_value(value)) };
    if (json_is_number(value))
        return (sn_size_keys){ .short_side = json_number_value(value) };
    return (sn_size_keys){ { member(value, "width"), member(value, "height") },
                           { member(value, "max_width"), member(value, "max_height") },
                           member(value, "shortest_edge"),
                           member(value, "longest_edge"),
                           member(value, "min_pixels"),
                           member(value, "max_pixels") };
}

/* A width and a height, which the key must have. */
static inline sn_extent read_extent(const sn_processor_sizes *s, const char *key)
{
    const sn_size_keys size = read_size(s, key, true);
    const sn_extent extent = size.short_side > 0 ? square(size.short_side) : size.exact;
    refuse_unless(s, extent.width >= 1 && extent.height >= 1, key);
    return (sn_extent){ fmax(extent.width, 1), fmax(extent.height, 1) };
}

static inline double read_short_side(const sn_processor_sizes *s)
{
    refuse_unless(s, s->size.short_side > 0, "size");
    return s->size.short_side;
}

static inline bool has_value(const sn_processor_sizes *s, const char *key)
{
    const json_t *value = sn_processor_value(s->processor, key);
    return value && !json_is_null(value);
}

/* ---- Steps ---- */

static inline void set(const sn_processor_sizes *s, const char *name, const char *text)
{
    sn_preprocessing_set(s->out, name, "%s", text);
}

static inline void set_number(const sn_processor_sizes *s, const char *name, double value)
{
    if (value > 0)
        sn_preprocessing_set(s->out, name, "%.9g", value);
}

static inline void resize_by(sn_processor_sizes *s, const char *rule, sn_extent box)
{
    s->rule = rule;
    s->box = box;
}

static inline bool is_exact(const sn_processor_sizes *s)
{
    return !s->rule && s->box.width > 0;
}

static inline bool keeps_size(const sn_processor_sizes *s)
{
    return s->rule && strcmp(s->rule, "none") == 0;
}

/* The resize of transformers' base class. */
static inline void resize_plainly(sn_processor_sizes *s)
{
    const sn_size_keys *size = &s->size;
    s->short_side = size->short_side;
    s->long_side = size->long_side;
    if (size->short_side > 0 || size->long_side > 0)
        return;
    if (size->most.width > 0)
        resize_by(s, "inside", size->most);
    else
        s->box = read_extent(s, "size");
}

static inline void stretch_to_stride(sn_processor_sizes *s, double stride,
                                     sn_stride_rounding rounding)
{
    static const char *const names[] = { "nearest", "down", "up" };
    if (stride <= 1)
        return;
    if (is_exact(s)) {
        s->box = sn_round_to_stride(s->box, (int)fmin(stride, SN_MAX_IMAGE_SIDE), rounding);
        return;
    }
    s->stretches_to_stride = true;
    set_number(s, "stride", stride);
    set(s, "stretch-to-stride", "true");
    if (rounding != SN_STRIDE_NEAREST)
        set(s, "stride-rounding", names[rounding]);
}

static inline void pad_to(sn_processor_sizes *s, sn_extent size, const char *level)
{
    s->pad_to = size;
    set(s, "pad", level);
}

static inline void pad_with_truncated_mean(const sn_processor_sizes *s)
{
    double mean[4];
    const int count = sn_read_channel_numbers(sn_processor_value(s->processor, "image_mean"), mean);
    for (int i = 0; i < count; i++)
        mean[i] = trunc(mean[i] * 255);
    refuse_unless(s, count > 0, "image_mean");
    sn_preprocessing_set_numbers(s->out, "pad", mean, (int)sn_min(count, 3));
}

/* A crop of a crop is one crop only if it takes as much from both ends. */
static inline void crop_again(sn_processor_sizes *s, sn_extent crop)
{
    const sn_extent cut = { s->crop.width - crop.width, s->crop.height - crop.height };
    if (s->crop.width > 0)
        refuse_unless(s,
                      fmin(cut.width, cut.height) >= 0 && fmod(cut.width, 2) == 0 &&
                          fmod(cut.height, 2) == 0,
                      "crop_size");
    s->crop = crop;
}

/* Donut lists its sides width first. */
static inline sn_extent page_size(const sn_processor_sizes *s)
{
    const sn_extent size = read_extent(s, "size");
    const bool is_listed = json_is_array(sn_processor_value(s->processor, "size"));
    if (is_listed && s->processor->class->sizing == SN_SIZING_DONUT)
        return (sn_extent){ size.height, size.width };
    return size;
}

/* ---- Each class's own part, in the order in which they apply ---- */

void sn_read_class_resize(sn_processor_sizes *s);
void sn_read_class_surround(sn_processor_sizes *s); /* before the centre crop */
void sn_read_class_padding(sn_processor_sizes *s);

#endif
