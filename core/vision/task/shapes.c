#include "core/vision/task/shapes.h"

#include <math.h>

int64_t sn_mask_area(const sn_mask *mask)
{
    int64_t area = 0;
    for (int64_t i = 0; i < (int64_t)mask->width * mask->height; i++)
        area += mask->on[i];
    return area;
}

void sn_rotated_corners(const float rotated[5], double corners[8])
{
    static const int signs[4][2] = { { 1, 1 }, { 1, -1 }, { -1, -1 }, { -1, 1 } };
    const double cosine = cos((double)rotated[4]), sine = sin((double)rotated[4]);
    for (ptrdiff_t i = 0; i < 4; i++) {
        const double along = signs[i][0] * 0.5 * rotated[2],
                     across = signs[i][1] * 0.5 * rotated[3];
        corners[2 * i] = rotated[0] + along * cosine - across * sine;
        corners[2 * i + 1] = rotated[1] + along * sine + across * cosine;
    }
}
