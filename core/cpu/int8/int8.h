/* Lowering the nodes that read or write quantised tensors. */
#ifndef SN_CPU_INT8_INT8_H
#define SN_CPU_INT8_INT8_H

#include "core/cpu/lowering.h"
#include "core/kernels/int8/int8.h"
#include "core/passes/quantised.h"

sn_lower_fn sn_lower_quantise, sn_lower_dequantise, sn_lower_dynamic_quantise,
    sn_lower_integer_add;              /* convert.c */
sn_lower_fn sn_lower_integer_product;  /* product.c */
sn_lower_fn sn_lower_integer_max_pool; /* pool.c */

/* ---- Choosing kernels (isa.c) ---- */

/* The tables that can run here, from the portable one up. NULL past the last. */
const sn_int8_kernels *sn_int8_kernels_at(int index);
/* The best table that is no better than the CPU's float table, and whose weights have at least
 * `operand_bytes`. */
const sn_int8_kernels *sn_choose_int8_kernels(const sn_cpu *cpu, int operand_bytes);

/* ---- Weights (weights.c) ---- */

typedef enum { SN_INT8_DIRECT, SN_INT8_DEPTHWISE, SN_INT8_WINOGRAD } sn_int8_method;

typedef struct {
    sn_int8_method method;
    const sn_int8_kernels *kernels;
    const int32_t *sums; /* for each column */
    const uint8_t *data; /* each group's panels, or a depthwise kernel's int32s */
    int64_t steps, panels_per_group, panel_bytes;
} sn_int8_weights;

/* Chooses how to run the node, an integer product, and packs its weights less their zero points. */
sn_int8_weights sn_lower_int8_weights(sn_lowering *lowering);

/* ---- Reading under a window (image.c) ---- */

/* Channels-last levels. A window of fewer axes gets leading ones of size 1. */
typedef struct {
    sn_view view;
    int64_t taps, strides[3];
    sn_window_axis axes[3];
} sn_int8_image;

/* Of the node's first input. */
sn_int8_image sn_lower_int8_image(sn_lowering *lowering, const sn_window *window);

/* Output pixels, numbered through the whole batch. */
typedef struct {
    int64_t first, count;
} sn_pixel_run;

/* Fills the `pixels` of an sn_int8_window. */
void sn_point_at_taps(const sn_int8_image *image, sn_pixel_run run, const uint8_t *padding,
                      const uint8_t **pixels);
/* Fills the `pixels` of an sn_int8_line that starts at output pixel `first`. */
void sn_point_at_lines(const sn_int8_image *image, int64_t first, int64_t row_step,
                       const uint8_t *padding, const uint8_t **pixels);
/* Copies `depth` channels of every tap, from `channel` on, to to[pixel][tap][depth]. */
void sn_gather_taps(const sn_int8_image *image, sn_pixel_run run, int64_t channel, int64_t depth,
                    uint8_t padding, uint8_t *to);

/* A view's rows: its elements along the last axis of `order`. Returns false if they are not evenly
 * spaced. The stride counts bytes. */
bool sn_row_stride(const sn_view *view, sn_axis_order order, int64_t *stride);

#endif
