/* timm's description of a checkpoint, as its transform for evaluation reads it. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/recipe/sources.h"

#define DEFAULT_SIDE 224
#define DEFAULT_CROP_SHARE 0.875

/* NULL where timm takes its default. */
static const json_t *stated(const json_t *pretrained, const char *key)
{
    const json_t *value = json_object_get(pretrained, key);
    return json_is_null(value) ? NULL : value;
}

/* From the last two numbers of a list, which are a height and a width, or from one for both. */
static sn_extent read_size(sn_preprocessing *out, const char *key, const json_t *value)
{
    const size_t count = json_array_size(value);
    const sn_extent size = {
        json_number_value(count >= 2 ? json_array_get(value, count - 1) : value),
        json_number_value(count >= 2 ? json_array_get(value, count - 2) : value),
    };
    if (size.width < 1 || size.height < 1)
        sn_preprocessing_refuse_key(out, key, value);
    return size;
}

static sn_extent input_size(sn_preprocessing *out, const json_t *pretrained,
                            const json_t *model_args)
{
    const bool is_fixed = json_is_true(stated(pretrained, "fixed_input_size")) &&
                          !json_is_true(stated(model_args, "dynamic_img_size")) &&
                          !json_is_false(stated(model_args, "strict_img_size")) &&
                          !json_is_true(stated(model_args, "use_naflex"));
    if (is_fixed && stated(model_args, "img_size"))
        return read_size(out, "img_size", stated(model_args, "img_size"));
    if (stated(pretrained, "input_size"))
        return read_size(out, "input_size", stated(pretrained, "input_size"));
    return (sn_extent){ DEFAULT_SIDE, DEFAULT_SIDE };
}

static void read_filter(sn_preprocessing *out, const json_t *value)
{
    static const char *const filters[] = { "bilinear", "bicubic", "lanczos", "box", "hamming" };
    const char *name = !value ? "bicubic" : json_is_string(value) ? json_string_value(value) : "";
    bool is_known = strcmp(name, "nearest") == 0;
    for (int i = 0; i < SN_COUNT_OF(filters); i++)
        is_known |= strcmp(name, filters[i]) == 0;
    if (!is_known)
        sn_preprocessing_refuse_key(out, "interpolation", value);
    sn_preprocessing_set(out, "filter", "%s",
                         strcmp(name, "nearest") == 0 ? "nearest-center" : name);
}

/* `numbers` holds the default to begin with. Returns their count. */
static int read_statistic(sn_preprocessing *out, const json_t *pretrained, const char *key,
                          double numbers[4])
{
    const json_t *value = stated(pretrained, key);
    const int count = value ? sn_read_channel_numbers(value, numbers) : 3;
    if (count == 0)
        sn_preprocessing_refuse_key(out, key, value);
    sn_preprocessing_set_numbers(out, key, numbers, count);
    return count;
}

static void set_center_crop(sn_preprocessing *out, sn_extent size, sn_extent resized, double share)
{
    /* A share follows a change of size. It is given exactly where its decimals would mislead. */
    if (floor(size.width / share + 1e-6) == resized.width)
        sn_preprocessing_set(out, "crop-share", "%.9g", share);
    else
        sn_preprocessing_set(out, "crop-share", "%.0f/%.0f", size.width, resized.width);
}

static void read_crop(sn_preprocessing *out, const json_t *pretrained, const double *pad,
                      int pad_count)
{
    const json_t *stated_share = stated(pretrained, "crop_pct");
    const json_t *stated_mode = stated(pretrained, "crop_mode");
    const char *mode = json_is_string(stated_mode) ? json_string_value(stated_mode) : "center";
    const double number = json_number_value(stated_share);
    const double share = number > 0 ? number : DEFAULT_CROP_SHARE;
    const sn_extent size = out->wanted.width > 0 ? out->wanted : out->stated;
    const sn_extent resized = { floor(size.width / share), floor(size.height / share) };
    const bool is_border = strcmp(mode, "border") == 0, is_squash = strcmp(mode, "squash") == 0;
    if (stated_share && (!json_is_number(stated_share) || number < 0))
        sn_preprocessing_refuse_key(out, "crop_pct", stated_share);
    if (!is_border && !is_squash && strcmp(mode, "center") != 0 && strcmp(mode, "rrc") != 0)
        sn_preprocessing_refuse_key(out, "crop_mode", stated_mode);

    sn_preprocessing_set(out, "fit", "crop");
    sn_preprocessing_set_size(out, "size", out->stated);
    if (!is_border && !is_squash && size.width == size.height) {
        set_center_crop(out, size, resized, share);
        return;
    }
    sn_preprocessing_set_size(out, "resize", resized);
    if (is_squash)
        return;
    sn_preprocessing_set(out, "resize-by", is_border ? "inside" : "cover");
    sn_preprocessing_set(out, "rounding", "timm");
    if (is_border)
        sn_preprocessing_set_numbers(out, "pad", pad, (int)sn_min(pad_count, 3));
}

void sn_read_timm(sn_preprocessing *out, const json_t *pretrained, const json_t *model_args)
{
    double mean[4] = { 0.485, 0.456, 0.406 }, deviation[4] = { 0.229, 0.224, 0.225 }, pad[4];
    out->stated = input_size(out, pretrained, model_args);
    read_filter(out, stated(pretrained, "interpolation"));
    const int count = read_statistic(out, pretrained, "mean", mean);
    read_statistic(out, pretrained, "std", deviation);
    for (int i = 0; i < count; i++)
        pad[i] = nearbyint(255 * mean[i]);
    read_crop(out, pretrained, pad, count);
    sn_preprocessing_set(out, "channels", "rgb");
    sn_preprocessing_set(out, "scale", "1/255");
}
