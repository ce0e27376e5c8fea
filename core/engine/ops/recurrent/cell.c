#include "core/engine/ops/recurrent/cell.h"

#include <math.h>
#include <strings.h>

#include "core/engine/ops/doubles.h"

/* Defines an activation whose `expression` is of `x`, and may be of `alpha` and `beta`. */
#define ACTIVATION(name, expression)                                                               \
    static double name(double x, double alpha, double beta)                                        \
    {                                                                                              \
        (void)alpha;                                                                               \
        (void)beta;                                                                                \
        return (expression);                                                                       \
    }

ACTIVATION(relu, x < 0 ? 0 : x)
ACTIVATION(plain_tanh, tanh(x))
ACTIVATION(sigmoid, 1 / (1 + exp(-x)))
ACTIVATION(affine, beta + (alpha * x))
ACTIVATION(leaky_relu, x < 0 ? alpha * x : x)
ACTIVATION(thresholded_relu, x > alpha ? x : 0)
ACTIVATION(scaled_tanh, tanh(x *beta) * alpha)
ACTIVATION(hard_sigmoid, fmin(fmax(alpha *x + beta, 0), 1))
ACTIVATION(elu, x < 0 ? alpha * expm1(x) : x)
ACTIVATION(softsign, x / (1 + fabs(x)))
ACTIVATION(softplus, fmax(x, 0) + log1p(exp(-fabs(x))))

static const struct {
    const char *name;
    int parameter_count;
    sn_rnn_activation with_defaults;
} known_activations[] = {
    { "Relu", 0, { relu, 0, 0 } },
    { "Tanh", 0, { plain_tanh, 0, 0 } },
    { "Sigmoid", 0, { sigmoid, 0, 0 } },
    { "Affine", 2, { affine, 1, 0 } },
    { "LeakyRelu", 1, { leaky_relu, 0.01, 0 } },
    { "ThresholdedRelu", 1, { thresholded_relu, 1, 0 } },
    { "ScaledTanh", 2, { scaled_tanh, 1, 1 } },
    { "HardSigmoid", 2, { hard_sigmoid, 0.2, 0.5 } },
    { "Elu", 1, { elu, 1, 0 } },
    { "Softsign", 0, { softsign, 0, 0 } },
    { "Softplus", 0, { softplus, 0, 0 } },
};

static void take_parameter(sn_floats *remaining, double *parameter)
{
    if (remaining->count > 0) {
        *parameter = *remaining->values++;
        remaining->count--;
    }
}

sn_status sn_cells_choose_activations(const sn_call *call, int direction_count,
                                      sn_rnn_direction *cells)
{
    const sn_recurrent_params *op = call->params;
    const sn_rnn_kind *kind = sn_variant(call);
    const int each = kind->activation_count, needed = direction_count * each;
    sn_floats alphas = op->activation_alpha, betas = op->activation_beta;
    if (op->activations.count && op->activations.count < needed)
        return sn_fail(call->error, SN_BAD_MODEL, "it names %" PRId64 " activations, but needs %d",
                       op->activations.count, needed);
    for (int i = 0; i < needed; i++) {
        const char *name =
            op->activations.count ? op->activations.values[i] : kind->default_activations[i % each];
        int row = 0;
        while (row < SN_COUNT_OF(known_activations) &&
               strcasecmp(name, known_activations[row].name) != 0)
            row++;
        if (row == SN_COUNT_OF(known_activations))
            return sn_fail(call->error, SN_BAD_MODEL, "the activation \"%s\" is unknown", name);
        sn_rnn_activation *activation = &cells[i / each].activations[i % each];
        *activation = known_activations[row].with_defaults;
        if (known_activations[row].parameter_count > 0)
            take_parameter(&alphas, &activation->alpha);
        if (known_activations[row].parameter_count > 1)
            take_parameter(&betas, &activation->beta);
    }
    return SN_OK;
}

bool sn_has_default_activations(const sn_call *call)
{
    const sn_recurrent_params *op = call->params;
    const sn_rnn_kind *kind = sn_variant(call);
    const int each = kind->activation_count;
    for (int64_t i = 0; i < op->activations.count; i++)
        if (strcasecmp(op->activations.values[i], kind->default_activations[i % each]) != 0)
            return false;
    return op->activations.count == 0 ||
           op->activations.count >= sn_recurrent_shape_of(call).directions * each;
}

static double activate(const sn_rnn_direction *cell, int which, double x)
{
    const sn_rnn_activation *activation = &cell->activations[which];
    return activation->function(x, activation->alpha, activation->beta);
}

static double activate_gate(const sn_rnn_direction *cell, int which, double x)
{
    const double clip = cell->op->clip;
    return activate(cell, which, fabs(x) > clip ? copysign(clip, x) : x);
}

/* A step cannot start before the last has ended, so this product is most of a layer's time. Its
 * partial sums are independent, which lets the compiler keep them in vectors. */
static double dot_floats(const float *a, const float *b, int64_t count)
{
    enum { LANES = 8 };
    float even[LANES] = { 0 }, odd[LANES] = { 0 };
    int64_t i = 0;
    for (; i + LANES + LANES <= count; i += LANES + LANES) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            even[lane] += a[i + lane] * b[i + lane];
            odd[lane] += a[i + LANES + lane] * b[i + LANES + lane];
        }
    }
    float sum = 0;
    for (; i < count; i++)
        sum += a[i] * b[i];
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
        sum += even[lane] + odd[lane];
    return sum;
}

/* Sets some gates to R times `state`, plus their bias. */
static void recur(const sn_rnn_direction *cell, const double *state, int first_gate, int gate_count)
{
    const int64_t first = first_gate * cell->size, count = gate_count * cell->size;
    const void *rows = sn_element(&cell->recurrence, first * cell->size);
    if (cell->recurrence.type == SN_FLOAT64) {
        sn_dot_rows((sn_rows){ state, 1 }, (sn_rows){ rows, count }, cell->size,
                    cell->gates + first);
    } else {
        sn_convert_elements(SN_FLOAT32, cell->narrow_state, SN_FLOAT64, state, cell->size);
        for (int64_t i = 0; i < count; i++)
            cell->gates[first + i] =
                dot_floats(cell->narrow_state, (const float *)rows + i * cell->size, cell->size);
    }
    for (int64_t i = first; i < first + count; i++)
        cell->gates[i] += cell->recurrence_bias[i];
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the three steps share one signature. */
static void rnn_step(const sn_rnn_direction *cell, const double *input, double *hidden,
                     double *memory)
{
    (void)memory;
    recur(cell, hidden, 0, 1);
    for (int64_t i = 0; i < cell->size; i++)
        hidden[i] = activate_gate(cell, 0, input[i] + cell->gates[i]);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void gru_step(const sn_rnn_direction *cell, const double *input, double *hidden,
                     double *memory)
{
    (void)memory;
    const int64_t size = cell->size;
    const bool resets_late = cell->op->linear_before_reset;
    const double *update = cell->gates, *reset = update + size, *fresh = reset + size;
    recur(cell, hidden, 0, 2);
    for (int64_t i = 0; i < 2 * size; i++)
        cell->gates[i] = activate_gate(cell, 0, input[i] + cell->gates[i]);
    for (int64_t i = 0; i < size; i++)
        cell->spare[i] = resets_late ? hidden[i] : reset[i] * hidden[i];
    recur(cell, cell->spare, 2, 1);
    for (int64_t i = 0; i < size; i++) {
        const double recalled = resets_late ? reset[i] * fresh[i] : fresh[i];
        const double candidate = activate_gate(cell, 1, input[2 * size + i] + recalled);
        hidden[i] = (1 - update[i]) * candidate + update[i] * hidden[i];
    }
}

static void lstm_step(const sn_rnn_direction *cell, const double *input, double *hidden,
                      double *memory)
{
    const int64_t size = cell->size;
    const double *gates = cell->gates, *peepholes = cell->peepholes;
    recur(cell, hidden, 0, 4);
    for (int64_t i = 0; i < 4 * size; i++)
        cell->gates[i] += input[i];
    for (int64_t in = 0; in < size; in++) {
        const int64_t out = in + size, forget = out + size, fresh = forget + size;
        const double admitted = activate_gate(cell, 0, gates[in] + peepholes[in] * memory[in]);
        const double kept =
            cell->op->input_forget
                ? 1 - admitted
                : activate_gate(cell, 0, gates[forget] + peepholes[forget] * memory[in]);
        memory[in] = kept * memory[in] + admitted * activate_gate(cell, 1, gates[fresh]);
        const double shown = activate_gate(cell, 0, gates[out] + peepholes[out] * memory[in]);
        hidden[in] = shown * activate(cell, 2, memory[in]);
    }
}

const sn_rnn_kind sn_rnn_cell = { 1, 1, { "Tanh" }, rnn_step };
const sn_rnn_kind sn_gru_cell = { 3, 2, { "Sigmoid", "Tanh" }, gru_step };
const sn_rnn_kind sn_lstm_cell = { 4, 3, { "Sigmoid", "Tanh", "Tanh" }, lstm_step };
