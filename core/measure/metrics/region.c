#include "core/measure/metrics/region.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/sort.h"

/* COCO traces outlines on a grid that is this much finer than the pixels. */
#define FINENESS 5

static int by_start(const void *left, const void *right)
{
    const sn_region_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Joins, in place, sorted spans that touch, and drops the empty ones. */
static sn_region join_spans(sn_region_span *spans, int64_t count, int width, int height)
{
    sn_region region = { .width = width, .height = height, .spans = spans };
    for (int64_t i = 0; i < count; i++) {
        sn_region_span *last = region.count > 0 ? &spans[region.count - 1] : NULL;
        if (last && spans[i].start <= last->end)
            last->end = sn_max(last->end, spans[i].end);
        else if (spans[i].start < spans[i].end)
            spans[region.count++] = spans[i];
    }
    for (int64_t i = 0; i < region.count; i++)
        region.area += spans[i].end - spans[i].start;
    return region;
}

bool sn_region_from_runs(sn_arena *arena, const uint32_t *runs, int64_t count, int width,
                         int height, sn_region *out)
{
    sn_region_span *spans = sn_arena_array(arena, count / 2, sizeof *spans);
    int64_t position = 0;
    for (int64_t i = 0; i < count; position += runs[i++])
        if (spans && i % 2 == 1)
            spans[i / 2] = (sn_region_span){ position, position + runs[i] };
    if (position == 0 || position != (int64_t)width * height)
        return false;
    *out = join_spans(spans, spans ? count / 2 : 0, width, height);
    return true;
}

/* ---- Polygons ---- */

typedef struct {
    int at[2];
} grid_point;

/* Collects the places where an outline crosses the middle of a column of pixels. */
typedef struct {
    sn_arena *arena;
    int size[2];
    const double *scale;
    grid_point last;
    sn_region_span *crossings; /* with only a start, until they are paired */
    int64_t count;
} tracer;

static grid_point corner_on_grid(const tracer *t, const sn_polygon *polygon, int index)
{
    grid_point point;
    for (int axis = 0; axis < 2; axis++) {
        /* A corner far outside would take long to walk to. */
        const double side = t->size[axis], given = polygon->xy[2 * index + axis] * t->scale[axis];
        point.at[axis] = (int)(FINENESS * fmin(fmax(given, -4 * side), 5 * side) + 0.5);
    }
    return point;
}

static void step_to(tracer *t, grid_point point)
{
    const grid_point last = t->last;
    t->last = point;
    const int64_t left = point.at[0] < last.at[0] ? point.at[0] : point.at[0] - 1;
    if (point.at[0] == last.at[0] || left % FINENESS != FINENESS / 2 ||
        left / FINENESS >= t->size[0])
        return;
    const double row = ((double)sn_min(point.at[1], last.at[1]) + 0.5) / FINENESS - 0.5;
    sn_region_span *crossings = sn_arena_grow(t->arena, t->crossings, t->count, sizeof *crossings);
    if (!crossings)
        return;
    t->crossings = crossings;
    crossings[t->count++].start =
        left / FINENESS * t->size[1] + sn_clamp((int64_t)ceil(row), 0, t->size[1]);
}

/* Points are reckoned from the lower end of the longer axis, so both directions round alike. */
static void trace_edge(tracer *t, grid_point from, grid_point to)
{
    const int major = abs(to.at[0] - from.at[0]) < abs(to.at[1] - from.at[1]), minor = !major;
    const bool is_backwards = to.at[major] < from.at[major];
    const grid_point low = is_backwards ? to : from, high = is_backwards ? from : to;
    const int length = high.at[major] - low.at[major];
    const double slope = length > 0 ? (double)(high.at[minor] - low.at[minor]) / length : 0;
    for (int step = 0; step <= length; step++) {
        const int along = is_backwards ? length - step : step;
        grid_point point;
        point.at[major] = low.at[major] + along;
        point.at[minor] = (int)(low.at[minor] + slope * along + 0.5);
        step_to(t, point);
    }
}

/* Appends the polygon's spans to the tracer's: each runs from one crossing to the next. */
static void trace_polygon(tracer *t, const sn_polygon *polygon)
{
    const int64_t first = t->count;
    t->last = corner_on_grid(t, polygon, 0);
    for (int i = 0; i < polygon->count; i++)
        trace_edge(t, corner_on_grid(t, polygon, i),
                   corner_on_grid(t, polygon, (i + 1) % polygon->count));
    if (t->count == first)
        return;
    sn_sort(t->crossings + first, (size_t)(t->count - first), sizeof(sn_region_span), by_start);
    for (int64_t i = first; i < t->count; i++) {
        const bool opens = (i - first) % 2 == 0 && i + 1 < t->count;
        t->crossings[i].end = t->crossings[opens ? i + 1 : i].start;
    }
}

sn_region sn_region_from_polygons(sn_arena *arena, const sn_polygon *polygons, int count,
                                  const double scale[2], int width, int height)
{
    sn_arena scratch = { 0 };
    tracer t = { .arena = &scratch, .size = { width, height }, .scale = scale };
    for (int i = 0; i < count; i++)
        trace_polygon(&t, &polygons[i]);
    if (t.count > 0)
        sn_sort(t.crossings, (size_t)t.count, sizeof(sn_region_span), by_start);
    sn_region region = join_spans(t.crossings, t.count, width, height);
    if (region.count > 0)
        region.spans =
            sn_arena_copy(arena, region.spans, (size_t)region.count * sizeof(sn_region_span));
    arena->failed |= scratch.failed;
    sn_arena_clear(&scratch);
    return arena->failed ? (sn_region){ 0 } : region;
}

/* ---- Measuring ---- */

sn_bbox sn_points_bounds(const double *points, int count, int step)
{
    double low[2] = { INFINITY, INFINITY }, high[2] = { -INFINITY, -INFINITY };
    for (int i = 0; i < count; i++, points += step) {
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = fmin(low[axis], points[axis]);
            high[axis] = fmax(high[axis], points[axis]);
        }
    }
    return (sn_bbox){ low[0], low[1], high[0] - low[0], high[1] - low[1] };
}

sn_bbox sn_region_bounds(const sn_region *region)
{
    if (region->count == 0)
        return (sn_bbox){ 0 };
    const int64_t height = region->height;
    int64_t top = height, bottom = 0;
    for (const sn_region_span *span = region->spans; span < region->spans + region->count; span++) {
        const bool wraps = span->start / height != (span->end - 1) / height;
        top = sn_min(top, wraps ? 0 : span->start % height);
        bottom = sn_max(bottom, wraps ? height : (span->end - 1) % height + 1);
    }
    const int64_t left = region->spans[0].start / height;
    const int64_t right = (region->spans[region->count - 1].end - 1) / height + 1;
    return (sn_bbox){ (double)left, (double)top, (double)(right - left), (double)(bottom - top) };
}

double sn_region_overlap(const sn_region *found, const sn_region *truth, bool is_crowd)
{
    if (found->width != truth->width || found->height != truth->height)
        return 0;
    int64_t shared = 0;
    for (int64_t f = 0, t = 0; f < found->count && t < truth->count;) {
        const sn_region_span a = found->spans[f], b = truth->spans[t];
        shared += sn_max(0, sn_min(a.end, b.end) - sn_max(a.start, b.start));
        if (a.end < b.end)
            f++;
        else
            t++;
    }
    const int64_t whole = is_crowd ? found->area : found->area + truth->area - shared;
    return shared > 0 ? (double)shared / (double)whole : 0;
}
