/* The cosine windows, and the mel filter bank. */
#include <math.h>

#include "core/engine/ops/signal/signal.h"
#include "core/engine/ops/support.h"

typedef struct {
    int64_t output_datatype;
    bool periodic;
    float alpha, beta; /* of HammingWindow, since opset 29 */
} weights;

static const sn_attr weights_attrs[] = {
    SN_ATTR_INT(weights, output_datatype, SN_FLOAT32),
    SN_ATTR_BOOL(weights, periodic, true),
    SN_ATTR_FLOAT(weights, alpha, 0.54F),
    SN_ATTR_FLOAT(weights, beta, 0.46F),
    { 0 },
};

static sn_status infer_from_scalars(sn_call *call, sn_tensor out)
{
    const weights *op = call->params;
    sn_status status = sn_resolve_type(call, "output_datatype", op->output_datatype, &out.type);
    for (int i = 0; i < call->in_count && status == SN_OK; i++)
        status = sn_check_scalar(call, "an input", call->in[i]);
    if (status == SN_OK)
        status = sn_check_type(call, "the output", &out, SN_NUMBERS);
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

static sn_status window_infer(sn_call *call)
{
    return infer_from_scalars(call,
                              (sn_tensor){ .rank = 1, .dims = { sn_int_or(call->in[0], 0) } });
}

static sn_status window_run(sn_call *call)
{
    const weights *op = call->params;
    const bool is_adjustable = call->node->op == &sn_op_hamming_window && call->opset >= 29;
    const double adjusted[] = { op->alpha, op->beta, 0 };
    const double *terms = is_adjustable ? adjusted : sn_variant(call);
    const int64_t size = call->out[0]->dims[0], period = op->periodic ? size : size - 1;
    for (int64_t i = 0; i < size; i++) {
        const double angle = period > 0 ? 2 * M_PI * (double)i / (double)period : M_PI;
        /* In this order a peak is exactly 1, which matters if the output holds integers. */
        const double value = terms[0] + terms[2] * cos(2 * angle) - terms[1] * cos(angle);
        sn_tensor_write_doubles(call->out[0], i, 1, &value);
    }
    return SN_OK;
}

#define WINDOW_OP(op_name, ...)                                                                    \
    {                                                                                              \
        .name = (op_name), .since = 17, .inputs = { 1, 1 }, .outputs = { 1, 1 },                   \
        .attrs = weights_attrs, .params_size = sizeof(weights), .shape_inputs = SN_INPUT(0),       \
        .variant = (const double[]){ __VA_ARGS__ }, .infer = window_infer, .run = window_run       \
    }

const sn_op sn_op_hann_window = WINDOW_OP("HannWindow", 0.5, 0.5, 0);
const sn_op sn_op_hamming_window = WINDOW_OP("HammingWindow", 25.0 / 46, 21.0 / 46, 0);
const sn_op sn_op_blackman_window = WINDOW_OP("BlackmanWindow", 0.42, 0.5, 0.08);

enum { BAND_COUNT, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

static sn_status mel_infer(sn_call *call)
{
    const int64_t bins = sn_int_or(call->in[DFT_LENGTH], 0) / 2 + 1;
    const int64_t bands = sn_int_or(call->in[BAND_COUNT], 0);
    return infer_from_scalars(call, (sn_tensor){ .rank = 2, .dims = { bins, bands } });
}

static double hertz_to_mel(double hertz)
{
    return 2595 * log10(1 + hertz / 700);
}

/* The bin of the spectrum at which triangle `index` starts. */
static double corner_bin(const sn_call *call, int64_t index)
{
    const double low = hertz_to_mel(sn_double_at(call->in[LOWER_EDGE], 0));
    const double high = hertz_to_mel(sn_double_at(call->in[UPPER_EDGE], 0));
    const double mel =
        low + (high - low) / (sn_double_at(call->in[BAND_COUNT], 0) + 2) * (double)index;
    const double hertz = 700 * (pow(10, mel / 2595) - 1);
    return floor((sn_double_at(call->in[DFT_LENGTH], 0) + 1) * hertz /
                 sn_double_at(call->in[SAMPLE_RATE], 0));
}

static sn_status mel_run(sn_call *call)
{
    sn_tensor *out = call->out[0];
    const int64_t bins = out->dims[0], bands = out->dims[1];
    sn_fill_zero(out);
    for (int64_t band = 0; band < bands; band++) {
        const double left = corner_bin(call, band), peak = corner_bin(call, band + 1);
        const double right = corner_bin(call, band + 2);
        if (!(left >= 0 && left <= peak && peak <= right && right <= (double)bins &&
              peak < (double)bins))
            return sn_fail(
                call->error, SN_BAD_VALUE,
                "the edges, %g and %g Hz, must rise from 0 to at most half the sample rate",
                sn_double_at(call->in[LOWER_EDGE], 0), sn_double_at(call->in[UPPER_EDGE], 0));
        for (int64_t bin = (int64_t)left; bin < (int64_t)fmax(right, peak + 1); bin++) {
            const double at = (double)bin, foot = at < peak ? left : right;
            const double weight = at == peak ? 1 : (at - foot) / (peak - foot);
            sn_tensor_write_doubles(out, bin * bands + band, 1, &weight);
        }
    }
    return SN_OK;
}

const sn_op sn_op_mel_weight_matrix = {
    .name = "MelWeightMatrix",
    .since = 17,
    .inputs = { 5, 5 },
    .outputs = { 1, 1 },
    .attrs = weights_attrs,
    .params_size = sizeof(weights),
    .shape_inputs = SN_INPUT(BAND_COUNT) | SN_INPUT(DFT_LENGTH),
    .infer = mel_infer,
    .run = mel_run,
};
