/* The microkernels and their contracts. Kernels never allocate, fail or start threads, and touch
 * nothing but what is listed here. Strides count elements. An element's result never depends on
 * where in a call it falls, so work can be split in any way. */
#ifndef SN_KERNELS_KERNELS_H
#define SN_KERNELS_KERNELS_H

#include "core/engine/kernels/formula.h"
#include "core/engine/kernels/gemm.h"

/* Fills one panel: to[(t * depth + k) * width + n] = scale[n] * from(n, k * taps + t). */
typedef struct {
    int64_t cols, width, taps, depth;
    const void *from; /* floats at any alignment; (n, j) is at n * col_stride + j * depth_stride */
    int64_t col_stride, depth_stride;
    const float *scale; /* NULL for ones */
    float *to;
} sn_pack;

/* Window kernels read a padded image through an indirection buffer, with a pointer for each pixel.
 * Tap (y, x) of output i is at pixels[y * row_step + i * stride + x * dilation]. They compute in
 * float32, which holds the sums of SN_MOST_BYTE_TAPS bytes and their weights exactly. */
typedef struct {
    const void *const *pixels;
    sn_type type; /* float32, bfloat16 or uint8; for `max_pool` also int8 */
    int64_t row_step, kernel_height, kernel_width, stride, dilation;
    int64_t count, channels;
    void *out;
    sn_type out_type; /* float32 or bfloat16; for `max_pool`, `type` */
    int64_t out_stride;
} sn_window_row;

#define SN_MOST_BYTE_TAPS 128

/* Depthwise kernels take this many outputs at once, so `pixels` must be valid for `count` rounded
 * up to it. */
#define SN_DEPTHWISE_RUN 7

typedef struct {
    sn_window_row row;
    const float *w;    /* [channels / lanes][taps][lanes], rounded up with zeros */
    const float *bias; /* `channels` rounded up to `lanes` */
    float low, high;
    /* NULL, or for a row of uint8, what makes its output uint8 too. There is no residual. */
    const sn_requantization *requantization;
    /* Where the next job's output and its new rows of input start, to fetch them meanwhile: the
     * kernel jumps about too much for the processor to guess. 0 for none. */
    uintptr_t next_output, next_input;
    int64_t next_output_stride, next_input_stride; /* from line to line, in bytes */
    int64_t line_stride; /* for `depthwise_pair`: from the first line's output to the second's */
} sn_depthwise;

static inline bool sn_fits_depthwise_pair(int64_t width, int64_t stride, int64_t dilation)
{
    return (width == 3 || width == 5 || width == 7) && stride == 1 && dilation == 1;
}

/* The depthwise kernel for bytes, where integer instructions are faster than floats. The row is of
 * uint8, with a width of 3, 5 or 7, a stride of 1 or 2, and no dilation. */
typedef struct {
    sn_window_row row;
    /* [channels / lanes][kernel_height][steps][lanes] steps of four signed bytes, rounded up with
     * zeros. */
    const void *w;
    const int32_t *bias; /* `channels` rounded up to `lanes` */
    /* With this the output is uint8, and else int32. There is no residual. */
    const sn_requantization *requantization;
} sn_byte_depthwise;

static inline bool sn_fits_byte_depthwise(int64_t width, int64_t stride, int64_t dilation)
{
    return (width == 3 || width == 5 || width == 7) && stride <= 2 && dilation == 1;
}

/* Bilinear samples of a channels-last image. A position runs from -1 to 1 across the image, and NaN
 * is far before it. */
typedef struct {
    const float *image;
    const float *zeros; /* a pixel of them, for all that is outside; NULL to repeat the border */
    int64_t height, width, channels, line_stride, pixel_stride;
    bool align_corners; /* -1 and 1 are the centres of the outer pixels, not their edges */
    const float *xs, *ys;
    int64_t count;
    float *out;
    int64_t out_stride;
} sn_grid_sample;

/* The kernel finds offsets in int32, and pixels in float32, which is exact for a side of 12 bits.
 */
static inline bool sn_fits_grid_sample(int64_t height, int64_t line_stride, int64_t width,
                                       int64_t pixel_stride)
{
    enum { LONGEST_SIDE = 4096 };
    return height <= LONGEST_SIDE && width <= LONGEST_SIDE && line_stride >= 0 &&
           pixel_stride >= 0 &&
           (height - 1) * line_stride + (width - 1) * pixel_stride <= INT32_MAX;
}

/* These two work on each row by itself, and `out` may be `x`. */
typedef struct {
    const float *x;
    float *out;
    int64_t rows, count, x_stride, out_stride;
    float factor; /* of `x` */
} sn_softmax;

typedef struct {
    const float *x;
    float *out;
    int64_t rows, count, x_stride, out_stride;
    const float *scale, *bias; /* either may be NULL */
    float epsilon;
} sn_layer_norm;

/* A matrix, or with `step` 0, one value for each row. */
typedef struct {
    const void *data;
    int64_t row_stride, step;
    sn_type type;
} sn_operand;

/* The operands of the fused kernel. All but the first may be absent, with no `data`. X and OTHER
 * are float32, bfloat16, int32, uint8 or int8. The rest are float32, and the same for every row. */
enum {
    SN_FUSED_X,
    SN_FUSED_X_ZERO,
    SN_FUSED_X_SCALE,
    SN_FUSED_X_OFFSET,
    SN_FUSED_OTHER,
    SN_FUSED_OTHER_ZERO,
    SN_FUSED_OTHER_SCALE,
    SN_FUSED_OTHER_FACTOR,
    SN_FUSED_FACTOR,
    SN_FUSED_OUT_SCALE,
    SN_FUSED_OUT_ZERO,
    SN_FUSED_OPERANDS,
};

/* What an element-wise kernel works on. `out` may be the same matrix as an operand. */
typedef struct {
    int64_t rows, cols;
    sn_operand operands[SN_FUSED_OPERANDS];
    void *out;
    sn_type out_type;
    int64_t out_stride;
} sn_elementwise;

/* The fused kernel does, in registers, what usually stands between two layers of low precision:
 *
 *     x = (X - X_ZERO) * X_SCALE + X_OFFSET
 *     x = round(clamp(x, grid_low, grid_high)) * grid_scale       if grid_scale is not 0
 *     x = x + or * (OTHER - OTHER_ZERO) * OTHER_SCALE * OTHER_FACTOR
 *     x = activation(x)
 *     x = x * FACTOR                                              if `out` is of bytes
 *     x = clamp(round(x / OUT_SCALE) + OUT_ZERO, low, high)       if `out` is of bytes
 *
 * Rounding is to even, and NaN becomes the low end. On the way to bfloat16, an activation may be
 * off by SN_ROUGH_ERROR * (|x| + 0.01), which is a tenth of the rounding that follows. */
#define SN_ROUGH_ERROR 4e-4

typedef struct {
    float grid_low, grid_high, grid_scale;
    bool multiplies, activates;
    sn_term activation; /* one for which sn_is_fused_activation holds */
    bool divides;       /* by OUT_SCALE itself, and not through its reciprocal */
    float low, high;
} sn_fused_stages;

static inline bool sn_is_fused_activation(sn_term_code code)
{
    return code == SN_TERM_CLAMP || code == SN_TERM_LEAKY_RELU || code == SN_TERM_SWISH ||
           code == SN_TERM_HARD_SWISH || code == SN_TERM_GELU;
}

/* The arithmetic of a GEMM. Only some processors have FIP: float32 by the fast inner product.
 * U8_ROW stands in for a U8 that widens its weights, in layers of one row. */
typedef enum {
    SN_GEMM_F32,
    SN_GEMM_FIP,
    SN_GEMM_DOT, /* float32, for very few columns */
    SN_GEMM_BF16,
    SN_GEMM_U8,
    SN_GEMM_U8_ROW,
    SN_GEMM_KINDS
} sn_gemm_kind;

typedef struct {
    int lanes;
    const sn_gemm_config *gemm[SN_GEMM_KINDS];

    void (*pack)(const sn_pack *job);
    /* Transforms a packed panel's [taps][count] weights into the form's planes, each [count]. */
    void (*winograd_weights)(sn_winograd_form form, const float *from, int64_t count, float *to);
    void (*winograd_products)(const sn_winograd_products *job); /* or NULL */
    /* Copies a run of a row as a GEMM's operands: as it is, uint8 to int16, or between
     * float32 and bfloat16. Row i is read from from[i] + offset, in bytes, and written at to + i *
     * to_stride. */
    void (*gather)(const void *const *from, int64_t offset, sn_type type, int64_t rows,
                   int64_t count, void *to, sn_type to_type, int64_t to_stride);

    void (*depthwise)(const sn_depthwise *job);
    /* Or NULL. It also does the line below, whose window is one row further down. The window
     * is square, and the pixels are not bytes. */
    void (*depthwise_pair)(const sn_depthwise *job);
    void (*byte_depthwise)(const sn_byte_depthwise *job); /* or NULL */
    void (*max_pool)(const sn_window_row *job);
    /* Output i is the sum of its taps times scales[i] * scale. */
    void (*sum_pool)(const sn_window_row *job, const float *scales, float scale);

    /* Of up to three float32 operands, to float32. */
    void (*term)(const sn_term *term, const sn_elementwise *job);
    void (*fused)(const sn_fused_stages *stages, const sn_elementwise *job);
    /* out = table[first operand], of bytes whose `step` is 1. The table has 256 entries. */
    void (*lookup)(const uint8_t *table, const sn_elementwise *job);

    void (*softmax)(const sn_softmax *job);
    void (*layer_norm)(const sn_layer_norm *job);
    /* Softmax down each column. */
    void (*softmax_columns)(const float *x, int64_t rows, int64_t cols, int64_t x_stride,
                            float *out, int64_t out_stride);
    float (*sum)(const float *x, int64_t count);
    float (*sum_squares)(const float *x, int64_t count);
    float (*max)(const float *x, int64_t count);
    /* Widens range[0] to range[1] so that it holds every x that is a number. */
    void (*widen_range)(const float *x, int64_t count, float *range);
    /* One result for each column. Sums are of float32, bfloat16 or uint8. */
    void (*sum_columns)(sn_operand x, int64_t rows, int64_t cols, float factor, float *out);
    void (*sum_column_squares)(const float *x, int64_t rows, int64_t cols, int64_t stride,
                               float *out);
    void (*max_columns)(const float *x, int64_t rows, int64_t cols, int64_t stride, float *out);
    /* Of a few hundred rows of float32 or uint8: each column's mean, which is exact for a flat one,
     * and the sum of its squared distances from that. */
    void (*column_moments)(sn_operand x, int64_t rows, int64_t cols, float *means, float *squares);
    /* out = the sum over i of weights[i] * sources[i] */
    void (*blend)(const float *const *sources, const float *weights, int64_t source_count,
                  int64_t count, float *out);
    void (*grid_sample)(const sn_grid_sample *job);
    /* to[c * to_stride + r] = from[r * from_stride + c], for any elements of 1, 2 or 4 bytes */
    void (*transpose)(const void *from, int64_t rows, int64_t cols, int64_t from_stride, void *to,
                      int64_t to_stride, int64_t element_size);
    /* Does nothing but multiply-adds. Returns the operations done. */
    double (*fma_peak)(int64_t rounds);
} sn_kernels;

#endif
