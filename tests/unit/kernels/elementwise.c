/* The terms of formulas, the fused kernel and tables. */
#include <float.h>
#include <string.h>

#include "tests/unit/kernels/trial.h"

enum { TERM_CODES = SN_TERM_RESCALE + 1, MOST_COLS = 85 };

static const char *const term_names[TERM_CODES] = {
    "clamp", "add",          "multiply",   "multiply_add", "subtract",  "divide", "max",
    "min",   "prelu",        "leaky_relu", "negate",       "abs",       "sqrt",   "reciprocal",
    "exp",   "log",          "sin",        "cos",          "erf",       "tanh",   "sigmoid",
    "swish", "hard_sigmoid", "hard_swish", "gelu",         "gelu_tanh", "elu",    "softplus",
    "mish",  "quantize",     "dequantize", "rescale",
};

static double exact_softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double exact_term(const sn_term *term, double a, double b, double c)
{
    const double p = term->p, q = term->q;
    switch (term->code) {
    case SN_TERM_CLAMP:
        return sn_clamped(a, p, q);
    case SN_TERM_ADD:
        return sn_clamped(a + b, p, q);
    case SN_TERM_MULTIPLY:
        return sn_clamped(a * b, p, q);
    case SN_TERM_MULTIPLY_ADD:
        return sn_clamped(a * b + c, p, q);
    case SN_TERM_SUBTRACT:
        return a - b;
    case SN_TERM_DIVIDE:
        return a / b;
    case SN_TERM_MAX:
        return isnan(a) || isnan(b) ? NAN : fmax(a, b);
    case SN_TERM_MIN:
        return isnan(a) || isnan(b) ? NAN : fmin(a, b);
    case SN_TERM_PRELU:
        return a < 0 ? a * b : a;
    case SN_TERM_LEAKY_RELU:
        return a < 0 ? (float)(a * p) : a;
    case SN_TERM_NEGATE:
        return -a;
    case SN_TERM_ABS:
        return fabs(a);
    case SN_TERM_SQRT:
        return sqrt(a);
    case SN_TERM_RECIPROCAL:
        return 1 / a;
    case SN_TERM_EXP:
        return exp(a);
    case SN_TERM_LOG:
        return log(a);
    case SN_TERM_SIN:
        return sin(a);
    case SN_TERM_COS:
        return cos(a);
    case SN_TERM_ERF:
        return erf(a);
    case SN_TERM_TANH:
        return tanh(a);
    case SN_TERM_SIGMOID:
        return 1 / (1 + exp(-a));
    case SN_TERM_SWISH:
        return a / (1 + exp(-p * a));
    case SN_TERM_HARD_SIGMOID:
        return sn_clamped(p * a + q, 0, 1);
    case SN_TERM_HARD_SWISH:
        return a * sn_clamped(p * a + q, 0, 1);
    case SN_TERM_GELU:
        /* The limit, where the formula has infinity times zero. */
        return a == -INFINITY ? 0 : a * erfc(-a / M_SQRT2) / 2;
    case SN_TERM_GELU_TANH:
        return a * (1 + tanh(sqrt(2 / M_PI) * (a + 0.044715 * a * a * a))) / 2;
    case SN_TERM_ELU:
        return a < 0 ? p * expm1(q * a) : a;
    case SN_TERM_SOFTPLUS:
        return exact_softplus(a);
    case SN_TERM_MISH:
        return a * tanh(exact_softplus(a));
    case SN_TERM_QUANTIZE:
        return fmin(fmax(rintf((float)a / (float)b) + c, p), q);
    case SN_TERM_DEQUANTIZE:
        return (float)(a - c) * (float)b;
    case SN_TERM_RESCALE:
        return (float)(a * b) + (float)c;
    }
    return NAN;
}

/* Both sides of a quantizer must agree on every instruction set, so those terms have no slack. */
static double term_bound(sn_term_code code, double want)
{
    const bool is_exact =
        code >= SN_TERM_QUANTIZE || code == SN_TERM_CLAMP || code == SN_TERM_LEAKY_RELU;
    return is_exact ? 0 : 5e-7 * (1 + fabs(want));
}

static float operand_at(const sn_operand *operand, int64_t row, int64_t col)
{
    return (float)sn_get(operand->type, operand->data,
                         row * operand->row_stride + col * operand->step);
}

static sn_elementwise random_job(sn_trial *trial, int64_t cols, sn_type type, sn_trial_output *out)
{
    sn_elementwise job = { .cols = trial->is_timed ? 128 : cols, .out_type = type };
    job.rows = sn_trial_between(trial, 1, sn_trial_one_in(trial, 3) ? 33 : 9, 24);
    job.out_stride = sn_trial_stride(trial, job.cols);
    *out = sn_trial_add_output(trial, type, sn_matrix_span(job.rows, job.cols, job.out_stride));
    job.out = out->got;
    return job;
}

/* The output itself, a matrix, a row, a column or one number. */
static sn_operand random_operand(sn_trial *trial, const sn_elementwise *job, sn_type type)
{
    if (type == job->out_type && sn_trial_one_in(trial, 5))
        return (sn_operand){ job->out, job->out_stride, 1, type };
    sn_operand operand = { .step = !sn_trial_one_in(trial, 5), .type = type };
    const int64_t cols = operand.step ? job->cols : 1;
    operand.row_stride = sn_trial_one_in(trial, 4) ? 0 : sn_trial_stride(trial, cols);
    const int64_t count = sn_matrix_span(job->rows, cols, operand.row_stride);
    void *values = sn_trial_values(trial, type, count);
    /* Quarters make ties for a quantizer. */
    const bool has_quarters = sn_trial_one_in(trial, 3);
    for (int64_t i = 0; sn_type_is_float(type) && i < count; i++) {
        const double value = 2 * sn_get(type, values, i);
        sn_set(type, values, i, has_quarters ? rint(4 * value) / 4 : value);
    }
    sn_trial_spoil(trial, type, values, count);
    operand.data = values;
    return operand;
}

typedef enum { ZERO_POINT, SCALE, OFFSET } parameter_kind;

/* One number, or one for each column. */
static sn_operand random_parameter(sn_trial *trial, int64_t cols, parameter_kind kind)
{
    const int64_t step = !sn_trial_one_in(trial, 2), count = step ? cols : 1;
    float *values = sn_trial_floats(trial, count);
    for (int64_t i = 0; i < count; i++) {
        if (kind == ZERO_POINT)
            values[i] = rintf(100 * values[i] * values[i] * values[i]);
        if (kind == SCALE)
            values[i] = values[i] < 0 ? ldexpf(1, (int)(4 * values[i])) : 0.01F + values[i];
    }
    return (sn_operand){ values, 0, step, SN_FLOAT32 };
}

/* The range of a type of bytes, or a part of it. */
static void choose_range(sn_trial *trial, sn_type type, float *low, float *high)
{
    const float lowest = type == SN_INT8 ? INT8_MIN : 0;
    const bool is_narrow = sn_trial_one_in(trial, 3);
    *low = lowest + (is_narrow ? 3 : 0);
    *high = lowest + (is_narrow ? 140 : UINT8_MAX);
}

static void every_term_is_right_on_any_block(sn_trial *trial)
{
    sn_term term = { .code = trial->number % TERM_CODES, .p = 0.3F, .q = 0.4F };
    sn_trial_output out;
    sn_elementwise job = random_job(trial, 1 + trial->number / TERM_CODES, SN_FLOAT32, &out);
    for (int i = 0; i < 3; i++)
        job.operands[i] = random_operand(trial, &job, SN_FLOAT32);
    if (term.code <= SN_TERM_MULTIPLY_ADD)
        sn_trial_clamp(trial, &term.p, &term.q);
    if (term.code == SN_TERM_QUANTIZE) {
        choose_range(trial, sn_trial_one_in(trial, 2) ? SN_INT8 : SN_UINT8, &term.p, &term.q);
        job.operands[2] = random_parameter(trial, job.cols, ZERO_POINT);
    }
    for (int64_t row = 0; row < job.rows; row++)
        for (int64_t col = 0; col < job.cols; col++) {
            const double want = exact_term(&term, operand_at(&job.operands[0], row, col),
                                           operand_at(&job.operands[1], row, col),
                                           operand_at(&job.operands[2], row, col));
            sn_trial_want(&out, row * job.out_stride + col, want, term_bound(term.code, want));
        }
    for (sn_trial_start(trial, job.rows * job.cols, "term %s", term_names[term.code]);
         sn_trial_repeat(trial);)
        trial->kernels->term(&term, &job);
    sn_trial_compare(trial, &out);
}

/* Random bits reach every exponent; the even spreads crowd where the functions bend and end. */
static float *whole_range(sn_trial *trial, int64_t count)
{
    static const float special[] = { 0,        -0.0F,   NAN,      INFINITY, -INFINITY, FLT_MAX,
                                     -FLT_MAX, FLT_MIN, -FLT_MIN, 88.72F,   88.73F,    -87.33F };
    static const float spreads[] = { 0.5F, 7, 110, 0 };
    const float spread = SN_TRIAL_VARIANT(trial, spreads);
    float *x = sn_trial_floats(trial, count);
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = (uint32_t)sn_random_bits(&trial->t->random);
        x[i] *= spread;
        if (spread == 0)
            memcpy(&x[i], &bits, sizeof bits);
    }
    return memcpy(x, special, sizeof special);
}

static void functions_are_accurate_over_their_whole_range(sn_trial *trial)
{
    static const struct {
        sn_term_code code;
        double relative, absolute;
    } limits[] = {
        { SN_TERM_EXP, 5e-7, FLT_TRUE_MIN },
        { SN_TERM_ERF, 2e-6, FLT_TRUE_MIN },
        { SN_TERM_TANH, 2e-6, FLT_TRUE_MIN },
        { SN_TERM_SIGMOID, 5e-7, 1e-8 },
        /* Far down the tail, rounding x * log2(e) costs x roundings of the result. */
        { SN_TERM_SIGMOID, 1e-5, FLT_MIN },
        { SN_TERM_SWISH, 5e-7, 1e-7 },
        { SN_TERM_GELU, 5e-7, 5e-7 },
        { SN_TERM_GELU_TANH, 5e-7, 1e-7 },
        { SN_TERM_LOG, 5e-7, 0 },
        { SN_TERM_SIN, 5e-7, 1e-12 },
        { SN_TERM_COS, 5e-7, 1e-12 },
        { SN_TERM_ELU, 5e-7, FLT_TRUE_MIN },
        { SN_TERM_SOFTPLUS, 1e-6, FLT_MIN },
        { SN_TERM_MISH, 5e-7, 1e-7 },
    };
    const int which = trial->number / 4;
    const sn_term term = { .code = limits[which].code, .p = 1, .q = 1 };
    const int64_t count = 20000;
    const sn_operand x = { whole_range(trial, count), 0, 1, SN_FLOAT32 };
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, count);
    for (int64_t at = 0; at < count; at++) {
        const double want = exact_term(&term, operand_at(&x, 0, at), 0, 0);
        sn_trial_want(&out, at, want > FLT_MAX ? INFINITY : want,
                      limits[which].relative * fabs(want) + limits[which].absolute);
    }
    const sn_elementwise job = { 1, count, { x, x, x }, out.got, SN_FLOAT32, 0 };
    for (sn_trial_start(trial, count, "term %s", term_names[term.code]); sn_trial_repeat(trial);)
        trial->kernels->term(&term, &job);
    sn_trial_compare(trial, &out);
}

/* ---- The fused kernel ---- */

static const sn_type fused_types[] = { SN_INT32, SN_FLOAT32, SN_UINT8, SN_BFLOAT16, SN_INT8 };

static sn_fused_stages random_stages(sn_trial *trial, sn_elementwise *job)
{
    static const sn_term activations[] = {
        { SN_TERM_CLAMP, { 0 }, -0.5F, 6 }, { SN_TERM_LEAKY_RELU, { 0 }, 0.1F, 0 },
        { SN_TERM_SWISH, { 0 }, 1.7F, 0 },  { SN_TERM_HARD_SWISH, { 0 }, 1.0F / 6, 0.5F },
        { SN_TERM_GELU, { 0 }, 0, 0 },
    };
    static const struct {
        int operand;
        parameter_kind kind;
    } parameters[] = {
        { SN_FUSED_X_ZERO, ZERO_POINT },   { SN_FUSED_X_SCALE, SCALE },
        { SN_FUSED_X_OFFSET, OFFSET },     { SN_FUSED_OTHER_ZERO, ZERO_POINT },
        { SN_FUSED_OTHER_SCALE, SCALE },   { SN_FUSED_OUT_SCALE, SCALE },
        { SN_FUSED_OUT_ZERO, ZERO_POINT }, { SN_FUSED_FACTOR, SCALE },
        { SN_FUSED_OTHER_FACTOR, SCALE },
    };
    for (int i = 0; i < SN_COUNT_OF(parameters); i++)
        if (!sn_trial_one_in(trial, 2))
            job->operands[parameters[i].operand] =
                random_parameter(trial, job->cols, parameters[i].kind);
    if (sn_trial_one_in(trial, 2))
        job->operands[SN_FUSED_OTHER] =
            random_operand(trial, job, fused_types[sn_trial_between(trial, 0, 4, 0)]);
    sn_fused_stages stages = { .grid_low = -100, .grid_high = 155 };
    stages.grid_scale = sn_trial_one_in(trial, 3) ? 0.03F : 0;
    stages.multiplies = sn_trial_one_in(trial, 2);
    stages.activates = sn_trial_one_in(trial, 2);
    stages.activation = activations[sn_trial_between(trial, 0, SN_COUNT_OF(activations) - 1, 0)];
    stages.divides = !sn_trial_one_in(trial, 2);
    choose_range(trial, job->out_type, &stages.low, &stages.high);
    return stages;
}

/* One element's operands, with neutral values for those that are absent. */
static void read_operands(const sn_elementwise *job, int64_t row, int64_t col, float *v)
{
    for (int i = 0; i < SN_FUSED_OPERANDS; i++) {
        const bool is_scale = i == SN_FUSED_X_SCALE || i == SN_FUSED_OTHER_SCALE ||
                              i == SN_FUSED_OUT_SCALE || i == SN_FUSED_FACTOR ||
                              i == SN_FUSED_OTHER_FACTOR;
        v[i] = job->operands[i].data ? operand_at(&job->operands[i], row, col) : (float)is_scale;
    }
}

static double quantized(const sn_fused_stages *stages, const float *v, double real)
{
    const float x = (float)real * v[SN_FUSED_FACTOR], scale = v[SN_FUSED_OUT_SCALE];
    const float units = rintf(stages->divides ? x / scale : x * (1 / scale));
    return fminf(fmaxf(units + v[SN_FUSED_OUT_ZERO], stages->low), stages->high);
}

static void want_fused(const sn_fused_stages *stages, const sn_elementwise *job, int64_t row,
                       int64_t col, sn_trial_output *out)
{
    float v[SN_FUSED_OPERANDS];
    read_operands(job, row, col, v);
    float x = (v[SN_FUSED_X] - v[SN_FUSED_X_ZERO]) * v[SN_FUSED_X_SCALE] + v[SN_FUSED_X_OFFSET];
    if (stages->grid_scale != 0)
        x = rintf(fminf(fmaxf(x, stages->grid_low), stages->grid_high)) * stages->grid_scale;
    const float other = (v[SN_FUSED_OTHER] - v[SN_FUSED_OTHER_ZERO]) * v[SN_FUSED_OTHER_SCALE] *
                        v[SN_FUSED_OTHER_FACTOR];
    if (job->operands[SN_FUSED_OTHER].data)
        x = stages->multiplies ? x * other : x + other;
    const double want = stages->activates ? exact_term(&stages->activation, x, 0, 0) : x;
    double bound =
        stages->activates && isfinite(want) ? term_bound(stages->activation.code, want) : 0;
    if (bound > 0 && job->out_type == SN_BFLOAT16)
        bound = SN_ROUGH_ERROR * (fabs(want) + 0.01);
    const int64_t at = row * job->out_stride + col;
    sn_trial_want(out, at, want, bound);
    if (!sn_type_is_float(job->out_type)) {
        out->low[at] = quantized(stages, v, want - bound);
        out->high[at] = quantized(stages, v, want + bound);
    }
}

static void check_fused(sn_trial *trial, const sn_fused_stages *stages, const sn_elementwise *job,
                        sn_trial_output *out)
{
    for (int64_t at = 0; at < job->rows * job->cols; at++)
        want_fused(stages, job, at / job->cols, at % job->cols, out);
    for (sn_trial_start(trial, job->rows * job->cols, "fused %s to %s",
                        sn_type_name(job->operands[SN_FUSED_X].type), sn_type_name(job->out_type));
         sn_trial_repeat(trial);)
        trial->kernels->fused(stages, job);
    sn_trial_compare(trial, out);
}

static void fused_is_right_for_every_type_and_stage(sn_trial *trial)
{
    static const sn_type out_types[] = { SN_UINT8, SN_FLOAT32, SN_BFLOAT16, SN_INT8 };
    const sn_type type = SN_TRIAL_VARIANT(trial, fused_types);
    const int turn = trial->number / SN_COUNT_OF(fused_types);
    sn_trial_output out;
    sn_elementwise job = random_job(trial, 1 + turn / 4 % 35, out_types[turn % 4], &out);
    job.operands[SN_FUSED_X] = random_operand(trial, &job, type);
    const sn_fused_stages stages = random_stages(trial, &job);
    check_fused(trial, &stages, &job, &out);
}

/* These forms have loops of their own, which stages that are all random would seldom meet. */
static void fused_is_right_for_what_follows_an_integer_layer(sn_trial *trial)
{
    static const sn_term_code forms[] = { SN_TERM_SWISH, SN_TERM_HARD_SWISH, SN_TERM_MULTIPLY };
    const sn_term_code form = SN_TRIAL_VARIANT(trial, forms);
    sn_trial_output out;
    sn_elementwise job = random_job(trial, 8 * sn_trial_between(trial, 1, 5, 0),
                                    sn_trial_one_in(trial, 2) ? SN_FLOAT32 : SN_UINT8, &out);
    sn_operand *operands = job.operands;
    operands[SN_FUSED_X] =
        random_operand(trial, &job, sn_trial_one_in(trial, 2) ? SN_INT32 : SN_FLOAT32);
    sn_fused_stages stages = random_stages(trial, &job);
    stages.grid_scale = 0;
    stages.divides = false;
    stages.activation = (sn_term){ form, { 0 }, 0.3F, 0.5F };
    stages.activates = form != SN_TERM_MULTIPLY;
    stages.multiplies = true;
    for (int i = SN_FUSED_X_ZERO; i <= SN_FUSED_OTHER_FACTOR; i++)
        if (!stages.activates || (i != SN_FUSED_X_SCALE && i != SN_FUSED_X_OFFSET))
            operands[i].data = NULL;
    if (!stages.activates)
        operands[SN_FUSED_OTHER] = random_parameter(trial, job.cols, OFFSET);
    operands[SN_FUSED_OUT_SCALE].step = operands[SN_FUSED_OUT_ZERO].step = 0;
    check_fused(trial, &stages, &job, &out);
}

static void lookup_is_right_at_every_length(sn_trial *trial)
{
    uint8_t *table = sn_trial_bytes(trial, UINT8_MAX + 1);
    for (int i = 0; i <= UINT8_MAX; i++)
        table[i] = (uint8_t)sn_random_bits(&trial->t->random);
    sn_trial_output out;
    sn_elementwise job = random_job(trial, 1 + trial->number, SN_UINT8, &out);
    while (job.operands[0].step == 0)
        job.operands[0] = random_operand(trial, &job, SN_UINT8);
    for (int64_t row = 0; row < job.rows; row++)
        for (int64_t col = 0; col < job.cols; col++)
            sn_trial_want(&out, row * job.out_stride + col,
                          table[(int)operand_at(&job.operands[0], row, col)], 0);
    for (sn_trial_start(trial, job.rows * job.cols, "lookup"); sn_trial_repeat(trial);)
        trial->kernels->lookup(table, &job);
    sn_trial_compare(trial, &out);
}

const sn_kernel_check sn_elementwise_checks[] = {
    SN_KERNEL_CHECK(every_term_is_right_on_any_block, term, TERM_CODES *MOST_COLS, TERM_CODES),
    SN_KERNEL_CHECK(functions_are_accurate_over_their_whole_range, term, 14 * 4, 0),
    SN_KERNEL_CHECK(fused_is_right_for_every_type_and_stage, fused, 5 * 4 * 35 * 4, 14),
    SN_KERNEL_CHECK(fused_is_right_for_what_follows_an_integer_layer, fused, 900, 3),
    SN_KERNEL_CHECK(lookup_is_right_at_every_length, lookup, 200, 1),
    { 0 },
};
