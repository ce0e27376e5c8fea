#include "core/vision/image/warp.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"

sn_homography sn_homography_scale(double scale_x, double scale_y, double left, double top)
{
    return (sn_homography){ { { scale_x, 0, left }, { 0, scale_y, top }, { 0, 0, 1 } } };
}

sn_homography sn_homography_to_quad(const sn_point corners[4])
{
    const double x0 = corners[0].x, x1 = corners[1].x, x2 = corners[2].x, x3 = corners[3].x;
    const double y0 = corners[0].y, y1 = corners[1].y, y2 = corners[2].y, y3 = corners[3].y;
    /* These two are 0 for a parallelogram, which needs no perspective. */
    const double skew_x = x0 - x1 + x2 - x3, skew_y = y0 - y1 + y2 - y3;
    const double area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
    const double g = area != 0 ? (skew_x * (y3 - y2) - (x3 - x2) * skew_y) / area : 0;
    const double h = area != 0 ? ((x1 - x2) * skew_y - skew_x * (y1 - y2)) / area : 0;
    return (sn_homography){ { { x1 - x0 + g * x1, x3 - x0 + h * x3, x0 },
                              { y1 - y0 + g * y1, y3 - y0 + h * y3, y0 },
                              { g, h, 1 } } };
}

sn_homography sn_homography_fit_similarity(const sn_point *from, const sn_point *to, int count)
{
    double from_x = 0, from_y = 0, to_x = 0, to_y = 0;
    for (int i = 0; i < count; i++) {
        from_x += (double)from[i].x / count;
        from_y += (double)from[i].y / count;
        to_x += (double)to[i].x / count;
        to_y += (double)to[i].y / count;
    }
    double along = 0, across = 0, spread = 0;
    for (int i = 0; i < count; i++) {
        const double x = from[i].x - from_x, y = from[i].y - from_y;
        along += x * (to[i].x - to_x) + y * (to[i].y - to_y);
        across += x * (to[i].y - to_y) - y * (to[i].x - to_x);
        spread += x * x + y * y;
    }
    const double cosine = along / spread, sine = across / spread;
    return (sn_homography){ { { cosine, -sine, to_x - cosine * from_x + sine * from_y },
                              { sine, cosine, to_y - sine * from_x - cosine * from_y },
                              { 0, 0, 1 } } };
}

sn_homography sn_homography_then(sn_homography first, sn_homography second)
{
    sn_homography both = { { { 0 } } };
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            for (int k = 0; k < 3; k++)
                both.m[row][column] += second.m[row][k] * first.m[k][column];
    return both;
}

sn_homography sn_homography_invert(sn_homography map)
{
    sn_homography inverse;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *a = map.m[(column + 1) % 3], *b = map.m[(column + 2) % 3];
            const int next = (row + 1) % 3, last = (row + 2) % 3;
            inverse.m[row][column] = a[next] * b[last] - a[last] * b[next];
        }
    double determinant = 0;
    for (int k = 0; k < 3; k++)
        determinant += map.m[0][k] * inverse.m[k][0];
    for (int i = 0; i < 9; i++)
        inverse.m[i / 3][i % 3] /= determinant;
    return inverse;
}

sn_point sn_homography_apply(const sn_homography *map, double x, double y)
{
    const double depth = map->m[2][0] * x + map->m[2][1] * y + map->m[2][2];
    return (sn_point){ (float)((map->m[0][0] * x + map->m[0][1] * y + map->m[0][2]) / depth),
                       (float)((map->m[1][0] * x + map->m[1][1] * y + map->m[1][2]) / depth) };
}

/* ---- Resampling ---- */

typedef struct {
    int at[4];
    float weight[4];
} axis_taps;

static inline axis_taps find_taps(float place, int size, sn_warp_filter filter)
{
    /* Far outside, and for NaN, every tap is the border. */
    place = place > -4 ? place : -4;
    place = place < (float)size + 4 ? place : (float)size + 4;
    const int whole = (int)(place + 4) - 4;
    const float t = place - (float)whole, s = 1 - t;
    axis_taps taps = { { whole, whole + 1 }, { s, t } };
    if (filter == SN_WARP_CUBIC) {
        const float a = -0.75F; /* OpenCV's */
        taps = (axis_taps){ { whole - 1, whole, whole + 1, whole + 2 },
                            { a * t * s * s, ((a + 2) * t - (a + 3)) * t * t + 1,
                              ((a + 2) * s - (a + 3)) * s * s + 1, a * s * t * t } };
    }
    for (int i = 0; i < 4; i++) {
        if (filter == SN_WARP_LINEAR && (taps.at[i] < 0 || taps.at[i] >= size))
            taps.weight[i] = 0;
        taps.at[i] = (int)sn_clamp(taps.at[i], 0, size - 1);
    }
    return taps;
}

/* Inlined, so that the usual formats get loops of a fixed length. */
__attribute__((always_inline)) static inline void
warp_row(const sn_pixels *source, const sn_homography *map, sn_warp_filter filter, int channels,
         bool is_float, const sn_pixels *target, int y)
{
    const int tap_count = filter == SN_WARP_CUBIC ? 4 : 2;
    const char *first_row = sn_pixels_row(source, 0);
    const ptrdiff_t stride =
        source->height > 1 ? (const char *)sn_pixels_row(source, 1) - first_row : 0;
    void *out = sn_pixels_row(target, y);
    for (ptrdiff_t x = 0; x < target->width; x++) {
        const sn_point place = sn_homography_apply(map, (double)x, y);
        const axis_taps across = find_taps(place.x, source->width, filter);
        const axis_taps down = find_taps(place.y, source->height, filter);
        float sums[4] = { 0 };
        for (int j = 0; j < tap_count; j++) {
            const void *row = first_row + down.at[j] * stride;
            for (int i = 0; i < tap_count; i++) {
                const float weight = down.weight[j] * across.weight[i];
                const ptrdiff_t at = (ptrdiff_t)across.at[i] * channels;
                for (int c = 0; c < channels; c++)
                    sums[c] += weight * (is_float ? ((const float *)row)[at + c]
                                                  : (float)((const uint8_t *)row)[at + c]);
            }
        }
        for (int c = 0; c < channels; c++)
            if (is_float)
                ((float *)out)[x * channels + c] = sums[c];
            else
                ((uint8_t *)out)[x * channels + c] = sn_round_level(sums[c]);
    }
}

void sn_pixels_warp(const sn_pixels *source, const sn_homography *map, sn_warp_filter filter,
                    const sn_pixels *target)
{
    for (int y = 0; y < target->height; y++) {
        if (source->format == SN_PIXELS_RGB && filter == SN_WARP_CUBIC)
            warp_row(source, map, SN_WARP_CUBIC, 3, false, target, y);
        else if (source->format == SN_PIXELS_RGB)
            warp_row(source, map, SN_WARP_LINEAR, 3, false, target, y);
        else
            warp_row(source, map, filter, sn_pixel_channels(source->format),
                     sn_pixel_is_float(source->format), target, y);
    }
}
