/* Views, placements and tensors. tests/images compares the filters with OpenCV and Pillow. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/vision/image/resize.h"
#include "sennet_nms.h"
#include "tests/unit/harness.h"

enum { SIDE = 48 };

typedef struct {
    uint8_t levels[SIDE * SIDE * 4];
} storage;

static sn_pixels random_pixels(sn_test *t, storage *memory, sn_pixel_format format)
{
    for (size_t i = 0; i < sizeof memory->levels; i++)
        memory->levels[i] = (uint8_t)sn_test_between(t, 0, 255);
    return (sn_pixels){ memory->levels, (int)sn_test_between(t, 1, SIDE),
                        (int)sn_test_between(t, 1, SIDE), format, 0 };
}

static bool same_pixels(const sn_pixels *a, const sn_pixels *b)
{
    bool same = a->width == b->width && a->height == b->height && a->format == b->format;
    for (int y = 0; same && y < a->height; y++)
        same =
            !memcmp(sn_pixels_row(a, y), sn_pixels_row(b, y), sn_pixel_size(a->format) * a->width);
    return same;
}

static void a_part_on_portable_kernels_equals_the_whole_on_the_best(sn_test *t)
{
    for (int round = 0; round < 1134; round++) {
        storage memory[2];
        const sn_pixel_format format = round % 3;
        const sn_filter filter = round / 3 % (SN_FILTER_GAUSSIAN + 1);
        const sn_pixels source = random_pixels(t, &memory[0], format);
        const sn_pixels whole = random_pixels(t, &memory[1], format);
        sn_error error;
        SN_EXPECT(t, sn_pixels_resize(NULL, &source, &whole, filter, &error) == SN_OK);

        const int x = (int)sn_test_between(t, 0, whole.width - 1);
        const int y = (int)sn_test_between(t, 0, whole.height - 1);
        const sn_pixels want = sn_pixels_crop(&whole, x, y, 9, 9);
        const sn_resize_job job = { .source = source,
                                    .format = format,
                                    .filter = filter,
                                    .window = { whole.width, whole.height, x, y },
                                    .width = want.width,
                                    .height = want.height,
                                    .kernels = &sn_row_kernels_portable };
        sn_arena arena = { 0 };
        sn_resizer *resizer = sn_resizer_open(&arena, &job, &error);
        bool same = resizer != NULL;
        for (int row = 0; same && row < want.height; row++)
            same = !memcmp(sn_resizer_row(resizer, row), sn_pixels_row(&want, row),
                           sn_pixel_size(format) * want.width);
        SN_EXPECT_THAT(t, same, "filter %d, %dx%d to %dx%d", filter, source.width, source.height,
                       whole.width, whole.height);
        sn_arena_clear(&arena);
    }
}

static void floats_are_resized_in_any_range(sn_test *t)
{
    float ends[2] = { -400, 400 };
    float got[4];
    sn_error error;
    sn_pixels_resize(NULL, &(sn_pixels){ ends, 2, 1, SN_PIXELS_GRAY_FLOAT, 0 },
                     &(sn_pixels){ got, 4, 1, SN_PIXELS_GRAY_FLOAT, 0 }, SN_FILTER_LINEAR, &error);
    SN_EXPECT(t, got[0] == -400 && got[1] == -200 && got[2] == 200 && got[3] == 400);
}

static void placements_follow_each_tools_rounding(sn_test *t)
{
    static const struct {
        sn_preprocess rules;
        int image[2];
        int want[6]; /* tensor size, resized size, left and top */
    } cases[] = {
        { { 640, 640, .fit = SN_FIT_LETTERBOX }, { 1280, 720 }, { 640, 640, 640, 360, 0, 140 } },
        { { 640, 640, .fit = SN_FIT_LETTERBOX_RECT },
          { 1280, 720 },
          { 640, 384, 640, 360, 0, 12 } },
        { { 640, 640, .fit = SN_FIT_LETTERBOX }, { 900, 600 }, { 640, 640, 640, 427, 0, 106 } },
        { { 640, 640, .fit = SN_FIT_LETTERBOX_TOPLEFT },
          { 900, 600 },
          { 640, 640, 640, 426, 0, 0 } },
        { { 64, 64, .fit = SN_FIT_LETTERBOX }, { 5000, 1 }, { 64, 64, 64, 1, 0, 31 } },
        { { 224, 224, SN_FIT_CROP, .short_side = 256 },
          { 1920, 1080 },
          { 224, 224, 455, 256, -116, -16 } },
        { { 224, 224, SN_FIT_CROP, SN_ROUND_HUGGING_FACE, .short_side = 256 },
          { 1920, 1080 },
          { 224, 224, 455, 256, -115, -16 } },
        { { 224, 224, SN_FIT_CROP, .resize_width = 256, .resize_height = 256 },
          { 90, 50 },
          { 224, 224, 256, 256, -16, -16 } },
        { { 100, 100, .fit = SN_FIT_CROP_FIRST }, { 400, 200 }, { 100, 100, 200, 100, -50, 0 } },
        { { 0, 0, SN_FIT_SHORT_SIDE, SN_ROUND_HUGGING_FACE, 800, .longest_side = 1333 },
          { 640, 480 },
          { 1066, 800, 1066, 800, 0, 0 } },
        { { 0, 0, SN_FIT_SHORT_SIDE, SN_ROUND_HUGGING_FACE, 800, .longest_side = 1333 },
          { 1280, 720 },
          { 1333, 750, 1333, 750, 0, 0 } },
        { { 0, 0, SN_FIT_SHORT_SIDE, .short_side = 800, .longest_side = 1333 },
          { 1280, 720 },
          { 1333, 749, 1333, 749, 0, 0 } },
        { { .fit = SN_FIT_NONE, .multiple = 32 }, { 100, 64 }, { 128, 64, 100, 64, 0, 0 } },
        { { .fit = SN_FIT_NONE, .multiple = 32, .resize_to_multiple = true },
          { 100, 9 },
          { 96, 32, 96, 32, 0, 0 } },
    };
    for (int i = 0; i < SN_COUNT_OF(cases); i++) {
        sn_placement at = { 0 };
        sn_error error;
        sn_placement_compute(&cases[i].rules, cases[i].image[0], cases[i].image[1], &at, &error);
        const int got[6] = { at.width,          at.height, at.resized_width,
                             at.resized_height, at.left,   at.top };
        SN_EXPECT_THAT(t, memcmp(got, cases[i].want, sizeof got) == 0, "case %d: %dx%d at %d,%d", i,
                       got[2], got[3], got[4], got[5]);

        const sn_point corner = sn_placement_to_tensor(&at, (sn_point){ 0, 0 });
        const sn_point back =
            sn_placement_to_image(&at, sn_placement_to_tensor(&at, (sn_point){ 30, 7 }));
        SN_EXPECT(t, corner.x == (float)at.left && corner.y == (float)at.top);
        SN_EXPECT(t, fabsf(back.x - 30) < 1e-3F && fabsf(back.y - 7) < 1e-3F);
    }
}

static sn_tensor *batch_of_two(sn_type type, const sn_preprocess *rules, int width, int height)
{
    const int64_t channels = sn_channels_count(rules->channels);
    const int64_t planar[] = { 2, channels, height, width };
    const int64_t interleaved[] = { 2, height, width, channels };
    sn_tensor *tensor = NULL;
    sn_error error;
    sn_tensor_create(NULL, type, 4, rules->layout == SN_IMAGE_NHWC ? interleaved : planar, &tensor,
                     &error);
    return tensor;
}

static void pixels_survive_a_trip_through_any_tensor(sn_test *t)
{
    static const sn_type types[] = { SN_FLOAT32, SN_FLOAT16, SN_FLOAT64, SN_UINT8, SN_INT64 };
    static const sn_pixel_format formats[] = { SN_PIXELS_RGB, SN_PIXELS_RGB, SN_PIXELS_GRAY,
                                               SN_PIXELS_RGBA };
    for (int round = 0; round < 40; round++) {
        sn_preprocess rules = { .layout = round / 20, .channels = round % 4 };
        if (sn_type_is_float(types[round % 5]))
            rules.mean[0] = rules.std[1] = 0.4F;
        storage memory[2];
        const sn_pixels stored = random_pixels(t, &memory[0], formats[rules.channels]);
        const sn_pixels part = sn_pixels_crop(&stored, stored.width / 3, 0, SIDE, SIDE);
        const sn_pixels source = sn_pixels_flip(&part);
        const sn_pixels back = { memory[1].levels, part.width, part.height, part.format, 0 };

        sn_tensor *tensor = batch_of_two(types[round % 5], &rules, part.width, part.height);
        sn_error error;
        SN_EXPECT(t, sn_pixels_to_tensor(NULL, &source, &rules, tensor, 1, NULL, &error) == SN_OK);
        SN_EXPECT(t, sn_tensor_to_pixels(tensor, 1, &rules, &back, &error) == SN_OK);
        SN_EXPECT_THAT(t, same_pixels(&source, &back), "round %d", round);
        sn_tensor_destroy(tensor);
    }
}

static void float_pixels_are_padded_rounded_and_saturated(sn_test *t)
{
    float pixel[4] = { 1, 0.5F, 0, 1 };
    const sn_preprocess rules = { .fit = SN_FIT_LETTERBOX_TOPLEFT,
                                  .pad = 114,
                                  .channels = SN_CHANNELS_BGR,
                                  .mean = { 200, 0.9F, 0 } };
    sn_tensor *tensor = batch_of_two(SN_INT8, &rules, 2, 1);
    sn_error error;
    sn_pixels_to_tensor(NULL, &(sn_pixels){ pixel, 1, 1, SN_PIXELS_RGBA_FLOAT, 0 }, &rules, tensor,
                        0, NULL, &error);
    const int8_t want[12] = { -128, -86, 127, 113, 127, 114 };
    SN_EXPECT(t, memcmp(sn_tensor_data(tensor), want, sizeof want) == 0);
    sn_tensor_destroy(tensor);
}

static void what_does_not_fit_is_refused(sn_test *t)
{
    uint8_t levels[2 * 2 * 3] = { 0 };
    const sn_pixels sound = { levels, 2, 2, SN_PIXELS_RGB, 0 };
    const sn_pixels overlapping_rows = { levels, 2, 2, SN_PIXELS_RGB, 5 };
    const sn_preprocess nhwc = { .layout = SN_IMAGE_NHWC };
    const sn_preprocess own_size = { .fit = SN_FIT_NONE };
    sn_tensor *tensor = batch_of_two(SN_FLOAT32, &own_size, 8, 8);
    sn_error error;
    SN_EXPECT(t, sn_pixels_to_tensor(NULL, &sound, &nhwc, tensor, 0, NULL, &error) == SN_BAD_SHAPE);
    SN_EXPECT(t, sn_pixels_to_tensor(NULL, &sound, &own_size, tensor, 0, NULL, &error) ==
                     SN_BAD_SHAPE);
    SN_EXPECT(t,
              sn_pixels_to_tensor(NULL, &sound, NULL, tensor, 2, NULL, &error) == SN_BAD_ARGUMENT);
    SN_EXPECT(t, sn_tensor_to_pixels(tensor, 0, NULL, &sound, &error) == SN_BAD_SHAPE);
    SN_EXPECT(t, sn_pixels_copy(&overlapping_rows, &sound, &error) == SN_BAD_ARGUMENT);
    SN_EXPECT(t, sn_pixels_resize_part(NULL, &sound, &(sn_resize_window){ 4, 4, 3, 0 }, &sound,
                                       SN_FILTER_LINEAR, &error) == SN_BAD_ARGUMENT);
    SN_EXPECT(t, sn_pixels_crop(&sound, 2, 0, 5, 5).width == 0);
    sn_tensor_destroy(tensor);
}

typedef struct {
    int allowed, held;
} ration;

static void *take_from_ration(void *context, size_t size, size_t alignment)
{
    (void)alignment;
    ration *blocks = context;
    if (blocks->allowed-- <= 0)
        return NULL;
    blocks->held++;
    return sn_alloc(NULL, size);
}

static void return_to_ration(void *context, void *memory, size_t size)
{
    ((ration *)context)->held--;
    sn_free(NULL, memory, size);
}

static sn_status prepare_and_suppress(const sn_allocator *allocator, const sn_pixels *source,
                                      sn_tensor *tensor)
{
    sn_error error;
    sn_image *image = NULL;
    sn_status status = sn_image_create(allocator, &image, &error);
    if (status == SN_OK)
        status = sn_image_assign(image, source, SN_PIXELS_RGB, &error);
    if (status == SN_OK)
        status = sn_image_orient(image, 6, &error);
    if (status == SN_OK) {
        const sn_pixels upright = sn_image_pixels(image);
        const sn_preprocess rules = { .filter = SN_FILTER_BICUBIC };
        status = sn_pixels_to_tensor(allocator, &upright, &rules, tensor, 0, NULL, &error);
    }
    sn_image_destroy(image);
    if (status != SN_OK)
        return status;

    /* Any numbers will do for boxes. */
    const float *values = sn_tensor_data(tensor);
    int32_t indices[1000];
    return sn_nms(&(sn_nms_input){ .count = 1000, .boxes = values, .scores = values },
                  &(sn_nms_options){ .soft_sigma = 1, .allocator = allocator },
                  &(sn_nms_result){ .indices = indices }, &error);
}

static void memory_may_run_out_at_any_point(sn_test *t)
{
    storage memory;
    const sn_pixels source = random_pixels(t, &memory, SN_PIXELS_RGBA);
    sn_tensor *tensor = batch_of_two(SN_FLOAT32, &(sn_preprocess){ 0 }, 3000, 2);
    sn_status status = SN_NO_MEMORY;
    int allowed = 0;
    for (; status == SN_NO_MEMORY; allowed++) {
        ration blocks = { allowed, 0 };
        const sn_allocator allocator = { take_from_ration, return_to_ration, &blocks };
        status = prepare_and_suppress(&allocator, &source, tensor);
        SN_EXPECT(t, blocks.held == 0 && (status == SN_OK) == (blocks.allowed >= 0));
    }
    SN_EXPECT(t, status == SN_OK && allowed > 5);
    sn_tensor_destroy(tensor);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(a_part_on_portable_kernels_equals_the_whole_on_the_best),
        SN_TEST_CASE(floats_are_resized_in_any_range),
        SN_TEST_CASE(placements_follow_each_tools_rounding),
        SN_TEST_CASE(pixels_survive_a_trip_through_any_tensor),
        SN_TEST_CASE(float_pixels_are_padded_rounded_and_saturated),
        SN_TEST_CASE(what_does_not_fit_is_refused),
        SN_TEST_CASE(memory_may_run_out_at_any_point),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
