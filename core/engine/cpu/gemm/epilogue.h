/* What a layer does with its sums on the way out. The output is a matrix with a row for each pixel
 * and a column for each channel. A float kernel adds a residual and clamps in its registers; the
 * rest is a program, which runs on each block of sums while that is still in cache. */
#ifndef SN_CPU_GEMM_EPILOGUE_H
#define SN_CPU_GEMM_EPILOGUE_H

#include "core/engine/cpu/elementwise/matrix.h"
#include "core/engine/cpu/elementwise/program.h"
#include "core/engine/cpu/gemm/layer.h"

/* An input, the layer's three buffers, the source of its weights, and the formula's inputs. */
#define SN_MOST_LAYER_READS (5 + SN_FORMULA_INPUTS)

typedef struct {
    sn_matrix residual;
    int residual_input; /* which of `inputs` that is, or 0 */
    float low, high;
    sn_requantization requantization; /* if `sum_type` is uint8 */
    sn_program program;
    const sn_matrix *inputs; /* of the formula, but for the first: the sums */
    int input_count;
    sn_type sum_type; /* as the kernel stores them */
    sn_matrix out;
    sn_view result;
} sn_epilogue;

/* For a kernel's job that starts at column `col`: its requantization, kept in `room`, or NULL. */
static inline const sn_requantization *sn_requantization_at(const sn_epilogue *epilogue,
                                                            int64_t col, sn_requantization *room)
{
    if (epilogue->sum_type != SN_UINT8)
        return NULL;
    *room = epilogue->requantization;
    room->scale += col;
    room->offset = room->offset ? room->offset + col : NULL;
    room->residual_factor = room->residual_factor ? room->residual_factor + col : NULL;
    room->factor = room->factor ? room->factor + col : NULL;
    return room;
}

/* What a layer's kernel can do besides clamping. */
enum {
    SN_ADDS_RESIDUAL = 1,
    SN_HANDLES_BF16 = 2, /* as its residual and as its output */
    SN_REQUANTIZES = 4,
};

/* Those of a GEMM kernel. */
unsigned sn_gemm_abilities(const sn_weights *weights);

/* For the fused node being lowered, whose output it places, in `order`. */
sn_epilogue sn_lower_epilogue(sn_lowering *lowering, sn_type sum_type, sn_axis_order order,
                              unsigned abilities);

/* Takes the program's first instruction as the kernel's requantization, if it fits one. `scalars`
 * has sn_scalar_data of each input. */
void sn_move_requantization(sn_epilogue *epilogue, const void *const *scalars, int64_t cols,
                            bool takes_residual);

/* Fills `reads` for a step that reads `input`, in lines of `width` rows. Returns their number. */
int sn_list_layer_reads(sn_access *reads, sn_access input, const sn_layer *layer,
                        const sn_epilogue *epilogue, int64_t width);

/* Some rows and columns, and where their sums are. */
typedef struct {
    int64_t row, rows;
    int64_t col, cols;
    void *sums;
    int64_t sum_stride;
} sn_output_block;

/* Sums go straight to an output of their own type, and else to scratch memory. */
static inline bool sn_sums_in_output(const sn_epilogue *epilogue)
{
    return epilogue->out.type == epilogue->sum_type;
}

/* Sets where the block's sums go. `scratch` has room for them. */
static inline void sn_place_sums(const sn_epilogue *epilogue, sn_output_block *block, void *scratch,
                                 const sn_thread *thread)
{
    const bool is_output = sn_sums_in_output(epilogue);
    block->sums =
        is_output ? sn_matrix_at(&epilogue->out, block->row, block->col, thread) : scratch;
    block->sum_stride = is_output ? epilogue->out.row_stride : block->cols;
}

/* Runs what the kernel has left undone, in the start of the thread's scratch. */
void sn_run_epilogue(const sn_epilogue *epilogue, const sn_output_block *block,
                     const sn_thread *thread);

#endif
