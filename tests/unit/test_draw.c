#include <math.h>
#include <string.h>

#include "sennet_codec.h"
#include "sennet_task.h"
#include "tests/unit/harness.h"

enum { SIDE = 200, BORDER = 8 };

/* A black canvas inside a border that nothing may touch. */
typedef struct {
    uint8_t levels[SIDE + 2 * BORDER][SIDE + 2 * BORDER];
    sn_pixels whole, canvas;
} easel;

static const sn_color white = { 255, 255, 255, 255 };

static const sn_pixels *clear(easel *e)
{
    memset(e->levels, 0, sizeof e->levels);
    e->whole = (sn_pixels){ e->levels, SIDE + 2 * BORDER, SIDE + 2 * BORDER, SN_PIXELS_GRAY, 0 };
    e->canvas = sn_pixels_crop(&e->whole, BORDER, BORDER, SIDE, SIDE);
    return &e->canvas;
}

/* In white pixels. */
static double ink_in(const sn_pixels *pixels, int x, int y, int width, int height)
{
    const sn_pixels part = sn_pixels_crop(pixels, x, y, width, height);
    double sum = 0;
    for (int row = 0; row < part.height; row++)
        for (int column = 0; column < part.width; column++)
            sum += ((const uint8_t *)sn_pixels_row(&part, row))[column];
    return sum / 255;
}

static double ink(const sn_pixels *pixels)
{
    return ink_in(pixels, 0, 0, pixels->width, pixels->height);
}

static void shapes_cover_their_area(sn_test *t)
{
    static easel e;
    sn_draw_filled_box(clear(&e), (sn_point){ 1.5F, 2.25F }, (sn_point){ 11, 22 }, white);
    SN_EXPECT(t, fabs(ink(&e.canvas) - 9.5 * 19.75) < 0.5);
    sn_draw_box(clear(&e), (sn_point){ 10, 10 }, (sn_point){ 40, 30 }, 2, white);
    SN_EXPECT(t, ink(&e.canvas) == 32 * 22 - 28 * 18);
    sn_draw_disc(clear(&e), (sn_point){ 50, 50 }, 20, white);
    SN_EXPECT(t, fabs(ink(&e.canvas) - M_PI * 400) < 3);
    sn_draw_line(clear(&e), (sn_point){ 90, 10 }, (sn_point){ 10, 70 }, 4, white);
    SN_EXPECT(t, fabs(ink(&e.canvas) - (100 * 4 + M_PI * 4)) < 3);
}

static float wild_number(sn_test *t)
{
    static const float wild[] = { NAN, INFINITY, -INFINITY, 3e38F, -1e12F };
    const int64_t choice = sn_test_between(t, 0, 20);
    return choice < SN_COUNT_OF(wild) ? wild[choice] : sn_test_float(t) * 2 * SIDE;
}

static void wild_coordinates_stay_on_the_canvas(sn_test *t)
{
    static easel e;
    clear(&e);
    for (int round = 0; round < 100; round++) {
        sn_keypoint points[21];
        for (int i = 0; i < SN_COUNT_OF(points); i++)
            points[i] = (sn_keypoint){ wild_number(t), wild_number(t), 1 };
        sn_detection found = { .index = -round,
                               .is_rotated = round % 2,
                               .keypoints = points,
                               .keypoint_count = round % 3 ? 17 : 21 };
        for (int i = 0; i < 5; i++)
            found.box[i % 4] = found.rotated[i] = wild_number(t);
        const sn_result result = {
            .width = SIDE, .height = SIDE, .detection_count = 1, .detections = &found
        };
        sn_error error;
        SN_EXPECT(t, sn_result_draw(&result, &e.canvas, NULL, &error) == SN_OK);
        SN_EXPECT(t, sn_result_crop(&result, 0, &e.canvas, round % 2).data != NULL);
    }
    SN_EXPECT(t, ink(&e.canvas) > 0 && ink(&e.whole) == ink(&e.canvas));
}

static void a_result_is_drawn_and_cut_at_the_size_of_the_picture(sn_test *t)
{
    static easel e;
    uint8_t on[40 * 40];
    memset(on, 1, sizeof on);
    sn_mask mask = { 120, 120, 40, 40, .on = on };
    sn_detection found = { .label = "cat", .box = { 100, 100, 300, 200 }, .mask = &mask };
    const sn_result result = {
        .width = 2 * SIDE, .height = 2 * SIDE, .detection_count = 1, .detections = &found
    };
    sn_error error;
    SN_EXPECT(t, sn_result_draw(&result, clear(&e), NULL, &error) == SN_OK);
    SN_EXPECT(t, ink_in(&e.canvas, 150, 75, 1, 1) > 0);  /* the right side */
    SN_EXPECT(t, ink_in(&e.canvas, 70, 70, 1, 1) > 0);   /* the mask */
    SN_EXPECT(t, ink_in(&e.canvas, 55, 36, 20, 10) > 0); /* the label */
    SN_EXPECT(t, ink_in(&e.canvas, 82, 55, 60, 40) == 0);

    const sn_pixels crop = sn_result_crop(&result, 0, &e.canvas, true);
    SN_EXPECT(t, crop.data == &e.levels[BORDER + 47][BORDER + 46]);
    SN_EXPECT(t, crop.width == 107 && crop.height == 56);
}

static void a_label_moves_into_view(sn_test *t)
{
    static easel e;
    sn_error error;
    sn_draw_label(clear(&e), NULL, "dog", (sn_point){ 50, 50 }, 20, white, &error);
    const double in_full = ink(&e.canvas);
    sn_draw_label(clear(&e), NULL, "dog", (sn_point){ SIDE, -30 }, 20, white, &error);
    SN_EXPECT(t, in_full > 0 && ink(&e.canvas) == in_full);
}

static uint64_t fingerprint(const sn_text_renderer *renderer, const char *text)
{
    sn_image *mask = NULL;
    sn_error error;
    sn_image_create(NULL, &mask, &error);
    renderer->render(renderer->context, text, 24, mask, &error);
    const sn_pixels pixels = sn_image_pixels(mask);
    uint64_t hash = 0;
    for (int i = 0; i < pixels.width * pixels.height; i++)
        hash = hash * 1000003 + ((const uint8_t *)pixels.data)[i];
    sn_image_destroy(mask);
    return hash;
}

static void every_built_in_character_has_a_shape_of_its_own(sn_test *t)
{
    const sn_text_renderer renderer = sn_text_renderer_builtin();
    uint64_t seen[128] = { [0] = fingerprint(&renderer, "\xC3\xA9") };
    for (int c = '!'; c <= '~'; c++) {
        seen[c] = fingerprint(&renderer, (char[]){ (char)c, '\0' });
        for (int earlier = 0; earlier < c; earlier++)
            SN_EXPECT_THAT(t, seen[earlier] != seen[c], "'%c' looks like %d", c, earlier);
    }
}

static void system_fonts_take_any_bytes(sn_test *t)
{
    sn_font *font = NULL;
    sn_error error;
    SN_EXPECT(t, sn_font_create("no-such-font.ttf", &font, &error) != SN_OK);
    SN_EXPECT(t, strstr(error.message, "no-such-font.ttf") != NULL);
    SN_EXPECT(t, sn_font_create(NULL, &font, &error) == SN_OK);
    const sn_text_renderer renderer = sn_font_renderer(font);
    SN_EXPECT(t, fingerprint(&renderer, "cat 猫 قطة 12 بيت e\xCC\x81 0.9") != 0);

    char noise[600] = { 0 };
    for (size_t i = 0; i + 1 < sizeof noise; i++)
        noise[i] = (char)sn_test_between(t, 1, 255);
    SN_EXPECT(t, fingerprint(&renderer, noise) != 0);
    sn_font_destroy(font);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(shapes_cover_their_area),
        SN_TEST_CASE(wild_coordinates_stay_on_the_canvas),
        SN_TEST_CASE(a_result_is_drawn_and_cut_at_the_size_of_the_picture),
        SN_TEST_CASE(a_label_moves_into_view),
        SN_TEST_CASE(every_built_in_character_has_a_shape_of_its_own),
        SN_TEST_CASE(system_fonts_take_any_bytes),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
