/* Masks as spans of pixels, numbered down the columns as COCO's run lengths are. */
#ifndef SN_METRICS_REGION_H
#define SN_METRICS_REGION_H

#include "core/base/arena.h"

/* In pixels, as COCO stores a box, and in double precision, as ties at a threshold depend on it. */
typedef struct {
    double x, y, width, height;
} sn_bbox;

typedef struct {
    const double *xy; /* two for each corner */
    int count;
} sn_polygon;

typedef struct {
    int64_t start, end;
} sn_region_span;

typedef struct {
    int width, height;           /* of the image; 0 for no mask at all */
    const sn_region_span *spans; /* in order, and apart */
    int64_t count, area;
} sn_region;

/* Both leave running out of memory to the arena's flag. The first is false unless the runs, which
 * start with zeros, fill the image. */
bool sn_region_from_runs(sn_arena *arena, const uint32_t *runs, int64_t count, int width,
                         int height, sn_region *out);
/* Their union, with the very pixels that COCO's tools fill. Corners are multiplied by `scale`. */
sn_region sn_region_from_polygons(sn_arena *arena, const sn_polygon *polygons, int count,
                                  const double scale[2], int width, int height);

/* Of one or more, each of which is `step` numbers that start with x and y. */
sn_bbox sn_points_bounds(const double *points, int count, int step);
sn_bbox sn_region_bounds(const sn_region *region);
/* Intersection over union; with a crowd, over the area of `found` alone. */
double sn_region_overlap(const sn_region *found, const sn_region *truth, bool is_crowd);

#endif
