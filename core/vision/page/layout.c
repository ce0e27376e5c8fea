/* Reading order. Columns of prose are read one after the other, and everything else row by row, so
 * that a receipt keeps each price beside its item. Lengths are in heights of a line. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/vision/page/page.h"

/* A polygon reaches past its letters, so those of two columns may touch. */
#define END_MARGIN 0.4F
/* The usual line of prose is this long, and fills this share of the longest. */
#define LEAST_PROSE_WIDTH 6
#define LEAST_PROSE_FILL 0.6F
/* A header or footer has a few lines, set off by more than an empty one. */
#define MOST_HEADER_LINES 3
#define HEADER_PITCHES 2.3F
#define LEAST_TITLE_INDENT 1.2F
#define LEAST_TITLE_SIZE 1.4F
/* These two bound the time that a page of noise takes. */
#define MOST_GUTTER_PLACES 512
#define MOST_DEPTH 32

/* A line on the page laid straight. */
typedef struct {
    float left, right, middle, height;
    int line;
} item;

typedef struct {
    item *items; /* from top to bottom */
    int count;
} block;

/* Room for a value for each line of the page. */
typedef struct {
    float *values;
    item *items;
} workspace;

/* Consecutive items of a block, none of which crosses a gutter. */
typedef struct {
    float gutter;
    int first, end;
    int weight; /* the lines on its emptier side */
} column_pair;

static int compare_floats(const void *left, const void *right)
{
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static int compare_heights(const void *left, const void *right)
{
    const item *a = left, *b = right;
    return a->middle != b->middle ? compare_floats(&a->middle, &b->middle) : a->line - b->line;
}

static int compare_starts(const void *left, const void *right)
{
    const item *a = left, *b = right;
    return a->left != b->left ? compare_floats(&a->left, &b->left) : a->line - b->line;
}

/* Sorts the values, of which there is at least one. */
static float median(float *values, int count)
{
    sn_sort(values, (size_t)count, sizeof *values, compare_floats);
    return values[count / 2];
}

static block part_of(block whole, int first, int end)
{
    return (block){ whole.items + first, end - first };
}

/* ---- Finding columns ---- */

static int count_side(block b, float gutter, bool is_left)
{
    int count = 0;
    for (int i = 0; i < b.count; i++)
        count += (b.items[i].left < gutter) == is_left;
    return count;
}

static bool is_prose(block b, float gutter, bool is_left, float *widths)
{
    int count = 0;
    for (const item *it = b.items; it < b.items + b.count; it++)
        if ((it->left < gutter) == is_left)
            widths[count++] = it->right - it->left;
    if (count < 2)
        return false;
    const float usual = median(widths, count), longest = widths[(count - 1) * 9 / 10];
    int long_lines = 0;
    for (const item *it = b.items; it < b.items + b.count; it++)
        long_lines += (it->left < gutter) == is_left &&
                      it->right - it->left >= LEAST_PROSE_WIDTH * it->height;
    return 2 * long_lines >= count && usual >= LEAST_PROSE_FILL * longest;
}

static void try_gutter(block b, float gutter, float *values, column_pair *best)
{
    for (int first = 0, end = 0; first < b.count; first = ++end) {
        while (end < b.count && !(b.items[end].left < gutter && b.items[end].right > gutter))
            end++;
        const block run = part_of(b, first, end);
        const int on_left = count_side(run, gutter, true);
        const int weight = (int)sn_min(on_left, run.count - on_left);
        if (weight > best->weight && is_prose(run, gutter, true, values) &&
            is_prose(run, gutter, false, values))
            *best = (column_pair){ gutter, first, end, weight };
    }
}

static column_pair find_columns(block b, float *values)
{
    float left = INFINITY, right = -INFINITY;
    for (int i = 0; i < b.count; i++) {
        left = fminf(left, b.items[i].left);
        right = fmaxf(right, b.items[i].right);
        values[i] = b.items[i].height;
    }
    const float step = fmaxf(median(values, b.count) / 4, (right - left) / MOST_GUTTER_PLACES);
    column_pair best = { 0 };
    for (int place = 1; place < MOST_GUTTER_PLACES && left + (float)place * step < right; place++)
        try_gutter(b, left + (float)place * step, values, &best);
    return best;
}

/* From one line to the next in the left column, which has at least two. */
static float find_pitch(block b, float gutter, float *values)
{
    int count = 0;
    const item *previous = NULL;
    for (const item *it = b.items; it < b.items + b.count; it++) {
        if (it->left >= gutter)
            continue;
        if (previous)
            values[count++] = fmaxf(it->middle - previous->middle, it->height);
        previous = it;
    }
    median(values, count);
    return values[(count - 1) / 2];
}

/* How many lines at the top are a centred title, or a date on the right. */
static int count_title_lines(block b, float gutter)
{
    float edge = INFINITY;
    for (int i = 0; i < b.count; i++)
        if (b.items[i].left >= gutter)
            edge = fminf(edge, b.items[i].left);
    int count = 0;
    for (; count < MOST_HEADER_LINES && count + 1 < b.count; count++) {
        const item *it = &b.items[count];
        const bool stands_out = it->left >= edge + LEAST_TITLE_INDENT * it->height ||
                                it->height >= LEAST_TITLE_SIZE * b.items[b.count / 2].height;
        if (it->left < gutter || !stands_out || it[1].middle - it->middle < it->height / 2)
            break;
    }
    return count;
}

/* A short header or footer need not cross the gutter, and still belongs to neither column. */
static column_pair without_margins(block b, column_pair pair, float *values)
{
    const block run = part_of(b, pair.first, pair.end);
    const float wide_gap = HEADER_PITCHES * find_pitch(run, pair.gutter, values);
    int first = 0, end = run.count;
    for (int i = 1; i < run.count; i++) {
        if (run.items[i].middle - run.items[i - 1].middle <= wide_gap)
            continue;
        if (i <= MOST_HEADER_LINES)
            first = i;
        else if (run.count - i <= MOST_HEADER_LINES)
            end = (int)sn_min(end, i);
    }
    first += count_title_lines(part_of(run, first, end), pair.gutter);
    return (column_pair){ pair.gutter, pair.first + first, pair.first + end, pair.weight };
}

/* ---- Sorting ---- */

static bool are_level(float offset, float height, float other_height)
{
    return fabsf(offset) < fminf(height, other_height) / 2;
}

static void sort_rows(block b)
{
    for (int first = 0, end = 1; first < b.count; first = end++) {
        while (end < b.count && are_level(b.items[end].middle - b.items[first].middle,
                                          b.items[end].height, b.items[first].height))
            end++;
        sn_sort(b.items + first, (size_t)(end - first), sizeof(item), compare_starts);
    }
}

/* Puts the left column first, and returns its count. */
static int separate(block b, float gutter, item *spare)
{
    int on_left = 0, on_right = 0;
    for (int i = 0; i < b.count; i++) {
        if (b.items[i].left < gutter)
            b.items[on_left++] = b.items[i];
        else
            spare[on_right++] = b.items[i];
    }
    memcpy(b.items + on_left, spare, (size_t)on_right * sizeof *spare);
    return on_left;
}

static void sort_block(block b, workspace room, int depth)
{
    column_pair pair = { 0 };
    if (b.count > 0 && depth < MOST_DEPTH)
        pair = find_columns(b, room.values);
    if (pair.weight == 0) {
        sort_rows(b);
        return;
    }
    pair = without_margins(b, pair, room.values);
    const int on_left = separate(part_of(b, pair.first, pair.end), pair.gutter, room.items);
    const int cuts[] = { 0, pair.first, pair.first + on_left, pair.end, b.count };
    for (int i = 1; i < SN_COUNT_OF(cuts); i++)
        sort_block(part_of(b, cuts[i - 1], cuts[i]), room, depth + 1);
}

static item place_line(const sn_detection *lines, int index, sn_point direction, bool is_mirrored)
{
    const sn_oriented_box own = sn_quad_measure(lines[index].polygon);
    const sn_point center = sn_project(own.center, direction);
    const float x = is_mirrored ? -center.x : center.x;
    const float reach = fmaxf(own.width / 2 - END_MARGIN * own.height, 0);
    return (item){ x - reach, x + reach, center.y, own.height, index };
}

static bool runs_across(const sn_detection *line, sn_point direction)
{
    const sn_point own = sn_project(sn_quad_measure(line->polygon).direction, direction);
    return fabsf(own.y) > fabsf(own.x);
}

/* Lines that run across the others, such as a stamp in the margin, come last. */
bool sn_page_sort(sn_detection *lines, int count, sn_point direction, bool is_right_to_left)
{
    sn_arena arena = { 0 };
    block page = { sn_arena_array(&arena, count, sizeof(item)), 0 };
    const workspace room = { sn_arena_array(&arena, count, sizeof(float)),
                             sn_arena_array(&arena, count, sizeof(item)) };
    sn_detection *unsorted = sn_arena_array(&arena, count, sizeof *unsorted);
    const bool has_memory = page.items && room.values && room.items && unsorted;
    if (has_memory) {
        for (int i = 0; i < count; i++) {
            unsorted[i] = lines[i];
            if (!runs_across(&lines[i], direction))
                page.items[page.count++] = place_line(lines, i, direction, is_right_to_left);
        }
        sn_sort(page.items, (size_t)page.count, sizeof(item), compare_heights);
        sort_block(page, room, 0);
        for (int i = 0; i < page.count; i++)
            lines[i] = unsorted[page.items[i].line];
        for (int i = 0; i < count; i++)
            if (runs_across(&unsorted[i], direction))
                lines[page.count++] = unsorted[i];
    }
    sn_arena_clear(&arena);
    return has_memory;
}

/* ---- Text ---- */

bool sn_lines_share_a_row(const sn_detection *a, const sn_detection *b, sn_point axis)
{
    if (a->corner_count != 4 || b->corner_count != 4)
        return false;
    const sn_oriented_box one = sn_quad_measure(a->polygon), other = sn_quad_measure(b->polygon);
    const sn_point offset = sn_project(
        (sn_point){ other.center.x - one.center.x, other.center.y - one.center.y }, axis);
    return !runs_across(a, axis) && !runs_across(b, axis) &&
           are_level(offset.y, one.height, other.height);
}

const char *sn_page_text(sn_result *owner, const sn_detection *lines, int count)
{
    int64_t size = 1;
    for (int i = 0; i < count; i++)
        size += lines[i].text ? (int64_t)strlen(lines[i].text) + 1 : 0;
    char *text = sn_result_allocate(owner, size, 1), *end = text;
    const sn_point axis = sn_page_axis(lines, count);
    const sn_detection *previous = NULL;
    for (int i = 0; text && i < count; i++) {
        if (!lines[i].text)
            continue;
        if (previous)
            *end++ = sn_lines_share_a_row(previous, &lines[i], axis) ? ' ' : '\n';
        end = stpcpy(end, lines[i].text);
        previous = &lines[i];
    }
    return text;
}
