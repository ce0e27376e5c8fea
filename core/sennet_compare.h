/* Comparing tensors. Conventions are in sennet.h. */
#ifndef SENNET_COMPARE_H
#define SENNET_COMPARE_H

#include "sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tensors ---- */

/* A number passes when |got - want| <= atol + rtol * |want|. NaN matches only NaN, and an infinity
 * only itself. Strings and bools must be equal. */
typedef struct {
    double rtol, atol;
    bool any_numeric_type; /* let float16 be compared with float32, for one */
} sn_tolerance;

#define SN_ONNX_RTOL 1e-3
#define SN_ONNX_ATOL 1e-7

/* The figures of a sequence cover all of its items. */
typedef struct {
    bool matches;
    bool comparable; /* types and shapes agree; without that the figures mean nothing */
    int64_t count, differing;
    double max_absolute, mean_absolute; /* infinite if a NaN or an infinity has no match */
    double max_relative;                /* over the elements where `want` is not zero */
    double cosine;                      /* over the elements where both are finite */
    char description[512];              /* the worst element, its index and the share that differ */
} sn_tensor_difference;

SN_API sn_tensor_difference sn_tensor_compare(const sn_tensor *got, const sn_tensor *want,
                                              const sn_tolerance *tolerance);

/* The row-major position of the first NaN or infinity, or -1. */
SN_API int64_t sn_tensor_find_nonfinite(const sn_tensor *tensor);
/* For messages: a row-major position as an index, "[0,2,17]". */
SN_API sn_shape_text sn_tensor_index_text(const sn_tensor *tensor, int64_t position);

#ifdef __cplusplus
}
#endif
#endif
