/* The blocked, parallel GEMM behind MatMul and every direct convolution, at every precision. */
#ifndef SN_CPU_GEMM_DRIVER_H
#define SN_CPU_GEMM_DRIVER_H

#include "core/engine/cpu/gemm/fallback.h"
#include "core/engine/cpu/gemm/prologue.h"

/* One product of a batched MatMul. */
typedef struct {
    int64_t a_offset, weights_group;
} sn_batch_entry;

/* The image that a stem's padded copy is made of. */
typedef struct {
    sn_image_input image; /* with no buffer if it is not worth fetching */
    int64_t planes, plane_stride;
} sn_stem_source;

typedef struct {
    /* The left side is `a` if that has a buffer, and else the taps of `image`. A pointwise
     * convolution has both. */
    sn_matrix a;
    sn_image_input image;
    sn_stem_source stem;
    bool is_padded;        /* no tap of the image lies outside it */
    bool may_skip_padding; /* a tap that lies in the padding adds exactly nothing */
    int64_t rows;          /* of one batch entry; entries follow each other in the output */
    /* Group g reads from column g * depth of the left side, and writes from column g * cols. */
    int64_t groups;
    const sn_batch_entry *batch; /* or NULL */
    int64_t batch_count;
    sn_view source;       /* of the weights, if their groups are merged */
    sn_prologue prologue; /* of `a` */
    sn_layer layer;
    sn_epilogue epilogue;
    bool seeks_sparse_rows;
} sn_gemm_problem;

/* For the convolution being lowered, whose problem is otherwise complete. */
bool sn_may_have_sparse_rows(const sn_node *node, const sn_gemm_problem *problem);

/* `kernel` names the step, after the arithmetic if that is not float32. */
void sn_lower_gemm(sn_lowering *lowering, const char *kernel, const sn_gemm_problem *problem);

/* "int8 winograd" for "winograd", say. */
const char *sn_name_kernel(sn_lowering *lowering, sn_type operand_type, const char *kernel);

#endif
