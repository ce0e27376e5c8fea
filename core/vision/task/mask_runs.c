/* Masks to COCO's run lengths and back. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "sennet_task.h"

typedef struct {
    uint32_t *runs;
    int64_t capacity, count;
    int64_t start; /* where the open run began, counting down the columns */
} run_writer;

static void end_run(run_writer *writer, int64_t position)
{
    if (writer->count < writer->capacity)
        writer->runs[writer->count] = (uint32_t)(position - writer->start);
    writer->count++;
    writer->start = position;
}

int64_t sn_mask_to_runs(const sn_mask *mask, int image_width, int image_height, uint32_t *runs,
                        int64_t capacity)
{
    run_writer writer = { .runs = runs, .capacity = capacity };
    int64_t after_last_on = -1;
    for (int x = 0; x < mask->width; x++) {
        const int64_t top = (int64_t)(mask->x + x) * image_height + mask->y;
        for (int y = 0; y < mask->height; y++) {
            if (!mask->on[(int64_t)y * mask->width + x])
                continue;
            if (top + y != after_last_on) {
                if (after_last_on >= 0)
                    end_run(&writer, after_last_on);
                end_run(&writer, top + y);
            }
            after_last_on = top + y + 1;
        }
    }
    const int64_t area = (int64_t)image_width * image_height;
    if (after_last_on >= 0)
        end_run(&writer, after_last_on);
    if (after_last_on != area)
        end_run(&writer, area);
    return writer.count;
}

/* The smallest window around the runs of ones, without its pixels. */
static sn_mask window_of_runs(const uint32_t *runs, int64_t count, int64_t height)
{
    int64_t left = INT32_MAX, top = INT32_MAX, right = 0, bottom = 0, position = 0;
    for (int64_t i = 0; i < count; position += runs[i++]) {
        if (i % 2 == 0 || runs[i] == 0)
            continue;
        const int64_t last = position + runs[i] - 1;
        const bool wraps = position / height != last / height;
        left = sn_min(left, position / height);
        right = last / height + 1;
        top = sn_min(top, wraps ? 0 : position % height);
        bottom = sn_max(bottom, wraps ? height : last % height + 1);
    }
    if (right == 0)
        return (sn_mask){ 0 };
    return (sn_mask){ (int)left, (int)top, (int)(right - left), (int)(bottom - top), .on = NULL };
}

sn_status sn_result_add_mask_from_runs(sn_result *result, const uint32_t *runs, int64_t count,
                                       sn_mask **out, sn_error *error)
{
    const int64_t height = result->height, area = result->width * height;
    int64_t total = 0;
    for (int64_t i = 0; i < count && total <= area; i++)
        total += runs[i];
    *out = NULL;
    if (total != area || height <= 0)
        return sn_fail(error, SN_BAD_VALUE, "a mask's run lengths do not add up to %dx%d pixels",
                       result->width, result->height);

    const sn_mask window = window_of_runs(runs, count, height);
    sn_mask *mask = sn_result_add_mask(result, window.x, window.y, window.width, window.height);
    if (!mask)
        return sn_fail_no_memory(error);
    int64_t position = 0;
    for (int64_t i = 0; i < count; position += runs[i++])
        for (int64_t at = position; i % 2 == 1 && at < position + runs[i]; at++)
            mask->on[(at % height - mask->y) * mask->width + at / height - mask->x] = 1;
    *out = mask;
    return SN_OK;
}
