/* The contract of a float32 GEMM for rows that are mostly zeros, as a ReLU leaves them. It
 * multiplies only their other operands, and reads the panels of the config that names it. */
#ifndef SN_KERNELS_SPARSE_H
#define SN_KERNELS_SPARSE_H

#include "core/engine/kernels/gemm.h"

/* The depth is cut into slabs, whose weights stay in the first-level cache while each row takes
 * those that it needs. */
#define SN_SLAB_DEPTH 64

/* Slab s of row r is entry s * capacity + r of both arrays. */
typedef struct {
    int64_t depth, capacity;
    float *operands; /* SN_SLAB_DEPTH in each entry */
    uint64_t *masks; /* a bit for each operand that is not zero */
} sn_sparse_rows;

/* Row r of a job is row places[r] of `c` and of the residual. The rest is as in sn_gemm. */
typedef struct {
    int64_t rows, cols; /* `cols` are whole panels */
    const int32_t *places;
    float *c;
    const float *residual;
    int64_t c_stride, residual_stride;
    float low, high;
} sn_placed_output;

/* c = clamp(a * w + bias + residual) */
typedef struct {
    sn_sparse_rows a;
    const float *w, *bias;
    float *sums; /* scratch, for the rows and columns of `out` */
    sn_placed_output out;
    bool prefetches_weights;
} sn_sparse_gemm;

struct sn_sparse_kernels {
    int most_cols; /* of a job */
    /* Bit r is set if row r gains from this kernel, which its own operands decide. There are up to
     * 64 rows, each at least a slab deep. */
    uint64_t (*find_rows)(const float *from, int64_t stride, int64_t rows, int64_t depth);
    /* Returns false if an operand is so large that the row is better left to the config. */
    bool (*store_row)(const float *from, const sn_sparse_rows *to, int64_t row);
    void (*run)(const sn_gemm_config *config, const sn_sparse_gemm *job);
    /* c = clamp(sums + residual), for [rows][cols] sums from the config's own kernel. */
    void (*place_sums)(const float *sums, const sn_placed_output *out);
};

#endif
