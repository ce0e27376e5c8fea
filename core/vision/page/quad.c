#include "core/vision/page/quad.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"

static sn_point unproject(sn_point point, sn_point direction)
{
    return sn_project(point, (sn_point){ direction.x, -direction.y });
}

static sn_point direction_between(sn_point from, sn_point to)
{
    const float length = hypotf(to.x - from.x, to.y - from.y);
    return length > 0 ? (sn_point){ (to.x - from.x) / length, (to.y - from.y) / length }
                      : (sn_point){ 1, 0 };
}

sn_oriented_box sn_enclose_along(const sn_point *points, int count, sn_point direction)
{
    sn_point low = { INFINITY, INFINITY }, high = { -INFINITY, -INFINITY };
    for (int i = 0; i < count; i++) {
        const sn_point at = sn_project(points[i], direction);
        low = (sn_point){ fminf(low.x, at.x), fminf(low.y, at.y) };
        high = (sn_point){ fmaxf(high.x, at.x), fmaxf(high.y, at.y) };
    }
    const sn_point middle = { (low.x + high.x) / 2, (low.y + high.y) / 2 };
    return (sn_oriented_box){ unproject(middle, direction), direction, high.x - low.x,
                              high.y - low.y };
}

static int compare_points(const void *left, const void *right)
{
    const sn_point *a = left, *b = right;
    return a->x != b->x ? (a->x > b->x) - (a->x < b->x) : (a->y > b->y) - (a->y < b->y);
}

static bool turns_clockwise(sn_point a, sn_point b, sn_point c)
{
    return (double)(b.x - a.x) * (c.y - a.y) > (double)(b.y - a.y) * (c.x - a.x);
}

/* Andrew's monotone chain. The first point comes again after the count that is returned. */
static int find_hull(sn_point *points, int count, sn_point *hull)
{
    sn_sort(points, (size_t)count, sizeof *points, compare_points);
    int size = 0, kept = 1;
    for (int i = 0; i < 2 * count - 1; i++) {
        const sn_point next = points[i < count ? i : 2 * count - 2 - i];
        if (i == count)
            kept = size;
        while (size > kept && !turns_clockwise(hull[size - 2], hull[size - 1], next))
            size--;
        hull[size++] = next;
    }
    return size - 1;
}

/* One side of the smallest box lies on an edge of the hull. */
sn_oriented_box sn_enclose_points(sn_point *points, int count, sn_point *hull)
{
    sn_oriented_box best = sn_enclose_along(points, count, (sn_point){ 1, 0 });
    const int size = find_hull(points, count, hull);
    for (int i = 0; i < size; i++) {
        const sn_oriented_box box =
            sn_enclose_along(hull, size, direction_between(hull[i], hull[i + 1]));
        if (box.width * box.height < best.width * best.height)
            best = box;
    }
    return best;
}

void sn_oriented_box_corners(sn_oriented_box box, sn_point quad[4])
{
    for (int i = 0; i < 4; i++) {
        const sn_point reach = { box.width * (i == 0 || i == 3 ? -0.5F : 0.5F),
                                 box.height * (i < 2 ? -0.5F : 0.5F) };
        const sn_point offset = unproject(reach, box.direction);
        quad[i] = (sn_point){ box.center.x + offset.x, box.center.y + offset.y };
    }
}

static sn_point midway(sn_point a, sn_point b)
{
    return (sn_point){ (a.x + b.x) / 2, (a.y + b.y) / 2 };
}

sn_oriented_box sn_quad_measure(const sn_point quad[4])
{
    const sn_point start = midway(quad[0], quad[3]), end = midway(quad[1], quad[2]);
    const sn_point top = midway(quad[0], quad[1]), bottom = midway(quad[2], quad[3]);
    return (sn_oriented_box){ midway(start, end), direction_between(start, end),
                              hypotf(end.x - start.x, end.y - start.y),
                              hypotf(bottom.x - top.x, bottom.y - top.y) };
}

void sn_quad_face(sn_point quad[4], sn_point direction)
{
    const sn_point wanted = sn_project(direction, sn_quad_measure(quad).direction);
    int first = wanted.x >= 0 ? 0 : 2;
    if (fabsf(wanted.y) > fabsf(wanted.x))
        first = wanted.y > 0 ? 1 : 3;
    sn_point turned[4];
    for (int i = 0; i < 4; i++)
        turned[i] = quad[(first + i) % 4];
    memcpy(quad, turned, sizeof turned);
}

void sn_line_settle(sn_detection *line, const sn_result *result)
{
    float box[4] = { INFINITY, INFINITY, 0, 0 };
    for (int i = 0; i < 4; i++) {
        sn_point *corner = &line->polygon[i];
        corner->x = fminf(fmaxf(corner->x, 0), (float)result->width);
        corner->y = fminf(fmaxf(corner->y, 0), (float)result->height);
        box[0] = fminf(box[0], corner->x);
        box[1] = fminf(box[1], corner->y);
        box[2] = fmaxf(box[2], corner->x);
        box[3] = fmaxf(box[3], corner->y);
    }
    memcpy(line->box, box, sizeof box);
}
