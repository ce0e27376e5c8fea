/* Where a value lies at run time: strides into a buffer. Transposing, slicing, broadcasting and
 * most reshaping only make another view, and "channels-last" is just one order of the strides. */
#ifndef SN_CPU_VIEW_H
#define SN_CPU_VIEW_H

#include "core/engine/tensor/tensor.h"

typedef enum {
    SN_BUFFER_PLANNED,  /* a part of the plan's arena */
    SN_BUFFER_CONSTANT, /* may be unaligned; see sn_lower_input */
    SN_BUFFER_INPUT,
} sn_buffer_kind;

typedef struct sn_buffer {
    sn_buffer_kind kind;
    char *bytes;         /* set before each run, unless constant */
    size_t size, offset; /* bytes; the offset is into the arena */
    int first_step, last_step;
    bool is_lasting; /* a constant that lives as long as the model */
    /* A buffer that this one's writer reads element by element, and so could overwrite. Once the
     * steps are known: the buffer whose memory it takes, or NULL. */
    struct sn_buffer *donor;
    int window; /* if not 0, it exists only as that window of a chain, a few lines on each thread */
    struct sn_buffer *next;
} sn_buffer;

/* The offset and the strides count elements. The stride of an axis of size 1 means nothing. */
typedef struct {
    sn_buffer *buffer; /* NULL for no view at all */
    sn_type type;
    int rank;
    int64_t offset;
    int64_t dims[SN_MAX_RANK], strides[SN_MAX_RANK];
} sn_view;

/* Axes from the outermost in memory to the innermost. */
typedef struct {
    int axes[SN_MAX_RANK];
} sn_axis_order;

sn_axis_order sn_order_plain(int rank);
sn_axis_order sn_order_channels_last(int rank);
sn_axis_order sn_order_of(const sn_view *view);

/* A view without gaps, and as yet without a buffer. */
sn_view sn_view_packed(const sn_tensor *shape, sn_axis_order order);
sn_tensor sn_view_shape(const sn_view *view);
int64_t sn_view_count(const sn_view *view);

static inline void *sn_view_data(const sn_view *view)
{
    return view->buffer->bytes + view->offset * (int64_t)sn_type_size(view->type);
}

static inline float *sn_view_floats(const sn_view *view)
{
    return (float *)view->buffer->bytes + view->offset;
}

bool sn_view_is_dense(const sn_view *view);
bool sn_view_equal(const sn_view *a, const sn_view *b);
/* Whether axes `begin` to `end - 1` can be walked with one stride, and which. */
bool sn_view_merges(const sn_view *view, int begin, int end, int64_t *stride);

/* Axis i of the result is axis order.axes[i] of `view`. */
sn_view sn_view_permute(const sn_view *view, sn_axis_order order);
sn_view sn_view_slice(const sn_view *view, int axis, int64_t start, int64_t count, int64_t step);
sn_view sn_view_broadcast(const sn_view *view, const sn_tensor *shape);
/* Whether it has no gaps, with its axes in that order. */
bool sn_view_is_packed(const sn_view *view, sn_axis_order order);
/* False if the elements cannot be given that shape without moving. */
bool sn_view_reshape(const sn_view *view, const sn_tensor *shape, sn_view *out);

#endif
