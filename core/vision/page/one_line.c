/* A recogniser squeezes a page to the height of one line, and reads nothing or nonsense in it. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/vision/page/page.h"

#define LEAST_PAGE_HEIGHT 96
#define LEAST_LINES 3
#define SURE_SCORE 0.9F
/* The image is looked at in narrow strips, in which tilted lines stay apart. */
#define STRIPS 6
#define MOST_ROWS 512
#define LEAST_CONTRAST 24

/* How often the strip goes from light to dark and back, or the reverse. */
static int count_bands(const uint8_t *strip, int rows)
{
    int darkest = 255, lightest = 0;
    for (int64_t y = 0; y < rows; y++) {
        darkest = (int)sn_min(darkest, strip[y * STRIPS]);
        lightest = (int)sn_max(lightest, strip[y * STRIPS]);
    }
    const int step = (int)sn_max((lightest - darkest) / 4, LEAST_CONTRAST);
    int swings = 0, way = 0, extreme = strip[0];
    for (int64_t y = 1; y < rows; y++) {
        const int change = strip[y * STRIPS] - extreme;
        const bool swings_back = change * way <= 0 && (change >= step || change <= -step);
        if (swings_back) {
            swings++;
            way = change > 0 ? 1 : -1;
        }
        if (change * way > 0)
            extreme = strip[y * STRIPS];
    }
    return swings / 2;
}

sn_status sn_check_is_one_line(const sn_pixels *image, const sn_result *result, sn_error *error)
{
    if (result->task != SN_TASK_TEXT || !result->text || image->height < LEAST_PAGE_HEIGHT)
        return SN_OK;
    uint8_t levels[MOST_ROWS * STRIPS];
    /* Rows are averaged too, or grain would count as lines. */
    const sn_pixels strips = { levels, STRIPS, (int)sn_min(image->height / 2, MOST_ROWS),
                               SN_PIXELS_GRAY, 0 };
    if (sn_pixels_resize(NULL, image, &strips, SN_FILTER_BOX, error) != SN_OK)
        return error->status;
    int lines = 0;
    for (int i = 0; i < STRIPS; i++)
        lines = (int)sn_max(lines, count_bands(levels + i, strips.height));
    /* The strokes of one large letter make bands too, but that is read with confidence. */
    const bool is_nonsense =
        result->text_score < SURE_SCORE || (lines > 2 * LEAST_LINES && strlen(result->text) < 3);
    if (lines < LEAST_LINES || !is_nonsense)
        return SN_OK;
    return sn_fail(error, SN_BAD_VALUE,
                   "this model reads one line of text, and the image seems to hold several; put a "
                   "detector first: sennet det.onnx page.png --then rec.onnx");
}
