/* Sums and maxima, and the normalizations that are built on them. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/functions.h"

/* Sums are taken in stretches of this many terms, so that rounding grows slowly with length. */
enum { STRETCH = 1024, CHAINS = 4 };

/* Passes over NaN, which softmax meets again in its next pass. */
INLINE float largest_number(const float *x, int64_t count)
{
    floats largest = splat(-INFINITY);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        largest = at_least(load(x + at), largest);
    if (at < count)
        largest =
            at_least(keep_first(load_part(x + at, count - at), count - at, -INFINITY), largest);
    return max_lanes(largest);
}

/* The sum of x - centre, or of its squares. */
INLINE float sum_stretch(const float *x, int64_t count, const bool of_squares, float centre)
{
    floats sums[CHAINS] = { 0 };
    int64_t at = 0;
    while (at + (int64_t)CHAINS * LANES <= count) {
        UNROLL
        for (int i = 0; i < CHAINS; i++, at += LANES) {
            const floats value = load(x + at) - centre;
            sums[i] = of_squares ? multiply_add(value, value, sums[i]) : sums[i] + value;
        }
    }
    for (; at < count; at += LANES) {
        const floats value = keep_first(load_up_to(x + at, count - at) - centre, count - at, 0);
        sums[0] = of_squares ? multiply_add(value, value, sums[0]) : sums[0] + value;
    }
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

INLINE float sum_all(const float *x, int64_t count, const bool of_squares, float centre)
{
    double sum = 0;
    for (int64_t at = 0; at < count; at += STRETCH)
        sum += sum_stretch(x + at, sn_min(STRETCH, count - at), of_squares, centre);
    return (float)sum;
}

float KERNEL(sum)(const float *x, int64_t count)
{
    return sum_all(x, count, false, 0);
}

float KERNEL(max)(const float *x, int64_t count)
{
    floats largest = splat(-INFINITY);
    for (int64_t at = 0; at < count; at += LANES) {
        const floats value = keep_first(load_up_to(x + at, count - at), count - at, -INFINITY);
        largest = larger_or_nan(largest, value);
    }
    return isnan(sum_lanes(at_least(splat(0), largest))) ? NAN : max_lanes(largest);
}

void KERNEL(softmax)(const float *x, int64_t count, float factor, float *out)
{
    const float largest = largest_number(x, count);
    if (count == LANES) {
        const floats power = exp_of_negative((load(x) - largest) * factor);
        store(out, power * (1 / sum_lanes(power)));
        return;
    }
    const int64_t whole = count / LANES * LANES, rest = count - whole;
    floats sums = splat(0), last = splat(0);
    for (int64_t at = 0; at < whole; at += LANES) {
        const floats power = exp_of_negative((load(x + at) - largest) * factor);
        store(out + at, power);
        sums += power;
    }
    if (rest > 0)
        last =
            keep_first(exp_of_negative((load_part(x + whole, rest) - largest) * factor), rest, 0);
    const float scale = 1 / sum_lanes(sums + last);
    for (int64_t at = 0; at < whole; at += LANES)
        store(out + at, load(out + at) * scale);
    if (rest > 0)
        store_part(out + whole, last * scale, rest);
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

/* It is exact for a flat row, where normalizing would magnify any rounding a thousandfold. */
INLINE float mean_of(const float *x, int64_t count)
{
    return x[0] + sum_all(x, count, false, x[0]) / (float)count;
}

/* Each pass over a short row would wait for the sum of the last, so several rows take turns. */
void KERNEL(layer_norm)(const sn_layer_norm *job)
{
    enum { MOST_ROWS = 8, CACHED_FLOATS = 4096 };
    assert(job->count > 0 && job->x && job->out);
    const int64_t count = job->count, most_rows = sn_clamp(CACHED_FLOATS / count, 1, MOST_ROWS);
    for (int64_t first = 0; first < job->rows; first += most_rows) {
        const int64_t rows = sn_min(most_rows, job->rows - first);
        const float *x = job->x + first * job->x_stride;
        float means[MOST_ROWS], factors[MOST_ROWS];
        for (int64_t r = 0; r < rows; r++)
            means[r] = mean_of(x + r * job->x_stride, count);
        for (int64_t r = 0; r < rows; r++) {
            const float variance =
                sum_all(x + r * job->x_stride, count, true, means[r]) / (float)count;
            factors[r] = 1 / sqrtf(variance + job->epsilon);
        }
        for (int64_t r = 0; r < rows; r++)
            normalize_row(job, first + r, means[r], factors[r]);
    }
}

INLINE void sum_some_columns(const sn_type type, sn_operand x, int64_t rows, int64_t col,
                             const int vectors, int64_t lanes, float factor, float *out)
{
    floats totals[CHAINS] = { 0 };
    for (int64_t first = 0; first < rows; first += STRETCH / 8) {
        floats sums[CHAINS] = { 0 };
        for (int64_t row = first; row < sn_min(first + STRETCH / 8, rows); row++) {
            UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sums[v] += load_typed(type, x.data, row * x.row_stride + col + v * LANES, lanes);
        }
        UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] += sums[v];
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store_up_to(out + col + v * LANES, totals[v] * factor, lanes);
}

INLINE void sum_all_columns(const sn_type type, sn_operand x, int64_t rows, int64_t cols,
                            float factor, float *out)
{
    const int64_t wide = (int64_t)CHAINS * LANES;
    assert(x.type == type);
    int64_t col = 0;
    for (; col + wide <= cols; col += wide)
        sum_some_columns(type, x, rows, col, CHAINS, LANES, factor, out);
    for (; col < cols; col += LANES)
        sum_some_columns(type, x, rows, col, 1, cols - col, factor, out);
}

void KERNEL(sum_columns)(sn_operand x, int64_t rows, int64_t cols, float factor, float *out)
{
    if (x.type == SN_FLOAT32)
        sum_all_columns(SN_FLOAT32, x, rows, cols, factor, out);
    else if (x.type == SN_BFLOAT16)
        sum_all_columns(SN_BFLOAT16, x, rows, cols, factor, out);
    else
        sum_all_columns(SN_UINT8, x, rows, cols, factor, out);
}

void KERNEL(max_columns)(const float *x, int64_t rows, int64_t cols, int64_t stride, float *out)
{
    for (int64_t col = 0; col < cols; col += LANES) {
        floats largest = splat(-INFINITY);
        for (int64_t row = 0; row < rows; row++)
            largest = larger_or_nan(largest, load_up_to(x + row * stride + col, cols - col));
        store_up_to(out + col, largest, cols - col);
    }
}

INLINE void widen_by(floats x, floats *low, floats *high)
{
    *low = choose((bits)(x < *low), x, *low);
    *high = choose((bits)(x > *high), x, *high);
}

void KERNEL(widen_range)(const float *x, int64_t count, float *range)
{
    enum { RUN = CHAINS * LANES };
    floats lows[CHAINS], highs[CHAINS];
    UNROLL
    for (int chain = 0; chain < CHAINS; chain++) {
        lows[chain] = splat(range[0]);
        highs[chain] = splat(range[1]);
    }
    int64_t i = 0;
    for (; i + RUN <= count; i += RUN) {
        UNROLL
        for (int64_t chain = 0; chain < CHAINS; chain++)
            widen_by(load(x + i + chain * LANES), &lows[chain], &highs[chain]);
    }
    floats low = lows[0], high = highs[0];
    UNROLL
    for (int chain = 1; chain < CHAINS; chain++) {
        low = at_most(low, lows[chain]);
        high = at_least(high, highs[chain]);
    }
    for (; i < count; i += LANES)
        widen_by(keep_first(load_up_to(x + i, count - i), count - i, NAN), &low, &high);
    for (int lane = 0; lane < LANES; lane++) {
        range[0] = low[lane] < range[0] ? low[lane] : range[0];
        range[1] = high[lane] > range[1] ? high[lane] : range[1];
    }
}
