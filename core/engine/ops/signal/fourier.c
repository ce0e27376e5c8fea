/* DFT and STFT. The last axis holds a real part alone, or a real and an imaginary part. */
#include "core/engine/ops/signal/fft.h"
#include "core/engine/ops/signal/signal.h"
#include "core/engine/ops/support.h"

#define FIRST_AXIS_INPUT_OPSET 20

typedef struct {
    int64_t axis; /* before opset 20 */
    bool inverse, onesided;
} fourier;

static const sn_attr dft_attrs[] = {
    SN_ATTR_INT(fourier, axis, 1),
    SN_ATTR_BOOL(fourier, inverse, false),
    SN_ATTR_BOOL(fourier, onesided, false),
    { 0 },
};
static const sn_attr stft_attrs[] = { SN_ATTR_BOOL(fourier, onesided, true), { 0 } };

static sn_status check_signal(const sn_call *call, int64_t parts)
{
    const fourier *op = call->params;
    const sn_shape_text shape = sn_tensor_text(call->in[0]);
    if (parts != 1 && parts != 2)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the signal is %s, but must end in 1 (real) or 2 (complex)", shape.text);
    if (parts == 2 && op->onesided && !op->inverse)
        return sn_fail(call->error, SN_BAD_SHAPE, "the complex signal %s has no one-sided spectrum",
                       shape.text);
    return sn_check_type(call, "the signal", call->in[0], SN_FLOATS_ONLY);
}

/* Takes up to the transform's length from `count` samples, and pads with zeros. */
static void load_samples(const sn_fft *fft, const double *samples, int64_t count, int64_t stride,
                         int64_t parts)
{
    for (int64_t i = 0; i < fft->length; i++) {
        fft->values[i].re = i < count ? samples[i * stride] : 0;
        fft->values[i].im = i < count && parts == 2 ? samples[i * stride + 1] : 0;
    }
}

static int64_t dft_axis(const sn_call *call)
{
    const fourier *op = call->params;
    return sn_int_or(call->in[2], call->opset < FIRST_AXIS_INPUT_OPSET ? op->axis : -2);
}

static int64_t dft_length(const sn_call *call, int axis)
{
    const fourier *op = call->params;
    const int64_t given = call->in[0]->dims[axis];
    return sn_int_or(call->in[1], op->inverse && op->onesided ? 2 * (given - 1) : given);
}

static sn_status dft_infer(sn_call *call)
{
    const fourier *op = call->params;
    sn_tensor out = *call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis(call, &out, dft_axis(call), &axis);
    if (status == SN_OK)
        status = check_signal(call, sn_dim(&out, -1));
    if (status != SN_OK)
        return status;
    const int64_t length = dft_length(call, axis);
    if (axis == out.rank - 1 || length < 1)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "%s has no transform of length %" PRId64 " along axis %d",
                       sn_tensor_text(&out).text, length, axis);
    out.dims[axis] = op->onesided && !op->inverse ? length / 2 + 1 : length;
    out.dims[out.rank - 1] = op->onesided && op->inverse ? 1 : 2;
    return sn_output_like(call, 0, &out);
}

static void transform_back(const sn_fft *fft, bool onesided)
{
    sn_complex *values = fft->values;
    const int64_t length = fft->length;
    for (int64_t i = length / 2 + 1; onesided && i < length; i++)
        values[i] = (sn_complex){ values[length - i].re, -values[length - i].im };
    /* Between two conjugations, the forward transform is the inverse one. */
    for (int64_t i = 0; i < length; i++)
        values[i].im = -values[i].im;
    sn_fft_run(fft);
    for (int64_t i = 0; i < length; i++)
        values[i] = (sn_complex){ values[i].re / (double)length, -values[i].im / (double)length };
}

static sn_status dft_run(sn_call *call)
{
    const fourier *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_tensor *out = call->out[0];
    const int axis = sn_axis(dft_axis(call), x->rank);
    const sn_lanes from = sn_lanes_along(x, axis), to = sn_lanes_along(out, axis);
    const int64_t parts_in = sn_dim(x, -1), parts_out = sn_dim(out, -1);
    sn_fft fft;
    const double *samples = sn_widen_doubles(call, x);
    double *results = sn_scratch(call, sn_count(out), sizeof *results);
    if (!samples || !results || sn_fft_prepare(call, dft_length(call, axis), &fft) != SN_OK)
        return SN_NO_MEMORY;

    for (int64_t outer = 0; outer < to.outer; outer++)
        for (int64_t lane = 0; lane < to.inner / parts_out; lane++) {
            const double *source = samples + outer * from.length * from.inner + lane * parts_in;
            load_samples(&fft, source, from.length, from.inner, parts_in);
            if (op->inverse)
                transform_back(&fft, op->onesided);
            else
                sn_fft_run(&fft);
            double *target = results + outer * to.length * to.inner + lane * parts_out;
            for (int64_t i = 0; i < to.length; i++) {
                target[i * to.inner] = fft.values[i].re;
                if (parts_out == 2)
                    target[i * to.inner + 1] = fft.values[i].im;
            }
        }
    sn_tensor_write_doubles(out, 0, sn_count(out), results);
    return SN_OK;
}

const sn_op sn_op_dft = {
    .name = "DFT",
    .since = 17,
    .inputs = { 1, 3 },
    .outputs = { 1, 1 },
    .attrs = dft_attrs,
    .params_size = sizeof(fourier),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2),
    .infer = dft_infer,
    .run = dft_run,
};

enum { SIGNAL, FRAME_STEP, WINDOW, FRAME_LENGTH };

static int64_t frame_length(const sn_call *call)
{
    const sn_tensor *window = call->in[WINDOW];
    return sn_int_or(call->in[FRAME_LENGTH], window ? sn_count(window) : call->in[SIGNAL]->dims[1]);
}

static sn_status stft_infer(sn_call *call)
{
    const fourier *op = call->params;
    const sn_tensor *signal = call->in[SIGNAL], *window = call->in[WINDOW];
    /* PyTorch leaves out the last axis of a real signal. */
    sn_status status = sn_check_rank(call, "the signal", signal, 2, 3);
    if (status == SN_OK)
        status = check_signal(call, sn_count_between(signal, 2, signal->rank));
    if (status == SN_OK)
        status = sn_check_same_type(call, signal, window);
    if (status != SN_OK)
        return status;
    const int64_t length = frame_length(call), step = sn_int_or(call->in[FRAME_STEP], 0);
    if (length < 1 || length > signal->dims[1] || step < 1)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "cannot cut %s into frames of length %" PRId64 " and step %" PRId64,
                       sn_tensor_text(signal).text, length, step);
    if (window && sn_count(window) != length)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the window is %s, but frames have length %" PRId64,
                       sn_tensor_text(window).text, length);
    const int64_t frames = (signal->dims[1] - length) / step + 1;
    const int64_t dims[] = { signal->dims[0], frames, op->onesided ? length / 2 + 1 : length, 2 };
    return sn_output_shape(call, 0, signal->type, 4, dims);
}

static sn_status stft_run(sn_call *call)
{
    const sn_tensor *signal = call->in[SIGNAL];
    sn_tensor *out = call->out[0];
    const int64_t parts = sn_count_between(signal, 2, signal->rank), frame_size = 2 * out->dims[2];
    const int64_t step = sn_int_at(call->in[FRAME_STEP], 0);
    sn_fft fft;
    const double *samples = sn_widen_doubles(call, signal);
    const double *window = call->in[WINDOW] ? sn_widen_doubles(call, call->in[WINDOW]) : NULL;
    if (!samples || (call->in[WINDOW] && !window) ||
        sn_fft_prepare(call, frame_length(call), &fft) != SN_OK)
        return SN_NO_MEMORY;

    for (int64_t entry = 0, at = 0; entry < out->dims[0]; entry++)
        for (int64_t frame = 0; frame < out->dims[1]; frame++, at += frame_size) {
            const int64_t first = entry * signal->dims[1] + frame * step;
            load_samples(&fft, samples + first * parts, fft.length, parts, parts);
            for (int64_t i = 0; window && i < fft.length; i++) {
                fft.values[i].re *= window[i];
                fft.values[i].im *= window[i];
            }
            sn_fft_run(&fft);
            sn_tensor_write_doubles(out, at, frame_size, (const double *)fft.values);
        }
    return SN_OK;
}

const sn_op sn_op_stft = {
    .name = "STFT",
    .since = 17,
    .inputs = { 2, 4 },
    .outputs = { 1, 1 },
    .attrs = stft_attrs,
    .params_size = sizeof(fourier),
    .shape_inputs = SN_INPUT(FRAME_STEP) | SN_INPUT(FRAME_LENGTH),
    .infer = stft_infer,
    .run = stft_run,
};
