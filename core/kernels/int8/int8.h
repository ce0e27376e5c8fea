/* The microkernels for quantised tensors, under the rules of kernels.h. Sums are exact in 32 bits
 * and rounding is to even, so every table gives the same bytes. Strides count bytes. */
#ifndef SN_KERNELS_INT8_INT8_H
#define SN_KERNELS_INT8_INT8_H

#include "core/base/levels.h"
#include "core/kernels/kernels.h"

#define SN_INT8_MOST_ROWS 96
/* Winograd turns the 4 x 4 input pixels under 2 x 2 outputs, a tile, into a row in each plane. */
#define SN_INT8_PLANES 16
#define SN_INT8_MOST_TILES 36

typedef enum { SN_STORE_SUMS, SN_STORE_FLOATS, SN_STORE_LEVELS } sn_int8_store;

/* What a product does with sum = bias + the sum of (level - zero) * weight. Floats are
 * sum * scale + offset, and levels are those, rounded. */
typedef struct {
    const int32_t *bias, *weight_sums; /* for each column, like the next two */
    const float *scale, *offset;       /* for levels, no offset stands for zeros */
    sn_int8_store store;
    sn_rounding rounding;
    uint8_t *out;
    int64_t out_stride;
} sn_int8_output;

typedef struct {
    int64_t rows, cols; /* at most SN_INT8_MOST_ROWS rows */
    int64_t steps;      /* each takes 4 bytes of a row */
    const uint8_t *a;   /* from `prepare` */
    int64_t a_stride;
    sn_levels levels; /* of what was prepared; the scale is not used */
    /* Whole panels, each [steps][panel_cols][4 bytes of signed weights]. Weights beyond the depth
     * are zero. */
    const uint8_t *w;
    sn_int8_output output;
} sn_int8_gemm;

/* Tap t of output i is the pixel at pixels[t * count + i]. */
typedef struct {
    const uint8_t *const *pixels;
    int64_t count, taps, channels; /* at most SN_INT8_MOST_ROWS outputs */
    sn_levels levels;              /* the scale is not used */
    const int32_t *w;              /* [taps][channels], each from -255 to 255 */
    sn_int8_output output;
} sn_int8_window;

/* So many products of two levels stay below 2^24. */
#define SN_INT8_MOST_LINE_TAPS 258

/* Neighbouring outputs of one line, with at least `panel_cols` channels. Tap (y, x) of output i is
 * at pixels[y * row_step + i * stride + x], for a count rounded up to SN_DEPTHWISE_RUN. */
typedef struct {
    sn_int8_window window;
    int64_t row_step;
    int64_t kernel_width, stride; /* 3 or 5 with a stride of 1 or 2, or 7 with 1 */
} sn_int8_line;

/* A 3 x 3 convolution of stride 1. Four times each sum of products must fit in 32 bits. */
typedef struct {
    /* Its rows are at most SN_INT8_MOST_TILES tiles. `a` is [plane][tile], and each panel holds its
     * planes in turn. The output starts at the first pixel of the batch. */
    sn_int8_gemm gemm;
    int64_t first_tile, height, width; /* tiles are numbered through the batch of outputs */
    void *scratch;                     /* aligned; an int32 for each plane, tile and panel column */
} sn_int8_winograd;

typedef struct {
    const char *name; /* of the float table that it goes with */
    int tile_rows, panel_cols;
    int operand_bytes; /* of a weight or a prepared level: 1 or 2 */

    /* Puts rows of levels in the form that `gemm` multiplies. */
    void (*prepare)(const uint8_t *from, int64_t from_stride, int64_t rows, int64_t depth,
                    bool is_signed, uint8_t *to, int64_t to_stride);
    void (*gemm)(const sn_int8_gemm *job);
    /* Only for 2-byte operands. The window has 16 taps, and channels that fill whole panels. */
    void (*winograd_input)(const sn_int8_window *job, uint8_t *to, int64_t to_stride);
    void (*winograd)(const sn_int8_winograd *job);
    void (*depthwise)(const sn_int8_window *job);
    void (*depthwise_line)(const sn_int8_line *job);
    /* Uses no weights, and of the output only its place. */
    void (*max_pool)(const sn_int8_window *job);

    /* Rounds x / scale. NaN becomes the lowest level. */
    void (*quantise)(const float *x, int64_t count, float scale, sn_rounding rounding,
                     uint8_t *out);
    void (*dequantise)(const uint8_t *x, int64_t count, sn_levels levels, float *out);
    /* `out` may be `a` or `b`. */
    void (*add)(const sn_int8_sum *sum, const uint8_t *a, const uint8_t *b, int64_t count,
                uint8_t *out);
    /* Widens range[0] to range[1] so that it holds every x that is a number. */
    void (*widen_range)(const float *x, int64_t count, float *range);
} sn_int8_kernels;

#endif
