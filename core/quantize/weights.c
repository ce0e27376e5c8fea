/* Rounding a layer's weights, and correcting its bias for the error that is left. */
#include <float.h>
#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/tensor/convert.h"
#include "core/quantize/parts.h"

/* How alike the values under one window are taken to be. */
#define TAP_CORRELATION 0.6F
/* Other runtimes add the bias to the integer sums, so it must fit there too. */
#define LARGEST_INTEGER_BIAS 0x1p29F
#define SMALLEST_SCALE 0x1p-100F

enum { TILE = 32 };

static int64_t run_of(const sn_quantized_layer *layer)
{
    return sn_count_between(layer->weights, layer->axis + 1, layer->weights->rank);
}

bool sn_read_matrix(const sn_quantized_layer *layer, float *matrix)
{
    const int64_t run = run_of(layer), rows = layer->rows, cols = layer->cols;
    for (int64_t row = 0; run > 1 && row < rows; row++)
        for (int64_t col = 0; col < cols; col += run)
            sn_read_unaligned(layer->weights, col * rows + row * run, run,
                              &matrix[row * cols + col]);
    /* The transposed case goes by strips, whose rows stay in cache. */
    for (int64_t top = 0; run == 1 && top < rows; top += TILE)
        for (int64_t col = 0; col < cols; col++) {
            float strip[TILE];
            const int64_t height = sn_min(TILE, rows - top);
            sn_read_unaligned(layer->weights, col * rows + top, height, strip);
            for (int64_t i = 0; i < height; i++)
                matrix[(top + i) * cols + col] = strip[i];
        }
    for (int64_t row = 0; layer->norm && row < rows; row++)
        for (int64_t col = 0; col < cols; col++)
            matrix[row * cols + col] *= layer->gains[row];
    bool is_finite = true;
    for (int64_t i = 0; i < rows * cols; i++)
        is_finite &= fabsf(matrix[i]) <= FLT_MAX;
    return is_finite;
}

static void store_bytes(const sn_quantized_layer *layer, const float *matrix)
{
    const int64_t run = run_of(layer), rows = layer->rows, cols = layer->cols;
    for (int64_t top = 0; top < rows; top += TILE)
        for (int64_t col = 0; col < cols; col += run)
            for (int64_t row = top; row < sn_min(top + TILE, rows); row++)
                for (int64_t i = 0; i < run; i++)
                    layer->bytes[col * rows + row * run + i] = (int8_t)matrix[row * cols + col + i];
}

/* Rounds the weights of one window and one input channel, which are in steps, and returns the sum
 * of their errors. Neighbouring pixels are alike, so that sum matters more than each error: the
 * weights that lie nearest to half a step are rounded the other way while that lowers it enough. */
static float round_window(float *weights, float *errors, int64_t taps)
{
    float total = 0;
    for (int64_t i = 0; i < taps; i++) {
        const float rounded = sn_nearest(weights[i]);
        total += errors[i] = rounded - weights[i];
        weights[i] = rounded;
    }
    while (fabsf(total) > 0.5F) {
        const float direction = total > 0 ? 1 : -1;
        int64_t worst = 0;
        for (int64_t i = 1; i < taps; i++)
            worst = errors[i] * direction > errors[worst] * direction ? i : worst;
        const float change = (1 - TAP_CORRELATION) * (1 - 2 * errors[worst] * direction) +
                             TAP_CORRELATION * (1 - 2 * total * direction);
        if (change >= 0 || fabsf(weights[worst] - direction) > SN_LARGEST_WEIGHT)
            break;
        weights[worst] -= direction;
        errors[worst] -= direction;
        total -= direction;
    }
    return total;
}

/* Returns the mean error of the row's output, in steps of its weights. */
static double round_row(const sn_quantized_layer *layer, float *weights, const sn_channel *channels,
                        const float *divisors)
{
    float errors[SN_BLOCK];
    /* The errors of taps that go to different outputs cannot cancel. */
    const int64_t taps = layer->taps, window = layer->phases > 1 ? 1 : SN_BLOCK;
    double mean_error = 0;
    for (int64_t c = 0; c < layer->cols / taps; c++) {
        float error = 0;
        for (int64_t done = 0; done < taps; done += window)
            error += round_window(&weights[c * taps + done], errors, sn_min(window, taps - done));
        if (channels)
            mean_error += error * channels[c].mean / divisors[c];
    }
    return mean_error / layer->phases;
}

void sn_round_weights(sn_quantized_layer *layer, float *matrix, const sn_channel *channels)
{
    const sn_site *site = layer->site;
    if (layer->bias)
        sn_read_unaligned(layer->bias, 0, layer->rows, layer->corrected_bias);
    for (int64_t row = 0; row < layer->rows; row++) {
        float *weights = &matrix[row * layer->cols];
        const int64_t first = sn_first_channel_of(layer, row);
        for (int64_t c = 0; site->is_equalized && c < layer->cols / layer->taps; c++)
            for (int64_t tap = 0; tap < layer->taps; tap++)
                weights[c * layer->taps + tap] *= site->divisors[first + c];
        float largest = 0;
        for (int64_t col = 0; col < layer->cols; col++)
            largest = fabsf(weights[col]) > largest ? fabsf(weights[col]) : largest;

        float scale = largest > SMALLEST_SCALE ? largest / SN_LARGEST_WEIGHT : 1e-8F;
        float bias = layer->corrected_bias[row];
        if (layer->norm)
            bias = bias * layer->gains[row] + layer->shifts[row];
        if (channels && !layer->shares_weights && isfinite(bias))
            scale = fmaxf(scale, fabsf(bias) / (site->scale * LARGEST_INTEGER_BIAS));
        const float steps = 1 / scale;
        for (int64_t col = 0; col < layer->cols; col++)
            weights[col] *= steps;
        const double mean_error =
            channels ? round_row(layer, weights, &channels[first], &site->divisors[first])
                     : round_row(layer, weights, NULL, NULL);
        layer->scales[row] = scale;
        layer->corrected_bias[row] = (float)(bias - mean_error * scale);
    }
    store_bytes(layer, matrix);
}
