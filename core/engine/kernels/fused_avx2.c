/* The fused kernel for AVX2, with loops of its own for what usually follows an integer layer: a
 * scale and an offset with SiLU or HardSwish, or a gate; and then perhaps a quantizer.
 *
 * Zen 3 overlaps only about a hundred instructions, so it waits on a long chain of them. These
 * loops cut the chain into short passes over a few vectors. They give the general kernel's bits. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/functions.h"
#include "core/engine/kernels/requantize.h"

enum { MOST_ROWS = 28, PACKED_ROWS = 4 };

typedef enum { UNUSUAL, SWISH, HARD_SWISH, GATE } form;

/* One vector of columns, in some rows. Its values are x[r], or for SWISH, x[r] / divisors[r]. */
typedef struct {
    int64_t row, rows, col;
    floats x[MOST_ROWS], divisors[MOST_ROWS];
} strip;

INLINE floats load_parameter(const sn_operand *operand, int64_t col, float neutral)
{
    const float *values = operand->data;
    if (!values)
        return splat(neutral);
    return operand->step ? load(values + col) : splat(*values);
}

INLINE void read_strip(const form kind, const sn_type type, const sn_term *activation,
                       const sn_operand *operands, strip *s)
{
    const int64_t stride = operands[SN_FUSED_X].row_stride, rows = s->rows;
    const float *from = (const float *)operands[SN_FUSED_X].data + s->row * stride + s->col;
    const floats scale =
        load_parameter(&operands[kind == GATE ? SN_FUSED_OTHER : SN_FUSED_X_SCALE], s->col, 1);
    const floats offset = load_parameter(&operands[SN_FUSED_X_OFFSET], s->col, -0.0F);
    const floats p = splat(activation->p), q = splat(activation->q);
    for (int64_t r = 0; r < rows; r++) {
        const floats x = load_typed(type, from, r * stride, LANES) * scale + offset;
        s->x[r] = kind == HARD_SWISH ? x * hard_sigmoid(x, p, q) : x;
        if (kind == SWISH)
            s->divisors[r] = limit_exponent(x * (p * -LOG2_E));
    }
    for (int64_t r = 0; kind == SWISH && r < rows; r++)
        s->divisors[r] = exp2_plus(s->divisors[r], splat(1));
}

INLINE floats value_at(const form kind, const strip *s, int64_t r)
{
    return kind == SWISH ? s->x[r] / s->divisors[r] : s->x[r];
}

INLINE void write_floats(const form kind, const sn_elementwise *job, const strip *s)
{
    const int64_t stride = job->out_stride, rows = s->rows;
    float *out = (float *)job->out + s->row * stride + s->col;
    for (int64_t r = 0; r < rows; r++)
        store(out + r * stride, value_at(kind, s, r));
}

INLINE void write_bytes(const form kind, const sn_elementwise *job, const sn_requantization *q,
                        const strip *s)
{
    const int64_t stride = job->out_stride, rows = s->rows;
    const floats factor = load_parameter(&job->operands[SN_FUSED_FACTOR], s->col, 1);
    uint8_t *out = (uint8_t *)job->out + s->row * stride + s->col;
    floats x[PACKED_ROWS];
    int64_t r = 0;
    for (; r + PACKED_ROWS <= rows; r += PACKED_ROWS) {
        UNROLL
        for (int i = 0; i < PACKED_ROWS; i++)
            x[i] = value_at(kind, s, r + i) * factor * q->out_factor;
        store_whole_quantized(q, (sum_block){ x, PACKED_ROWS, 1, 0, LANES }, out + r * stride,
                              stride);
    }
    for (; r < rows; r++) {
        x[0] = value_at(kind, s, r) * factor * q->out_factor;
        store_whole_quantized(q, (sum_block){ x, 1, 1, 0, LANES }, out + r * stride, stride);
    }
}

INLINE void run_form(const form kind, const sn_fused_stages *stages, const sn_elementwise *job)
{
    const sn_operand *operands = job->operands;
    const sn_requantization q = {
        .out_factor = 1 / load_parameter(&operands[SN_FUSED_OUT_SCALE], 0, 1)[0],
        .zero = load_parameter(&operands[SN_FUSED_OUT_ZERO], 0, 0)[0],
        .low = stages->low,
        .high = stages->high,
    };
    strip s;
    for (s.row = 0; s.row < job->rows; s.row += MOST_ROWS) {
        s.rows = sn_min(MOST_ROWS, job->rows - s.row);
        for (s.col = 0; s.col < job->cols; s.col += LANES) {
            if (operands[SN_FUSED_X].type == SN_INT32)
                read_strip(kind, SN_INT32, &stages->activation, operands, &s);
            else
                read_strip(kind, SN_FLOAT32, &stages->activation, operands, &s);
            if (job->out_type == SN_UINT8)
                write_bytes(kind, job, &q, &s);
            else
                write_floats(kind, job, &s);
        }
    }
}

static bool has_usual_ends(const sn_fused_stages *stages, const sn_elementwise *job)
{
    const sn_operand *operands = job->operands, *x = &operands[SN_FUSED_X];
    const bool reads_sums = x->step == 1 && (x->type == SN_INT32 || x->type == SN_FLOAT32) &&
                            !operands[SN_FUSED_X_ZERO].data && stages->grid_scale == 0;
    const bool quantizes_plainly = job->out_type == SN_UINT8 && !stages->divides &&
                                   stages->low >= 0 && operands[SN_FUSED_OUT_SCALE].step == 0 &&
                                   operands[SN_FUSED_OUT_ZERO].step == 0;
    return job->cols % LANES == 0 && reads_sums &&
           (quantizes_plainly || job->out_type == SN_FLOAT32);
}

static bool is_only_gate(const sn_fused_stages *stages, const sn_operand *operands)
{
    const sn_operand *gate = &operands[SN_FUSED_OTHER];
    static const int absent[] = { SN_FUSED_X_SCALE, SN_FUSED_X_OFFSET, SN_FUSED_OTHER_ZERO,
                                  SN_FUSED_OTHER_SCALE, SN_FUSED_OTHER_FACTOR };
    for (int i = 0; i < SN_COUNT_OF(absent); i++)
        if (operands[absent[i]].data)
            return false;
    return gate->type == SN_FLOAT32 && gate->row_stride == 0 && stages->multiplies &&
           !stages->activates;
}

static form form_of(const sn_fused_stages *stages, const sn_elementwise *job)
{
    if (!has_usual_ends(stages, job))
        return UNUSUAL;
    if (job->operands[SN_FUSED_OTHER].data)
        return is_only_gate(stages, job->operands) ? GATE : UNUSUAL;
    if (stages->activates && stages->activation.code == SN_TERM_SWISH)
        return SWISH;
    if (stages->activates && stages->activation.code == SN_TERM_HARD_SWISH)
        return HARD_SWISH;
    return UNUSUAL;
}

void KERNEL(fused_in_passes)(const sn_fused_stages *restrict stages,
                             const sn_elementwise *restrict job)
{
    const form kind = form_of(stages, job);
    if (kind == SWISH)
        run_form(SWISH, stages, job);
    else if (kind == HARD_SWISH)
        run_form(HARD_SWISH, stages, job);
    else if (kind == GATE)
        run_form(GATE, stages, job);
    else
        KERNEL(fused)(stages, job);
}
