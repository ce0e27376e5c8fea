/* The contract of every GEMM kernel. A kernel multiplies in steps: a step is the operands that fit
 * in 4 bytes, which is one float32, two bfloat16 or int16, or four bytes. Sums are float32, or
 * exact int32 for integer operands. */
#ifndef SN_KERNELS_GEMM_H
#define SN_KERNELS_GEMM_H

#include "core/engine/kernels/winograd.h"

#define SN_STEP_BYTES 4
#define SN_LARGEST_DEPTH_MULTIPLE 8
#define SN_ROW_PANELS 4 /* a job of one row is fastest with a multiple of so many */

/* Bytes for a kernel to fetch into the cache while it works. Never read, so they need not exist. */
typedef struct {
    uintptr_t start;
    int64_t size;
    int64_t step; /* if not 0, `next_input` takes only the first 128 bytes of each step */
} sn_prefetch;

/* c = clamp(bias + sum over taps of a * w + residual) */
typedef struct {
    int64_t rows, cols, taps, steps; /* each at least 1; `steps` are those of one tap */
    /* Row r of tap t is at indirection[r * a_stride + t * tap_stride] + a_offset or, without an
     * indirection buffer, at a + r * a_stride + t * tap_stride. Offsets from a pointer count bytes.
     */
    const void *const *indirection;
    const void *a;
    int64_t a_offset, a_stride, tap_stride;
    const void *zeros; /* if not NULL, a tap may be left out where its rows all point here */
    /* Panels of `panel_cols` columns, each [taps][steps][panel_cols] steps. The last is only as
     * wide as its columns rounded up to `lanes`, and zero beyond them. `pack_steps` may reorder
     * one. */
    const void *w;
    const void *bias; /* NULL, or sums for `cols` rounded up to `lanes` */
    void *c;
    int64_t c_stride; /* in elements */

    /* NULL, or [rows][cols]; may be `c`. Integer sums take one only if they are requantized. */
    const void *residual;
    int64_t residual_stride;
    float low, high;    /* of float sums: infinite for no clamp; NaN passes through */
    bool is_magnified;  /* a Winograd transform follows, which magnifies the sums' errors */
    bool sums_in_order; /* so that products of zero can be left out without changing the bits */

    /* Only for bfloat16 operands: whether these hold bfloat16 too, instead of float32. */
    bool is_c_narrow, is_residual_narrow;

    /* Only for byte operands: NULL, or what to add to each weight of a column, laid out as `bias`.
     */
    const int32_t *weight_offsets;
    /* Only if the config `requantizes`, and without `weight_offsets`. If not NULL, `c` and the
     * residual hold uint8. */
    const sn_requantization *requantization;

    sn_prefetch next_weights, next_input;
    bool prefetches_output; /* the rows of `c` and `residual`, a tile ahead */
} sn_gemm;

typedef struct sn_gemm_config sn_gemm_config;
typedef struct sn_sparse_kernels sn_sparse_kernels;
typedef void sn_gemm_fn(const sn_gemm_config *config, const sn_gemm *job);

/* Turns [depth][width] floats, which its weights can hold, into a panel's steps. The last is filled
 * up with zeros. */
typedef void sn_pack_steps_fn(const float *from, int64_t depth, int64_t width, void *to);

/* Turns rows of `depth` floats into what a kernel with `extra_steps` reads. A row may be written
 * where it is read from. */
typedef void sn_prepare_rows_fn(const float *from, int64_t from_stride, int64_t rows, int64_t depth,
                                float *to, int64_t to_stride);

/* All that the driver knows of one kernel. */
struct sn_gemm_config {
    const char *name;
    sn_type operand_type; /* of `a`; weights are as wide, and signed */
    int operand_zero;     /* the kernel subtracts this from each operand of `a` */
    int depth_multiple;   /* operands in a tap come in multiples of this */
    int lanes, tile_rows, panel_cols;
    bool needs_matrix;   /* it takes one tap and no indirection buffer */
    bool is_for_one_row; /* it takes any number, but is slow with more */
    bool requantizes;
    /* Steps that follow the operands in each row and each column, and count among the job's. A
     * column's first is the factor that its weights have been divided by. */
    int extra_steps;
    sn_prepare_rows_fn *prepare_rows; /* if there are extra steps */
    /* Then also, in plain multiply-adds: what one product costs, and preparing a vector. */
    float product_cost, preparing_cost;
    sn_gemm_fn *run;
    sn_pack_steps_fn *pack_steps;        /* NULL if a panel of floats will do as it is */
    const sn_winograd_kernels *winograd; /* or NULL */
    const sn_sparse_kernels *sparse;     /* or NULL */
};

#endif
