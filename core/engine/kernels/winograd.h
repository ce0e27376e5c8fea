/* The ways to do a small convolution by Winograd's method. Each turns a square tile of input pixels
 * into one plane for each pixel, multiplies the planes by transformed weights, and turns the
 * products into a square of outputs. */
#ifndef SN_KERNELS_WINOGRAD_H
#define SN_KERNELS_WINOGRAD_H

#include "sennet.h"

#include "core/engine/kernels/requantization.h"

typedef enum {
    SN_WINOGRAD_NONE,
    SN_WINOGRAD_2, /* F(2, 3): 16 multiplications for 36 */
    SN_WINOGRAD_4, /* F(4, 3): 36 for 144 */
    /* For stride 2: 81 for 144. Along a line, the outer taps meet only the even pixels, which is
     * F(4, 2) and gives five planes. The middle tap meets the four odd ones as they are. */
    SN_WINOGRAD_STRIDED,
    SN_WINOGRAD_WIDE,   /* F(4, 4), for 4 x 4 taps: 49 for 256 */
    SN_WINOGRAD_WIDEST, /* F(3, 5), for 5 x 5 taps: 49 for 225, from the same planes of input */
} sn_winograd_form;

static inline int sn_winograd_stride(sn_winograd_form form)
{
    return form == SN_WINOGRAD_STRIDED ? 2 : 1;
}

/* These four count along one side of the square. */
static inline int sn_winograd_taps(sn_winograd_form form)
{
    if (form == SN_WINOGRAD_WIDEST)
        return 5;
    return form == SN_WINOGRAD_WIDE ? 4 : 3;
}

static inline int sn_winograd_outputs(sn_winograd_form form)
{
    if (form == SN_WINOGRAD_WIDEST)
        return 3;
    return form == SN_WINOGRAD_2 ? 2 : 4;
}

static inline int sn_winograd_inputs(sn_winograd_form form)
{
    return (sn_winograd_outputs(form) - 1) * sn_winograd_stride(form) + sn_winograd_taps(form);
}

/* If these are fewer than the inputs, the last of them serves all the rest. */
static inline int sn_winograd_weights(sn_winograd_form form)
{
    return sn_winograd_outputs(form) + sn_winograd_taps(form) - 1;
}

/* Pixel (y, x) of the tile is at pixels[y * row_step + x]. */
typedef struct {
    sn_winograd_form form;
    sn_type type;
    const void *const *pixels;
    int64_t row_step, channels;
    void *to;             /* each plane gets `channels` operands, rounded up to a vector */
    int64_t plane_stride; /* in steps */
} sn_winograd_input;

/* The most tiles of F(4, 3) in an image whose filters are better left as they are. */
#define SN_SMALL_MAP_TILES 4

/* F(4, 3)'s planes times one vector of filters that are not transformed. Strides count floats. */
typedef struct {
    const float *input; /* tile t of plane p is at p * input_plane + t * pitch */
    int64_t input_plane, pitch, tiles, depth;
    const float *w;  /* [depth][9][lanes] */
    float *products; /* [tiles][lanes] for each plane */
    int64_t product_plane;
} sn_winograd_products;

/* One tile's products. Strides count sums. */
typedef struct {
    sn_winograd_form form;
    const void *from; /* `channels` rounded up to `lanes`, in each plane; so is `bias` */
    int64_t plane_stride, channels;
    int height, width;    /* of the part to write: 1 to the form's outputs */
    const void *bias;     /* then the residual and the clamp, as in sn_gemm */
    const void *residual; /* or NULL */
    void *out;
    int64_t residual_stride, residual_row_stride, out_stride, out_row_stride;
    float low, high;
    bool is_last; /* no layer follows, so every single output must keep to the accuracy bound */
    /* NULL, or for integer sums, what makes `out` and the residual uint8. */
    const sn_requantization *requantization;
} sn_winograd_output;

/* The integer kernels are exact. They take only F(2, 3), bytes that fill two vectors' lanes at a
 * time, and weights that are scaled by 4 to be whole. Four times each sum must fit in 32 bits. */
typedef struct {
    void (*input)(const sn_winograd_input *job);
    /* Returns how many channels it wrote. It stops before a vector of them in which rounding
     * errors, NaN or infinity from one output's window would show in another's. It may have
     * written to that vector, but not if there is a residual. */
    int64_t (*output)(const sn_winograd_output *job);
} sn_winograd_kernels;

#endif
