/* The fused element-wise kernel. It takes one vector from each of several rows at a time, so they
 * share their parameters and the tests of which stages there are. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/functions.h"
#include "core/engine/kernels/typed.h"

/* Half the registers, or fewer. */
enum { MOST_ROWS = TILE_ROWS * TILE_VECTORS / 2, FEW_ROWS = 3 };

/* `rows` vectors of `lanes` columns each. */
typedef struct {
    int64_t row, col, lanes;
    int rows;
} place;

INLINE floats load_parameter(const sn_operand *operand, place at)
{
    const float *values = operand->data;
    return operand->step ? load_up_to(values + at.col, at.lanes) : splat(*values);
}

INLINE void load_rows_as(const sn_type type, const sn_operand *from, place at, floats *x)
{
    const int64_t stride = from->row_stride * size_of(type);
    const char *row = (const char *)from->data + at.row * stride + at.col * size_of(type);
    UNROLL
    for (int r = 0; r < at.rows; r++, row += r < at.rows ? stride : 0)
        x[r] = load_typed(type, row, 0, at.lanes);
}

INLINE void load_column(const sn_operand *from, place at, float *values)
{
    for (int r = 0; r < at.rows; r++)
        values[r] = load_typed(from->type, from->data, (at.row + r) * from->row_stride, 1)[0];
}

INLINE void load_rows(const sn_operand *from, place at, floats *x)
{
    if (from->step == 0) {
        float values[MOST_ROWS];
        load_column(from, at, values);
        UNROLL
        for (int r = 0; r < at.rows; r++)
            x[r] = splat(values[r]);
    } else if (from->type == SN_INT32) {
        load_rows_as(SN_INT32, from, at, x);
    } else if (from->type == SN_FLOAT32) {
        load_rows_as(SN_FLOAT32, from, at, x);
    } else if (from->type == SN_UINT8) {
        load_rows_as(SN_UINT8, from, at, x);
    } else if (from->type == SN_BFLOAT16) {
        load_rows_as(SN_BFLOAT16, from, at, x);
    } else {
        load_rows_as(SN_INT8, from, at, x);
    }
}

/* x = x `code` the parameter, if there is one. */
INLINE void apply_parameter(const sn_term_code code, const sn_operand *operand, place at, floats *x)
{
    if (!operand->data)
        return;
    const floats value = load_parameter(operand, at);
    UNROLL
    for (int r = 0; r < at.rows; r++) {
        if (code == SN_TERM_ADD)
            x[r] = add_on_multiplier(x[r], value);
        else if (code == SN_TERM_SUBTRACT)
            x[r] -= value;
        else if (code == SN_TERM_MULTIPLY)
            x[r] *= value;
        else
            x[r] /= value;
    }
}

INLINE void round_to_grid(const sn_fused_stages *stages, place at, floats *x)
{
    UNROLL
    for (int r = 0; r < at.rows; r++) {
        const floats inside = clamp_or_low(x[r], splat(stages->grid_low), splat(stages->grid_high));
        x[r] = round_to_even(inside) * stages->grid_scale;
    }
}

INLINE void combine(const sn_fused_stages *stages, const sn_operand *operands, place at, floats *x)
{
    floats other[MOST_ROWS];
    load_rows(&operands[SN_FUSED_OTHER], at, other);
    apply_parameter(SN_TERM_SUBTRACT, &operands[SN_FUSED_OTHER_ZERO], at, other);
    apply_parameter(SN_TERM_MULTIPLY, &operands[SN_FUSED_OTHER_SCALE], at, other);
    apply_parameter(SN_TERM_MULTIPLY, &operands[SN_FUSED_OTHER_FACTOR], at, other);
    if (stages->multiplies) {
        UNROLL
        for (int r = 0; r < at.rows; r++)
            x[r] *= other[r];
    } else {
        UNROLL
        for (int r = 0; r < at.rows; r++)
            x[r] = add_on_multiplier(x[r], other[r]);
    }
}

INLINE void activate_as(const sn_term_code code, const sn_term *term, place at, floats *x)
{
    UNROLL
    for (int r = 0; r < at.rows; r++)
        x[r] = evaluate(code, x[r], x[r], x[r], splat(term->p), splat(term->q));
}

INLINE void activate_roughly(const sn_term_code code, const sn_term *term, place at, floats *x)
{
    UNROLL
    for (int r = 0; r < at.rows; r++)
        x[r] = code == SN_TERM_GELU ? rough_gelu(x[r]) : rough_swish(x[r], splat(term->p));
}

INLINE void activate(const sn_term *term, bool may_be_rough, place at, floats *x)
{
    if (term->code == SN_TERM_SWISH && may_be_rough)
        activate_roughly(SN_TERM_SWISH, term, at, x);
    else if (term->code == SN_TERM_GELU && may_be_rough)
        activate_roughly(SN_TERM_GELU, term, at, x);
    else if (term->code == SN_TERM_CLAMP)
        activate_as(SN_TERM_CLAMP, term, at, x);
    else if (term->code == SN_TERM_SWISH)
        activate_as(SN_TERM_SWISH, term, at, x);
    else if (term->code == SN_TERM_HARD_SWISH)
        activate_as(SN_TERM_HARD_SWISH, term, at, x);
    else if (term->code == SN_TERM_GELU)
        activate_as(SN_TERM_GELU, term, at, x);
    else
        activate_as(SN_TERM_LEAKY_RELU, term, at, x);
}

INLINE void quantize(const sn_fused_stages *stages, const sn_elementwise *job, place at, floats *x)
{
    apply_parameter(SN_TERM_MULTIPLY, &job->operands[SN_FUSED_FACTOR], at, x);
    const sn_operand *scale = &job->operands[SN_FUSED_OUT_SCALE];
    if (stages->divides) {
        apply_parameter(SN_TERM_DIVIDE, scale, at, x);
    } else if (scale->data) {
        const floats factor = 1 / load_parameter(scale, at);
        UNROLL
        for (int r = 0; r < at.rows; r++)
            x[r] *= factor;
    }
    const sn_operand *zero_point = &job->operands[SN_FUSED_OUT_ZERO];
    const floats zero = zero_point->data ? load_parameter(zero_point, at) : splat(0);
    const floats low = stages->low - zero, high = stages->high - zero;
    const bits shift = (bits)(zero + INTEGER_ROUNDER);
    uint8_t *out = (uint8_t *)job->out + at.row * job->out_stride + at.col;
    const int64_t stride = job->out_stride;
    UNROLL
    for (int r = 0; r < at.rows; r++)
        store_bytes(out + r * stride, to_byte(x[r], low, high, shift), at.lanes);
}

INLINE void store_rows_as(const sn_type type, const sn_elementwise *job, place at, const floats *x)
{
    const int64_t stride = job->out_stride * size_of(type);
    char *out = (char *)job->out + at.row * stride + at.col * size_of(type);
    UNROLL
    for (int r = 0; r < at.rows; r++, out += r < at.rows ? stride : 0)
        store_typed(type, out, 0, x[r], at.lanes);
}

INLINE void run_stages(const sn_fused_stages *stages, const sn_elementwise *job, place at)
{
    const sn_operand *operands = job->operands;
    floats x[MOST_ROWS];
    load_rows(&operands[SN_FUSED_X], at, x);
    apply_parameter(SN_TERM_SUBTRACT, &operands[SN_FUSED_X_ZERO], at, x);
    apply_parameter(SN_TERM_MULTIPLY, &operands[SN_FUSED_X_SCALE], at, x);
    apply_parameter(SN_TERM_ADD, &operands[SN_FUSED_X_OFFSET], at, x);
    if (stages->grid_scale != 0)
        round_to_grid(stages, at, x);
    if (operands[SN_FUSED_OTHER].data)
        combine(stages, operands, at, x);
    if (stages->activates)
        activate(&stages->activation, job->out_type == SN_BFLOAT16, at, x);
    if (job->out_type == SN_FLOAT32)
        store_rows_as(SN_FLOAT32, job, at, x);
    else if (job->out_type == SN_BFLOAT16)
        store_rows_as(SN_BFLOAT16, job, at, x);
    else
        quantize(stages, job, at, x);
}

INLINE void run_rows(const sn_fused_stages *stages, const sn_elementwise *job, int64_t row,
                     const int rows)
{
    int64_t col = 0;
    for (; rows > 1 && col + LANES <= job->cols; col += LANES)
        run_stages(stages, job, (place){ row, col, LANES, rows });
    for (; col < job->cols; col += LANES)
        run_stages(stages, job, (place){ row, col, job->cols - col, rows });
}

void KERNEL(fused)(const sn_fused_stages *restrict stages, const sn_elementwise *restrict job)
{
    assert(job->operands[SN_FUSED_X].data && job->out && job->out_type != SN_INT32);
    assert(!stages->activates || sn_is_fused_activation(stages->activation.code));
    int64_t row = 0;
    for (; row + MOST_ROWS <= job->rows; row += MOST_ROWS)
        run_rows(stages, job, row, MOST_ROWS);
    for (; row + FEW_ROWS <= job->rows; row += FEW_ROWS)
        run_rows(stages, job, row, FEW_ROWS);
    for (; row < job->rows; row++)
        run_rows(stages, job, row, 1);
}
