#include "core/measure/metrics/similarity.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

/* How much COCO's labellers disagree on each point of a person, from the nose to the ankles. */
static const double coco_sigmas[] = { .026, .025, .025, .035, .035, .079, .079, .072, .072,
                                      .062, .062, .107, .107, .087, .087, .089, .089 };

static double sigma_of(const double *sigmas, int count, int index)
{
    if (sigmas)
        return sigmas[index];
    return count == SN_COUNT_OF(coco_sigmas) ? coco_sigmas[index] : 1.0 / count;
}

/* How far a value lies outside a side of a box that has grown by its length at both ends. */
static double distance_outside(double value, double start, double length)
{
    return fmax(0, start - length - value) + fmax(0, value - (start + 2 * length));
}

double sn_keypoint_similarity(const sn_object_details *found, const sn_true_box *truth,
                              const double scale[2], const double *sigmas)
{
    const sn_object_details *wanted = truth->details;
    const bool is_labelled = wanted && sn_true_box_has(truth, SN_IOU_KEYPOINTS);
    const double area = (wanted ? wanted->keypoint_area : truth->area) * scale[0] * scale[1];
    const sn_bbox *box = &truth->box;
    double sum = 0;
    int counted = 0;
    for (int i = 0; i < (is_labelled ? wanted : found)->keypoint_count; i++) {
        const double *point = found->keypoints + 3 * i;
        const double *aim = is_labelled ? wanted->keypoints + 3 * i : NULL;
        if (aim && aim[2] <= 0)
            continue;
        /* An object without labelled points excuses any pose that lies near it. */
        const double dx =
            aim ? point[0] - aim[0] * scale[0]
                : distance_outside(point[0], box->x * scale[0], box->width * scale[0]);
        const double dy =
            aim ? point[1] - aim[1] * scale[1]
                : distance_outside(point[1], box->y * scale[1], box->height * scale[1]);
        const double spread = 2 * sigma_of(sigmas, found->keypoint_count, i);
        sum += exp(-(dx * dx + dy * dy) / (spread * spread) / (fabs(area) + DBL_EPSILON) / 2);
        counted++;
    }
    return counted > 0 ? sum / counted : 0;
}

/* ---- Rotated boxes ---- */

/* A cut leaves at most twice the corners that it is given, and there are four cuts. */
enum { MOST_CORNERS = 4 << 4 };

typedef struct {
    double corners[MOST_CORNERS][2];
    int count;
} outline;

/* Twice the area of the triangle, with the sign of its turn. */
static double turn(const double *from, const double *to, const double *point)
{
    return (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0]);
}

static double signed_area(const outline *shape)
{
    double sum = 0;
    for (int i = 2; i < shape->count; i++)
        sum += turn(shape->corners[0], shape->corners[i - 1], shape->corners[i]);
    return sum / 2;
}

/* One step of Sutherland and Hodgman's clipping: keeps what lies on one side of a line. */
static outline cut(const outline *shape, const double *from, const double *to, double side)
{
    outline kept = { .count = 0 };
    for (int i = 0; i < shape->count; i++) {
        const double *here = shape->corners[i], *next = shape->corners[(i + 1) % shape->count];
        const double depth = side * turn(from, to, here), next_depth = side * turn(from, to, next);
        if (depth >= 0)
            memcpy(kept.corners[kept.count++], here, sizeof kept.corners[0]);
        if (depth * next_depth < 0) {
            const double share = depth / (depth - next_depth);
            kept.corners[kept.count][0] = here[0] + share * (next[0] - here[0]);
            kept.corners[kept.count++][1] = here[1] + share * (next[1] - here[1]);
        }
    }
    return kept;
}

double sn_quadrilateral_overlap(const double rotated_corners[8], const double other[8])
{
    outline window = { .count = 4 }, shared = { .count = 4 };
    memcpy(window.corners, rotated_corners, 8 * sizeof(double));
    memcpy(shared.corners, other, 8 * sizeof(double));
    const double window_area = signed_area(&window), other_area = fabs(signed_area(&shared));
    if (window_area == 0 || other_area == 0)
        return 0;
    for (int i = 0; i < 4; i++)
        shared = cut(&shared, window.corners[i], window.corners[(i + 1) % 4], window_area);
    const double area = fabs(signed_area(&shared));
    return area / (fabs(window_area) + other_area - area);
}
