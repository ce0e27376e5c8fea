/* What all operators share. A function that takes the call reports failures through it, and `what`
 * names the input or attribute in the message. */
#ifndef SN_OPS_SUPPORT_H
#define SN_OPS_SUPPORT_H

#include <inttypes.h>

#include "core/base/numbers.h"
#include "core/engine/graph/graph.h"
#include "core/engine/tensor/convert.h"
#include "core/engine/tensor/strided.h"

/* The `variant` of the operator being called. */
static inline const void *sn_variant(const sn_call *call)
{
    return call->node->op->variant;
}

/* ---- Types and shapes. Every check passes for an omitted (NULL) tensor. ---- */

enum {
    SN_FLOATS_ONLY = 1 << 0,
    SN_INTEGERS_ONLY = 1 << 1,
    SN_BOOLS_ONLY = 1 << 2,
    SN_STRINGS_ONLY = 1 << 3,
    SN_NUMBERS = SN_FLOATS_ONLY | SN_INTEGERS_ONLY,
    SN_NUMBERS_OR_BOOLS = SN_NUMBERS | SN_BOOLS_ONLY,
};

/* `classes` is a union of the above. */
sn_status sn_check_type(const sn_call *call, const char *what, const sn_tensor *tensor,
                        unsigned classes);
sn_status sn_check_same_type(const sn_call *call, const sn_tensor *a, const sn_tensor *b);
sn_status sn_check_rank(const sn_call *call, const char *what, const sn_tensor *tensor, int low,
                        int high);
/* One number or bool, in any rank: exporters write scalars as [1] too. */
sn_status sn_check_scalar(const sn_call *call, const char *what, const sn_tensor *tensor);
/* Whether two shapes agree in rank, and in every dimension but that of `axis`. */
bool sn_same_shape_but(const sn_tensor *a, const sn_tensor *b, int axis);
/* Turns an attribute such as `dtype` into an element type. */
sn_status sn_resolve_type(const sn_call *call, const char *what, int64_t code, sn_type *type);
/* Grows `shape` to its broadcast with `other`. */
sn_status sn_broadcast_with(const sn_call *call, sn_tensor *shape, const sn_tensor *other);

/* ---- Axes and lists ---- */

/* For an axis that has been checked. */
static inline int sn_axis(int64_t axis, int rank)
{
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Checks that -rank <= axis < rank. `resolved` gets it counted from the front, and may be NULL. */
sn_status sn_resolve_axis(const sn_call *call, const sn_tensor *tensor, int64_t axis,
                          int *resolved);

/* The default of an `axis` attribute whose absence has a meaning of its own. */
#define SN_NO_AXIS INT64_MIN
/* Like sn_resolve_axis, but for SN_NO_AXIS it gives `tensor` rank 1 and the axis is 0. */
sn_status sn_resolve_axis_or_flatten(const sn_call *call, sn_tensor *tensor, int64_t axis,
                                     int *resolved);

/* A short list of integers: a shape, axes, or the pads of every axis. */
typedef struct {
    bool is_given;
    int count;
    int64_t values[2 * SN_MAX_RANK];
} sn_int_list;

/* Reads `input`, whose data must be known, or else the attribute that older opsets had in its
 * place. Either may be NULL. A scalar counts as a list of one. */
sn_status sn_read_int_list(const sn_call *call, const char *what, const sn_tensor *input,
                           const sn_ints *attribute, sn_int_list *list);
/* Checks that the axes are distinct and within `rank`, and counts them from the front. `mask`
 * gets a bit for each, and may be NULL. */
sn_status sn_resolve_axes(const sn_call *call, int rank, sn_int_list *axes, unsigned *mask);
sn_int_list sn_first_axes(int count); /* 0, 1, ..., count - 1 */
/* For messages: "[1,-1,4]". */
sn_shape_text sn_int_list_text(const sn_int_list *list);

/* A tensor seen as [outer, length, inner] around one axis. */
typedef struct {
    int64_t outer, length, inner;
} sn_lanes;

static inline sn_lanes sn_lanes_along(const sn_tensor *tensor, int axis)
{
    return (sn_lanes){ sn_count_between(tensor, 0, axis), tensor->dims[axis],
                       sn_count_between(tensor, axis + 1, tensor->rank) };
}

/* ---- Elements ---- */

/* The first element, or `fallback` if the tensor is omitted or empty. */
int64_t sn_int_or(const sn_tensor *tensor, int64_t fallback);
double sn_double_or(const sn_tensor *tensor, double fallback);

/* Zeros, or empty strings. */
void sn_fill_zero(sn_tensor *tensor);
void sn_fill(sn_tensor *tensor, const void *element);
/* Between tensors of one type. */
void sn_copy_elements(sn_tensor *to, int64_t to_first, const sn_tensor *from, int64_t from_first,
                      int64_t count);

/* All elements in a wide type: the tensor's own data if it has that type, else a copy in scratch.
 * On failure they set the error and return NULL, and the status is SN_NO_MEMORY. */
const double *sn_widen_doubles(sn_call *call, const sn_tensor *tensor);
const float *sn_widen_floats(sn_call *call, const sn_tensor *tensor);
const int64_t *sn_widen_ints(sn_call *call, const sn_tensor *tensor);

#endif
