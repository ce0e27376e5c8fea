#include "formats/results/mask.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/vision/task/shapes.h"

/* COCO stores each run from the fourth on as its difference from the run before last, five bits
 * to a character, low bits first. */
enum { FIRST_CHARACTER = 48, DIGIT_BITS = 5, DIGIT_MASK = 0x1F, SIGN_BIT = 0x10, MORE_BIT = 0x20 };

static void write_run(FILE *out, int64_t value)
{
    bool more = true;
    while (more) {
        const int digit = (int)(value & DIGIT_MASK);
        value = (value - digit) / (1 << DIGIT_BITS);
        more = value != (digit & SIGN_BIT ? -1 : 0);
        const int character = FIRST_CHARACTER + (more ? digit | MORE_BIT : digit);
        if (character == '\\')
            fputc('\\', out);
        fputc(character, out);
    }
}

sn_status sn_mask_write_json(FILE *out, const sn_mask *mask, const sn_result *result,
                             sn_error *error)
{
    const int64_t count = sn_mask_to_runs(mask, result->width, result->height, NULL, 0);
    uint32_t *runs = calloc((size_t)count + 1, sizeof *runs);
    if (!runs)
        return sn_fail_no_memory(error);
    sn_mask_to_runs(mask, result->width, result->height, runs, count);
    fprintf(out, "{\"size\":[%d,%d],\"counts\":\"", result->height, result->width);
    for (int64_t i = 0; i < count; i++)
        write_run(out, (int64_t)runs[i] - (i > 2 ? (int64_t)runs[i - 2] : 0));
    fputs("\"}", out);
    free(runs);
    return SN_OK;
}

/* Returns where the next run starts, or NULL if this one is malformed. */
static const char *read_run(const char *text, int64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 40; shift += DIGIT_BITS) {
        const int digit = *text++ - FIRST_CHARACTER;
        if (digit < 0 || digit > (DIGIT_MASK | MORE_BIT))
            return NULL;
        *value += (int64_t)(digit & DIGIT_MASK) << shift;
        if (!(digit & MORE_BIT)) {
            *value -= digit & SIGN_BIT ? (int64_t)1 << (shift + DIGIT_BITS) : 0;
            return text;
        }
    }
    return NULL;
}

int64_t sn_mask_decode_counts(const char *counts, uint32_t *runs)
{
    int64_t count = 0;
    while (*counts) {
        int64_t run;
        counts = read_run(counts, &run);
        run += count > 2 ? runs[count - 2] : 0;
        if (!counts || run < 0 || run > UINT32_MAX)
            return -1;
        runs[count++] = (uint32_t)run;
    }
    return count;
}

sn_status sn_mask_read_counts(sn_result *result, const char *counts, sn_mask **out, sn_error *error)
{
    uint32_t *runs = calloc(strlen(counts) + 1, sizeof *runs);
    if (!runs)
        return sn_fail_no_memory(error);
    const int64_t count = sn_mask_decode_counts(counts, runs);
    const sn_status status = count >= 0
                                 ? sn_result_add_mask_from_runs(result, runs, count, out, error)
                                 : sn_fail(error, SN_BAD_FILE, "a mask's counts are malformed");
    free(runs);
    return status;
}

/* Stands on a corner between pixels, and walks with the mask on its right. */
typedef struct {
    int x, y, dx, dy;
} walker;

/* `side` is 1 for the pixel ahead on the right, and -1 for that on the left. */
static bool is_on_ahead(const sn_mask *mask, const walker *at, int side)
{
    return sn_mask_is_on(mask, at->x + (at->dx - side * at->dy - 1) / 2,
                         at->y + (at->dy + side * at->dx - 1) / 2);
}

static walker advance(const sn_mask *mask, walker at)
{
    at.x += at.dx;
    at.y += at.dy;
    if (is_on_ahead(mask, &at, -1))
        return (walker){ at.x, at.y, at.dy, -at.dx };
    if (!is_on_ahead(mask, &at, 1))
        return (walker){ at.x, at.y, -at.dy, at.dx };
    return at;
}

static bool is_back(const walker *at, const walker *start)
{
    return memcmp(at, start, sizeof *at) == 0;
}

/* Marks the top edges that a loop passes. Returns its area, which is negative for a hole. */
static int64_t mark_loop(const sn_mask *mask, walker start, uint8_t *passed)
{
    int64_t area = 0;
    walker at = start;
    do {
        if (at.dx == 1)
            passed[(size_t)at.y * (size_t)mask->width + (size_t)at.x] = 1;
        area += (int64_t)at.x * at.dy;
        at = advance(mask, at);
    } while (!is_back(&at, &start));
    return area;
}

/* The outline joins the middles of the pixels' edges, which makes a staircase one straight line. */
static void visit_loop(const sn_mask *mask, walker start, sn_corner_visitor *visit, void *context)
{
    int64_t index = 0;
    walker before = start;
    do {
        const walker at = advance(mask, before);
        const walker after = advance(mask, at);
        const sn_point middle = { (float)(mask->x + at.x) + 0.5F * (float)at.dx,
                                  (float)(mask->y + at.y) + 0.5F * (float)at.dy };
        if (before.dx != after.dx || before.dy != after.dy)
            visit(context, middle, index++);
        before = at;
    } while (!is_back(&before, &start));
}

sn_status sn_mask_trace(const sn_mask *mask, sn_corner_visitor *visit, void *context,
                        sn_error *error)
{
    uint8_t *passed = calloc((size_t)mask->width * (size_t)mask->height + 1, 1);
    if (!passed)
        return sn_fail_no_memory(error);
    for (int y = 0; y < mask->height; y++) {
        for (int x = 0; x < mask->width; x++) {
            const bool is_top_edge = sn_mask_is_on(mask, x, y) && !sn_mask_is_on(mask, x, y - 1);
            if (!is_top_edge || passed[(size_t)y * (size_t)mask->width + (size_t)x])
                continue;
            const walker start = { x, y, 1, 0 };
            if (mark_loop(mask, start, passed) > 0)
                visit_loop(mask, start, visit, context);
        }
    }
    free(passed);
    return SN_OK;
}
