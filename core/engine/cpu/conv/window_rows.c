#include "core/engine/cpu/conv/window_rows.h"

enum {
    WIDEST_PATCH = 36 * SN_DEPTHWISE_RUN,
    TALLEST_PATCH = 16,
    TAP_WORK = 4,
};

/* The input pixels under `outputs` neighbouring windows. */
static int64_t reach(const sn_window_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
}

sn_window_rows sn_plan_window_rows(const sn_cpu *cpu, const sn_image_input *image, sn_piece_fn *run,
                                   int64_t piece_lines, int64_t most_cols, int64_t *scratch_bytes)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const sn_window_axis *z = &image->axes[SN_Z];
    const int64_t entries = image->batch * z->output, lines = entries * y->output;
    const int64_t work = TAP_WORK * lines * x->output * image->channels * sn_image_taps(image);
    const int64_t wanted =
        sn_clamp(lines / sn_tasks_wanted(cpu, work), 1, sn_divide_up(TALLEST_PATCH, y->stride));
    sn_window_rows rows = {
        .image = *image,
        .run = run,
        .patch_lines = sn_min(sn_round_up(wanted, piece_lines), y->output),
        .piece_lines = piece_lines,
        .patch_cols = sn_min(x->output, WIDEST_PATCH),
    };
    rows.piece_cols = sn_round_up(sn_clamp(most_cols, 1, rows.patch_cols), SN_DEPTHWISE_RUN);
    rows.task_count = entries * sn_divide_up(y->output, rows.patch_lines) *
                      sn_divide_up(x->output, rows.patch_cols);
    const int64_t pointers = (z->kernel > 1 ? z->kernel * y->kernel : reach(y, rows.patch_lines)) *
                             reach(x, sn_round_up(rows.patch_cols, SN_DEPTHWISE_RUN));
    rows.indirection = sn_reserve(scratch_bytes, pointers * (int64_t)sizeof(void *));
    return rows;
}

/* The rows of the windows of one output line of a volume, slice after slice. */
static void point_at_slices(const sn_image_input *image, sn_patch row, int64_t line,
                            const void **pixels, const sn_thread *thread)
{
    const sn_window_axis *y = &image->axes[SN_Y];
    row.height = 1;
    for (row.z_tap = 0; row.z_tap < image->axes[SN_Z].kernel; row.z_tap++)
        for (int64_t tap = 0; tap < y->kernel; tap++, pixels += row.width) {
            row.top = line * y->stride + tap * y->dilation;
            sn_point_at_patch(image, &row, pixels, thread);
        }
}

/* Lines `top` to `bottom - 1` of one image, from column `left`. */
static void run_patch(const sn_window_rows *rows, int64_t entry, int64_t top, int64_t bottom,
                      int64_t left, const sn_thread *thread)
{
    const sn_image_input *image = &rows->image;
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t cols = sn_min(rows->patch_cols, x->output - left);
    const sn_patch patch = { entry,
                             top * y->stride,
                             left * x->stride,
                             reach(y, bottom - top),
                             reach(x, sn_round_up(cols, SN_DEPTHWISE_RUN)),
                             0 };
    const int64_t slices = image->axes[SN_Z].kernel;
    const void **pixels = (const void **)(thread->scratch + rows->indirection);
    if (slices == 1)
        sn_point_at_patch(image, &patch, pixels, thread);
    sn_window_piece piece = {
        .entry = entry,
        .job = { .type = image->type,
                 .row_step = (slices == 1 ? y->dilation : 1) * patch.width,
                 .kernel_height = slices * y->kernel,
                 .kernel_width = x->kernel,
                 .stride = x->stride,
                 .dilation = x->dilation,
                 .channels = image->channels },
    };
    for (piece.y = top; piece.y < bottom && !sn_must_stop(thread); piece.y += piece.lines) {
        const void **line = pixels;
        if (slices == 1)
            line += (piece.y - top) * y->stride * patch.width;
        else
            point_at_slices(image, patch, piece.y, pixels, thread);
        for (int64_t col = 0; col < cols; col += rows->piece_cols) {
            piece.lines = sn_min(rows->piece_lines, bottom - piece.y);
            piece.x = left + col;
            piece.pixel = (entry * y->output + piece.y) * x->output + piece.x;
            piece.job.pixels = line + col * x->stride;
            piece.job.count = sn_min(rows->piece_cols, cols - col);
            rows->run(rows, &piece, thread);
        }
    }
}

void sn_window_rows_task(const void *state, int64_t task, const sn_thread *thread)
{
    const sn_window_rows *rows = state;
    const int64_t height = rows->image.axes[SN_Y].output;
    const int64_t across = sn_divide_up(rows->image.axes[SN_X].output, rows->patch_cols);
    const int64_t down = sn_divide_up(height, rows->patch_lines);
    const int64_t top = task / across % down * rows->patch_lines;
    run_patch(rows, task / across / down, top, sn_min(top + rows->patch_lines, height),
              task % across * rows->patch_cols, thread);
}

void sn_window_rows_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
{
    const sn_window_rows *rows = state;
    const int64_t height = rows->image.axes[SN_Y].output, entry = first / height;
    const int64_t bottom = end - entry * height;
    for (int64_t top = first - entry * height; top < bottom; top += rows->patch_lines)
        for (int64_t left = 0; left < rows->image.axes[SN_X].output; left += rows->patch_cols)
            run_patch(rows, entry, top, sn_min(top + rows->patch_lines, bottom), left, thread);
}
