/* The microkernels and their contracts. Each instruction set builds the same sources, over its own
 * simd/<isa>.h, into one table. Kernels never allocate, fail or start threads, and touch nothing
 * but what is listed here. Strides count floats. An element's result never depends on where in a
 * call it falls, so work can be split in any way. */
#ifndef SN_KERNELS_KERNELS_H
#define SN_KERNELS_KERNELS_H

#include "core/kernels/formula.h"
#include "core/kernels/winograd_form.h"

/* Bytes for a kernel to fetch into the cache while it works. Never read, so they need not exist. */
typedef struct {
    uintptr_t start;
    int64_t size;
    int64_t step; /* if not 0, `next_input` takes only the first 128 bytes of each step */
} sn_prefetch;

/* c = clamp(bias + sum over taps of a * w + residual) */
typedef struct {
    int64_t rows, cols, taps, depth; /* each at least 1 */
    /* Row r of tap t is `depth` floats at table[t * a_stride + r] + a_offset. Without a table there
     * is one tap, and it is at a + r * a_stride. */
    const float *const *table;
    const float *a;
    const float *zeros; /* if not NULL, a tap may be left out where the table has only this */
    int64_t a_stride, a_offset;
    /* Panels of `panel_cols` columns, each [taps][depth][panel_cols]. The last is only as wide as
     * its columns rounded up to `lanes`, and zero beyond them. */
    const float *w;
    const float *bias;     /* NULL, or `cols` rounded up to `lanes` */
    const float *residual; /* NULL, or [rows][cols]; may be `c` */
    float *c;
    int64_t residual_stride, c_stride;
    float low, high; /* infinite for no clamp; NaN passes through */
    sn_prefetch next_weights, next_input;
    bool fetches_output; /* fetch the rows of `c` and `residual` a tile ahead */
    float *scratch;      /* only for OpenBLAS: rows * taps * depth floats, if there is a table */
} sn_gemm;

/* Fills one panel: to[(t * depth + k) * width + n] = scale[n] * from(n, k * taps + t). */
typedef struct {
    int64_t cols, width, taps, depth;
    const void *from; /* floats at any alignment; (n, j) is at n * col_stride + j * depth_stride */
    int64_t col_stride, depth_stride;
    const float *scale; /* NULL for ones */
    float *to;
} sn_pack;

/* Window kernels read a padded image through a table with a pointer for each pixel; padding points
 * at a pixel of zeros or of -infinity. Tap (y, x) of output i is at
 * pixels[y * row_step + i * stride + x * dilation]. */
typedef struct {
    const float *const *pixels;
    int64_t row_step, kernel_height, kernel_width, stride, dilation;
    int64_t count, channels;
    float *out;
    int64_t out_stride;
} sn_window_row;

/* Depthwise kernels take this many outputs at once, so the table must be valid for `count` rounded
 * up to it. */
#define SN_DEPTHWISE_RUN 7

typedef struct {
    sn_window_row row;
    const float *w;    /* [channels / lanes][taps][lanes], rounded up with zeros */
    const float *bias; /* `channels` rounded up to `lanes` */
    float low, high;
    /* Where the next row's output and its new rows of input start, to fetch them meanwhile: the
     * kernel jumps about too much for the processor to guess. 0 for none. */
    uintptr_t next_output, next_rows[2];
} sn_depthwise;

/* One tile's products, in planes that are `plane_stride` apart. */
typedef struct {
    sn_winograd_form form;
    const float *from; /* `channels` rounded up to `lanes`, in each plane; so is `bias` */
    int64_t plane_stride, channels;
    int height, width;     /* of the part to write: 1 to the form's outputs */
    const float *bias;     /* then the residual and the clamp, as in sn_gemm */
    const float *residual; /* or NULL */
    float *out;
    int64_t residual_stride, residual_row_stride, out_stride, out_row_stride;
    float low, high;
} sn_winograd_output;

/* A matrix, or with `step` 0, one value for each row. */
typedef struct {
    const float *data;
    int64_t row_stride, step;
} sn_operand;

/* `out` may be the same matrix as an operand. */
typedef struct {
    const sn_term *term;
    int64_t rows, cols;
    sn_operand operands[3];
    float *out;
    int64_t out_stride;
} sn_term_block;

typedef struct {
    const char *name;
    int lanes, tile_rows, panel_cols;
    bool has_winograd;

    void (*gemm)(const sn_gemm *job);
    void (*pack)(const sn_pack *job);
    void (*depthwise)(const sn_depthwise *job);
    void (*max_pool)(const sn_window_row *job);
    /* Output i is the sum of its taps times scales[i] * scale. */
    void (*sum_pool)(const sn_window_row *job, const float *scales, float scale);

    /* Transforms a packed panel's [9][count] weights into the form's planes, each [count]. */
    void (*winograd_weights)(sn_winograd_form form, const float *from, int64_t count, float *to);
    /* Writes `channels` rounded up to `lanes` to each plane. */
    void (*winograd_input)(sn_winograd_form form, const float *const *pixels, int64_t row_step,
                           int64_t channels, float *to, int64_t plane_stride);
    /* Returns how many channels it wrote. It stops before a vector of them in which rounding
     * errors, NaN or infinity from one output's window would show in another's. */
    int64_t (*winograd_output)(const sn_winograd_output *job);

    void (*term)(const sn_term_block *job);
    /* In these two, `out` may be `x`. `scale` and `bias` may be NULL. */
    void (*softmax)(const float *x, int64_t count, float factor, float *out); /* of factor * x */
    void (*layer_norm)(const float *x, int64_t count, const float *scale, const float *bias,
                       float epsilon, float *out);
    /* Softmax down each column. */
    void (*softmax_columns)(const float *x, int64_t rows, int64_t cols, int64_t x_stride,
                            float *out, int64_t out_stride);
    float (*sum)(const float *x, int64_t count);
    float (*max)(const float *x, int64_t count);
    /* One result for each column. */
    void (*sum_columns)(const float *x, int64_t rows, int64_t cols, int64_t stride, float factor,
                        float *out);
    void (*max_columns)(const float *x, int64_t rows, int64_t cols, int64_t stride, float *out);
    /* out = the sum over i of weights[i] * sources[i] */
    void (*blend)(const float *const *sources, const float *weights, int64_t source_count,
                  int64_t count, float *out);
    /* to[c * to_stride + r] = from[r * from_stride + c], for any 4-byte elements */
    void (*transpose)(const void *from, int64_t rows, int64_t cols, int64_t from_stride, void *to,
                      int64_t to_stride);
    /* Does nothing but multiply-adds, to measure the peak. Returns the operations done. */
    double (*saturate)(int64_t rounds);
} sn_kernels;

#endif
