/* Softmax and layer normalization. A short row would spend its time waiting for the sum of its
 * lanes. So rows go in groups, whose sums and factors share a vector, a lane for each. A row's
 * result does not depend on its place in a group. */
#include "core/engine/kernels/f32/row_sums.h"
#include "core/engine/kernels/functions.h"

INLINE int64_t group_rows(int64_t count)
{
    enum { CACHED_FLOATS = 4096 };
    return sn_clamp(CACHED_FLOATS / count, 1, LANES);
}

/* ---- Softmax ---- */

/* Passes over NaN, which the next pass meets again. */
INLINE floats largest_numbers(const float *x, int64_t count)
{
    floats largest = splat(-INFINITY);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        largest = at_least(load(x + at), largest);
    if (at == count)
        return largest;
    return at_least(keep_first(load_part(x + at, count - at), count - at, -INFINITY), largest);
}

INLINE floats power_of(floats x, float largest, float log2_factor)
{
    return exp2_plus(limit_exponent((x - largest) * log2_factor), splat(0));
}

/* Writes the whole vectors of powers, and leaves the others in `rest`. Returns the sums of all. */
INLINE floats take_powers(const float *x, int64_t count, float largest, float log2_factor,
                          float *out, floats *rest)
{
    floats sums = splat(0);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        const floats power = power_of(load(x + at), largest, log2_factor);
        store(out + at, power);
        sums += power;
    }
    if (at == count)
        return sums;
    const floats last = load_part(x + at, count - at);
    *rest = keep_first(power_of(last, largest, log2_factor), count - at, 0);
    return sums + *rest;
}

INLINE void scale_powers(float *out, int64_t count, const floats *rest, float scale)
{
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        store(out + at, load(out + at) * scale);
    if (at < count)
        store_part(out + at, *rest * scale, count - at);
}

void KERNEL(softmax)(const sn_softmax *shared)
{
    const sn_softmax job = *shared; /* a copy, which the stores cannot be changing */
    assert(job.count > 0 && job.x && job.out);
    const int64_t most_rows = group_rows(job.count);
    floats partials[LANES] = { 0 }, rests[LANES];
    float largest[LANES], scales[LANES];
    for (int64_t first = 0; first < job.rows; first += most_rows) {
        const int64_t rows = sn_min(most_rows, job.rows - first);
        const float *x = job.x + first * job.x_stride;
        float *out = job.out + first * job.out_stride;
        for (int64_t r = 0; r < rows; r++)
            partials[r] = largest_numbers(x + r * job.x_stride, job.count);
        store(largest, fold_each(partials, true));
        for (int64_t r = 0; r < rows; r++)
            partials[r] = take_powers(x + r * job.x_stride, job.count, largest[r],
                                      job.factor * LOG2_E, out + r * job.out_stride, &rests[r]);
        store(scales, 1 / fold_each(partials, false));
        for (int64_t r = 0; r < rows; r++)
            scale_powers(out + r * job.out_stride, job.count, &rests[r], scales[r]);
    }
}

void KERNEL(softmax_columns)(const float *x, int64_t rows, int64_t cols, int64_t x_stride,
                             float *out, int64_t out_stride)
{
    for (int64_t col = 0; col < cols; col += LANES) {
        const int64_t lanes = cols - col;
        floats largest = splat(-INFINITY), sum = splat(0);
        for (int64_t row = 0; row < rows; row++)
            largest = at_least(load_up_to(x + row * x_stride + col, lanes), largest);
        for (int64_t row = 0; row < rows; row++) {
            const floats value = load_up_to(x + row * x_stride + col, lanes);
            const floats power = exp_of_negative(value - largest);
            store_up_to(out + row * out_stride + col, power, lanes);
            sum += power;
        }
        const floats scale = 1 / sum;
        for (int64_t row = 0; row < rows; row++) {
            float *at = out + row * out_stride + col;
            store_up_to(at, load_up_to(at, lanes) * scale, lanes);
        }
    }
}

/* ---- Layer normalization ---- */

INLINE void normalize_row(const sn_layer_norm *job, int64_t row, float mean, float factor)
{
    const float *x = job->x + row * job->x_stride, *scale = job->scale, *bias = job->bias;
    float *out = job->out + row * job->out_stride;
    const int64_t count = job->count;
    int64_t at = 0;
    for (const int64_t end = scale && bias ? count : 0; at + LANES <= end; at += LANES)
        store(out + at, (load(x + at) - mean) * factor * load(scale + at) + load(bias + at));
    for (; at < count; at += LANES) {
        const int64_t lanes = count - at;
        floats value = (load_up_to(x + at, lanes) - mean) * factor;
        if (scale)
            value *= load_up_to(scale + at, lanes);
        if (bias)
            value += load_up_to(bias + at, lanes);
        store_up_to(out + at, value, lanes);
    }
}

/* For each row, the mean of x - centre, or of its squares. `partials` is room to work in. */
INLINE floats mean_each(const sn_layer_norm *job, const float *x, int64_t rows,
                        const bool of_squares, const float *centres, floats partials[LANES])
{
    const int64_t count = job->count;
    for (int64_t r = 0; r < rows; r++) {
        const float *row = x + r * job->x_stride;
        partials[r] = count <= STRETCH ? sum_stretch(row, count, of_squares, centres[r])
                                       : (floats){ sum_all(row, count, of_squares, centres[r]) };
    }
    return fold_each(partials, false) / (float)count;
}

void KERNEL(layer_norm)(const sn_layer_norm *shared)
{
    const sn_layer_norm job = *shared; /* a copy, which the stores cannot be changing */
    assert(job.count > 0 && job.x && job.out);
    const int64_t most_rows = group_rows(job.count);
    floats partials[LANES] = { 0 };
    float means[LANES] = { 0 }, factors[LANES];
    for (int64_t first = 0; first < job.rows; first += most_rows) {
        const int64_t rows = sn_min(most_rows, job.rows - first);
        const float *x = job.x + first * job.x_stride;
        /* Summing from the first value is exact for a flat row, where normalizing would magnify any
         * rounding a thousandfold. */
        for (int64_t r = 0; r < rows; r++)
            means[r] = x[r * job.x_stride];
        const floats shifts = mean_each(&job, x, rows, false, means, partials);
        store(means, load(means) + shifts);
        const floats variances = mean_each(&job, x, rows, true, means, partials);
        store(factors, 1 / square_root(variances + job.epsilon));
        for (int64_t r = 0; r < rows; r++)
            normalize_row(&job, first + r, means[r], factors[r]);
    }
}
