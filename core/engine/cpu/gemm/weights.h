/* Weights packed into the panels that the kernels read. */
#ifndef SN_CPU_GEMM_WEIGHTS_H
#define SN_CPU_GEMM_WEIGHTS_H

#include "core/engine/cpu/schedule/lowering.h"

/* How weights lie in their source, and how to pack them. All fields are 64 bits wide, so that the
 * struct has no padding and can be a key. */
typedef struct {
    int64_t groups, cols, taps, depth; /* `cols` and `depth` are those of one group */
    /* Weight (group, col, k, tap) is at group * group_stride + col * col_stride +
     * (k * taps + tap) * depth_stride. For bytes, one of the last two is 1. */
    int64_t group_stride, col_stride, depth_stride;
    /* If not 0, the groups come in sets that are `set_stride` apart, and share their scales. */
    int64_t groups_per_set, set_stride;
    /* If above 1, a group is that many of the source's, side by side with zeros between them. */
    int64_t merged;
    /* If not 0, each run of so many of a column's weights is filled up to whole steps. */
    int64_t run;
    /* If not 0, the source's window has this side and a stride of 2. Its even and odd lines and
     * columns are packed as four times the depth, under a window of half the side. */
    int64_t phased_side;
    /* If not 0, the source's window has so many slices, which are packed as further depth. */
    int64_t slices;
    int64_t winograd; /* an sn_winograd_form, to store each panel as planes */
} sn_packing;

#define SN_PHASES 4

typedef struct sn_packer sn_packer;

typedef struct {
    const sn_gemm_config *config; /* NULL for the depthwise kernel's panels of one vector */
    sn_packing packing;
    sn_buffer *buffer;
    int64_t lanes, panel_cols;
    int64_t col_bytes; /* that one column takes */
    /* Of bytes: NULL, or the sn_gemm's `weight_offsets`, for each column of each group. */
    const int32_t *offsets;
    /* If not NULL, `buffer` is the source, and the layer's own tasks call sn_pack_columns. */
    const sn_packer *packer;
} sn_weights;

/* What is folded into the weights as they are packed. Each has an entry for each column of each
 * group. */
typedef struct {
    const float *scale;   /* of floats, or NULL */
    const int32_t *zeros; /* of bytes */
    bool is_read_once;    /* each panel, in each run; only for floats in one group */
} sn_weight_adjustment;

/* The kernel for inputs of that type. */
const sn_gemm_config *sn_gemm_config_for(const sn_cpu *cpu, sn_type type);

/* The value, dense, for packing. A constant is left unaligned. */
sn_view sn_lower_dense_weights(sn_lowering *lowering, const sn_value *value);
/* Whether bytes with these zero points would need `offsets`. */
bool sn_needs_weight_offsets(const sn_gemm_config *config, sn_type type, const int32_t *zeros,
                             int64_t count);

/* Packs constants now, once for the whole model. For other weights, and on a CPU that keeps none,
 * it adds a step that packs them or, if they are read once, leaves that to the reader: each panel
 * is then used while it is still in cache, and the whole is never in memory. */
sn_weights sn_lower_weights(sn_lowering *lowering, const sn_gemm_config *config,
                            const sn_view *source, const sn_packing *packing,
                            sn_weight_adjustment adjustment);

/* For weights with a `packer`: the scratch that so many columns need, and their panels in it. */
int64_t sn_packer_scratch_bytes(const sn_weights *weights, int64_t cols);
const char *sn_pack_columns(const sn_weights *weights, int64_t col, int64_t cols, char *scratch,
                            const sn_thread *thread);
/* A panel of a MatMul takes a cache line or two from each row of the source, which memory delivers
 * several times slower than one run. So each thread first reads a share in order, from as far into
 * the source as its first column is into the row. */
void sn_warm_source(const sn_weights *weights, int64_t col, int threads);
/* The source, if its pages should be given back once they are packed. */
const sn_buffer *sn_spent_source(const sn_buffer *source);

/* Where the panel that starts at `col` lies, in bytes from the start of the buffer. */
static inline int64_t sn_panel_offset(const sn_weights *weights, int64_t group, int64_t col)
{
    return (group * sn_round_up(weights->packing.cols, weights->lanes) + col) * weights->col_bytes;
}

static inline char *sn_weights_panel(const sn_weights *weights, int64_t group, int64_t col)
{
    return weights->buffer->bytes + sn_panel_offset(weights, group, col);
}

/* Of bytes: the sum of the packed weights of each column of each group. */
static inline float *sn_weight_sums(const sn_weights *weights)
{
    return (float *)sn_weights_panel(weights, weights->packing.groups, 0);
}

#endif
