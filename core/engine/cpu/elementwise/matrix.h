/* A view as rows and columns. For an image, each pixel is a row and each channel a column. */
#ifndef SN_CPU_ELEMENTWISE_MATRIX_H
#define SN_CPU_ELEMENTWISE_MATRIX_H

#include "core/engine/cpu/schedule/schedule.h"

/* The offset and the strides count elements. */
typedef struct {
    sn_buffer *buffer; /* NULL for none */
    sn_type type;
    int64_t element_size, offset, row_stride, step;
} sn_matrix;

/* The columns are the last axis of `order`. False unless the rows are evenly spaced, and the
 * columns are contiguous or all one element. */
static inline bool sn_matrix_of(const sn_view *view, sn_axis_order order, sn_matrix *matrix)
{
    const sn_view permuted = sn_view_permute(view, order);
    const int last = view->rank - 1;
    *matrix = (sn_matrix){ view->buffer, view->type, (int64_t)sn_type_size(view->type),
                           view->offset, 0,          1 };
    if (last < 0)
        return true;
    if (permuted.dims[last] > 1)
        matrix->step = permuted.strides[last];
    return sn_view_merges(&permuted, 0, last, &matrix->row_stride) &&
           (matrix->step == 0 || matrix->step == 1);
}

static inline void *sn_matrix_at(const sn_matrix *matrix, int64_t row, int64_t col,
                                 const sn_thread *thread)
{
    const int64_t at = matrix->offset + row * matrix->row_stride + col * matrix->step;
    return matrix->buffer ? sn_buffer_at(matrix->buffer, at * matrix->element_size, thread) : NULL;
}

static inline sn_operand sn_matrix_operand(const sn_matrix *matrix, int64_t row, int64_t col,
                                           const sn_thread *thread)
{
    return (sn_operand){ sn_matrix_at(matrix, row, col, thread), matrix->row_stride, matrix->step,
                         matrix->type };
}

/* For a step that takes `width` rows as a line. */
static inline sn_access sn_matrix_access(const sn_matrix *matrix, int64_t width)
{
    return (sn_access){ matrix->buffer, width * matrix->row_stride * matrix->element_size };
}

/* The bands of a step that makes each row from the same row of its inputs. It has no `run` unless
 * the view is of images, with their channels last in `order`. */
static inline sn_bands sn_matrix_bands(const sn_view *view, sn_axis_order order,
                                       const sn_matrix *matrix, sn_band_fn *run)
{
    if (view->rank != 4)
        return (sn_bands){ 0 };
    const int64_t height = view->dims[order.axes[1]], width = view->dims[order.axes[2]];
    return (sn_bands){
        .run = run,
        .batch = view->dims[order.axes[0]],
        .width = width,
        .line_bytes = sn_matrix_access(matrix, width).line_bytes,
        .halo = { .input = height, .output = height, .kernel = 1, .stride = 1, .dilation = 1 },
        .grain = 1,
    };
}

#endif
