/* Walking the output of a window for the window kernels, a piece of a line at a time. Neighbouring
 * lines share one indirection buffer, except in a volume. There the kernels see the rows of all the
 * window's slices as one tall window. */
#ifndef SN_CPU_CONV_WINDOW_ROWS_H
#define SN_CPU_CONV_WINDOW_ROWS_H

#include "core/engine/cpu/gemm/indirection.h"

typedef struct {
    int64_t entry, y, x; /* of its first output; `entry` is as in sn_patch */
    int64_t pixel;       /* the same, counted through the batch */
    int64_t lines;       /* 1, or 2 if the step takes pairs */
    sn_window_row job;   /* but for its output */
} sn_window_piece;

typedef struct sn_window_rows sn_window_rows;
typedef void sn_piece_fn(const sn_window_rows *rows, sn_window_piece *piece,
                         const sn_thread *thread);

/* A step's state starts with this, and its tasks and bands are the two functions below. */
struct sn_window_rows {
    sn_image_input image;
    sn_piece_fn *run;
    int64_t patch_lines, patch_cols, piece_lines, piece_cols;
    int64_t task_count;
    int64_t indirection; /* where it starts in the scratch */
};

/* A piece has at most `piece_lines` lines of `most_cols` outputs, rounded up to a run of the
 * depthwise kernel. */
sn_window_rows sn_plan_window_rows(const sn_cpu *cpu, const sn_image_input *image, sn_piece_fn *run,
                                   int64_t piece_lines, int64_t most_cols, int64_t *scratch_bytes);
sn_step_task_fn sn_window_rows_task;
void sn_window_rows_band(const void *state, int64_t first, int64_t end, const sn_thread *thread);

#endif
