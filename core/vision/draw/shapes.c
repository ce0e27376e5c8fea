/* Shapes with smooth edges. Coordinates come from models, so they may be huge or not numbers. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"

sn_color sn_color_for_index(int index)
{
    static const sn_color palette[] = {
        { 0, 114, 255, 255 },   { 255, 72, 60, 255 },   { 255, 196, 0, 255 },
        { 190, 70, 255, 255 },  { 0, 200, 120, 255 },   { 0, 205, 230, 255 },
        { 255, 130, 20, 255 },  { 255, 90, 180, 255 },  { 160, 225, 40, 255 },
        { 90, 70, 220, 255 },   { 190, 20, 80, 255 },   { 0, 135, 135, 255 },
        { 255, 170, 140, 255 }, { 150, 95, 35, 255 },   { 150, 180, 255, 255 },
        { 50, 130, 30, 255 },   { 130, 255, 205, 255 }, { 135, 30, 145, 255 },
        { 245, 240, 130, 255 },
    };
    return palette[(unsigned)index % SN_COUNT_OF(palette)];
}

/* A colour in the canvas's format. */
typedef struct {
    int channels;
    uint8_t levels[4];
    float opacity;
} brush;

static bool load_brush(brush *paint, const sn_pixels *canvas, sn_color color)
{
    if (!canvas->data || (unsigned)canvas->format > SN_PIXELS_GRAY)
        return false;
    *paint = (brush){ sn_pixel_channels(canvas->format), { 0 }, (float)color.alpha / 255 };
    const uint8_t opaque[4] = { color.red, color.green, color.blue, 255 };
    sn_convert_pixels(opaque, SN_PIXELS_RGBA, paint->levels, canvas->format, 1);
    return true;
}

static void blend(const brush *paint, uint8_t *row, int x, double coverage)
{
    if (!(coverage > 0))
        return;
    const int share = (int)((coverage < 1 ? coverage : 1) * paint->opacity * 256 + 0.5);
    uint8_t *pixel = row + (ptrdiff_t)x * paint->channels;
    for (int c = 0; c < paint->channels; c++)
        pixel[c] = (uint8_t)((pixel[c] * (256 - share) + paint->levels[c] * share + 128) >> 8);
}

typedef struct {
    int begin, end;
} span;

/* The pixels, of `size`, that the stretch from `low` to `high` touches. */
static span touched(double low, double high, int size)
{
    if (!(low <= high))
        return (span){ 0, 0 };
    return (span){ (int)fmin(fmax(floor(low), 0), size), (int)fmin(fmax(ceil(high), 0), size) };
}

static double covered(int pixel, double low, double high)
{
    return (high < pixel + 1 ? high : pixel + 1) - (low > pixel ? low : pixel);
}

void sn_draw_filled_box(const sn_pixels *canvas, sn_point low, sn_point high, sn_color color)
{
    brush paint;
    if (!load_brush(&paint, canvas, color))
        return;
    const span rows = touched(low.y, high.y, canvas->height);
    const span columns = touched(low.x, high.x, canvas->width);
    for (int y = rows.begin; y < rows.end; y++) {
        uint8_t *row = sn_pixels_row(canvas, y);
        for (int x = columns.begin; x < columns.end; x++)
            blend(&paint, row, x, covered(x, low.x, high.x) * covered(y, low.y, high.y));
    }
}

void sn_draw_box(const sn_pixels *canvas, sn_point low, sn_point high, float thickness,
                 sn_color color)
{
    /* On whole pixels, the four sides are sharp and meet without a seam. */
    const float width = fmaxf(roundf(thickness), 1);
    const float left = roundf(low.x - width / 2);
    const float top = roundf(low.y - width / 2);
    const float right = roundf(high.x + width / 2);
    const float bottom = roundf(high.y + width / 2);
    const float below = top + width;
    const float above = bottom - width;
    sn_draw_filled_box(canvas, (sn_point){ left, top }, (sn_point){ right, below }, color);
    sn_draw_filled_box(canvas, (sn_point){ left, above }, (sn_point){ right, bottom }, color);
    sn_draw_filled_box(canvas, (sn_point){ left, below }, (sn_point){ left + width, above }, color);
    sn_draw_filled_box(canvas, (sn_point){ right - width, below }, (sn_point){ right, above },
                       color);
}

static double within_unit(double value)
{
    return value > 0 ? fmin(value, 1) : 0;
}

void sn_draw_line(const sn_pixels *canvas, sn_point from, sn_point to, float thickness,
                  sn_color color)
{
    brush paint;
    if (!load_brush(&paint, canvas, color) || !isfinite(from.x + from.y + to.x + to.y))
        return;
    const double reach = thickness / 2 + 0.5;
    const double dx = (double)to.x - from.x;
    const double dy = (double)to.y - from.y;
    const double squared_length = fmax(dx * dx + dy * dy, 1e-12);

    const span rows =
        touched(fminf(from.y, to.y) - reach, fmaxf(from.y, to.y) + reach, canvas->height);
    for (int y = rows.begin; y < rows.end; y++) {
        /* Only the part of the line within reach of this row can colour it. */
        const double down = y + 0.5 - from.y;
        const double first_x = dy == 0 ? 0 : within_unit((down - reach) / dy) * dx;
        const double last_x = dy == 0 ? dx : within_unit((down + reach) / dy) * dx;
        const span columns = touched(from.x + fmin(first_x, last_x) - reach,
                                     from.x + fmax(first_x, last_x) + reach, canvas->width);
        uint8_t *row = sn_pixels_row(canvas, y);
        for (int x = columns.begin; x < columns.end; x++) {
            const double across = x + 0.5 - from.x;
            const double along = within_unit((across * dx + down * dy) / squared_length);
            const double off_x = across - along * dx;
            const double off_y = down - along * dy;
            blend(&paint, row, x, reach - sqrt(off_x * off_x + off_y * off_y));
        }
    }
}

void sn_draw_polygon(const sn_pixels *canvas, const sn_point *corners, int count, float thickness,
                     sn_color color)
{
    for (int i = 0; i < count; i++)
        sn_draw_line(canvas, corners[i], corners[(i + 1) % count], thickness, color);
}

void sn_draw_disc(const sn_pixels *canvas, sn_point center, float radius, sn_color color)
{
    sn_draw_line(canvas, center, center, 2 * radius, color);
}

void sn_draw_mask(const sn_pixels *canvas, const sn_pixels *mask, int x, int y, sn_color color)
{
    brush paint;
    const sn_pixels part = sn_pixels_crop(canvas, x, y, mask->width, mask->height);
    if (mask->format != SN_PIXELS_GRAY || !load_brush(&paint, &part, color))
        return;
    for (int row = 0; row < part.height; row++) {
        const uint8_t *coverage = sn_pixels_row(mask, row + (int)sn_max(-y, 0));
        coverage += sn_max(-x, 0);
        uint8_t *pixels = sn_pixels_row(&part, row);
        for (int column = 0; column < part.width; column++)
            blend(&paint, pixels, column, coverage[column] * (1.0 / 255));
    }
}
