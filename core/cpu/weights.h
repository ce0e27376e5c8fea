/* Weights packed into the panels that the kernels read. */
#ifndef SN_CPU_WEIGHTS_H
#define SN_CPU_WEIGHTS_H

#include "core/cpu/lowering.h"

/* How weights lie in their source, and how to pack them. All fields are 64 bits wide, so that the
 * struct has no padding and can be a key. */
typedef struct {
    int64_t groups, cols, taps, depth; /* `cols` and `depth` are those of one group */
    /* Weight (group, col, k, tap) is at group * group_stride + col * col_stride +
     * (k * taps + tap) * depth_stride. */
    int64_t group_stride, col_stride, depth_stride;
    /* If not 0, the groups come in sets that are `set_stride` apart, and share their scales. */
    int64_t groups_per_set, set_stride;
    /* If above 1, a group is that many of the source's, side by side with zeros between them. */
    int64_t merged;
    int64_t panel_cols, lanes;
    int64_t winograd; /* an sn_winograd_form, to store each panel as planes of [depth][width] */
} sn_packing;

typedef struct {
    sn_packing packing;
    sn_buffer *buffer;
} sn_weights;

/* Sets the panels' sizes to those of the matrix kernel. */
sn_packing sn_packing_for_gemm(const sn_cpu *cpu, sn_packing packing);

/* Packs constants now, once for the whole model. For other weights, and on a CPU that keeps none,
 * it adds a step that packs them. `scale` has an entry for each column of each group, or is NULL.
 */
sn_weights sn_lower_weights(sn_lowering *lowering, const sn_view *source, const sn_packing *packing,
                            const float *scale);

/* The floats that one column takes. */
static inline int64_t sn_packed_depth(const sn_packing *packing)
{
    const int64_t side = sn_winograd_weights((sn_winograd_form)packing->winograd);
    return (packing->winograd ? side * side : packing->taps) * packing->depth;
}

/* Where the panel that starts at `col` lies, in floats from the start of the buffer. */
static inline int64_t sn_panel_offset(const sn_packing *packing, int64_t group, int64_t col)
{
    return (group * sn_round_up(packing->cols, packing->lanes) + col) * sn_packed_depth(packing);
}

static inline const float *sn_weights_panel(const sn_weights *weights, int64_t group, int64_t col)
{
    return (const float *)weights->buffer->bytes + sn_panel_offset(&weights->packing, group, col);
}

#endif
