/* The ways to do a 3 x 3 convolution by Winograd's method. Each turns a square tile of input pixels
 * into one plane for each pixel, multiplies the planes by transformed weights, and turns the
 * products into a square of outputs. */
#ifndef SN_KERNELS_WINOGRAD_FORM_H
#define SN_KERNELS_WINOGRAD_FORM_H

typedef enum {
    SN_WINOGRAD_NONE,
    SN_WINOGRAD_2, /* F(2, 3): 16 multiplications for 36 */
    SN_WINOGRAD_4, /* F(4, 3): 36 for 144 */
    /* For stride 2: 81 for 144. Along a line, the outer taps meet only the even pixels, which is
     * F(4, 2) and gives five planes. The middle tap meets the four odd ones as they are. */
    SN_WINOGRAD_STRIDED,
} sn_winograd_form;

static inline int sn_winograd_stride(sn_winograd_form form)
{
    return form == SN_WINOGRAD_STRIDED ? 2 : 1;
}

/* These three count along one side of the square. */
static inline int sn_winograd_outputs(sn_winograd_form form)
{
    return form == SN_WINOGRAD_2 ? 2 : 4;
}

static inline int sn_winograd_inputs(sn_winograd_form form)
{
    return (sn_winograd_outputs(form) - 1) * sn_winograd_stride(form) + 3;
}

/* If these are fewer than the inputs, the last of them serves all the rest. */
static inline int sn_winograd_weights(sn_winograd_form form)
{
    return sn_winograd_outputs(form) + 2;
}

#endif
