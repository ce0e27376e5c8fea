/* Sums, maxima and ranges. */
#include "core/engine/kernels/f32/row_sums.h"
#include "core/engine/kernels/typed.h"

float KERNEL(sum)(const float *x, int64_t count)
{
    return sum_all(x, count, false, 0);
}

float KERNEL(sum_squares)(const float *x, int64_t count)
{
    return sum_all(x, count, true, 0);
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

INLINE void sum_some_columns(const sn_type type, const bool of_squares, sn_operand x, int64_t rows,
                             int64_t col, const int vectors, int64_t lanes, float factor,
                             float *out)
{
    floats totals[CHAINS] = { 0 };
    for (int64_t first = 0; first < rows; first += STRETCH / 8) {
        floats sums[CHAINS] = { 0 };
        for (int64_t row = first; row < sn_min(first + STRETCH / 8, rows); row++) {
            UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const int64_t at = row * x.row_stride + col + v * LANES;
                sums[v] = add_term(sums[v], load_typed(type, x.data, at, lanes), of_squares);
            }
        }
        UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] += sums[v];
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store_up_to(out + col + v * LANES, totals[v] * factor, lanes);
}

INLINE void sum_all_columns(const sn_type type, const bool of_squares, sn_operand x, int64_t rows,
                            int64_t cols, float factor, float *out)
{
    const int64_t wide = (int64_t)CHAINS * LANES;
    assert(x.type == type);
    int64_t col = 0;
    for (; col + wide <= cols; col += wide)
        sum_some_columns(type, of_squares, x, rows, col, CHAINS, LANES, factor, out);
    for (; col < cols; col += LANES)
        sum_some_columns(type, of_squares, x, rows, col, 1, cols - col, factor, out);
}

void KERNEL(sum_columns)(sn_operand x, int64_t rows, int64_t cols, float factor, float *out)
{
    if (x.type == SN_FLOAT32)
        sum_all_columns(SN_FLOAT32, false, x, rows, cols, factor, out);
    else if (x.type == SN_BFLOAT16)
        sum_all_columns(SN_BFLOAT16, false, x, rows, cols, factor, out);
    else
        sum_all_columns(SN_UINT8, false, x, rows, cols, factor, out);
}

void KERNEL(sum_column_squares)(const float *x, int64_t rows, int64_t cols, int64_t stride,
                                float *out)
{
    sum_all_columns(SN_FLOAT32, true, (sn_operand){ x, stride, 1, SN_FLOAT32 }, rows, cols, 1, out);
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

/* Adds up x - centre, or its squares. */
INLINE void sum_around(const sn_type type, const bool of_squares, sn_operand x, int64_t rows,
                       int64_t col, const int vectors, int64_t lanes, const floats *centres,
                       floats *sums)
{
    for (int64_t row = 0; row < rows; row++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const floats value =
                load_typed(type, x.data, row * x.row_stride + col + v * LANES, lanes);
            sums[v] = add_term(sums[v], value - centres[v], of_squares);
        }
    }
}

INLINE void measure_some_columns(const sn_type type, sn_operand x, int64_t rows, int64_t col,
                                 const int vectors, int64_t lanes, float *means, float *squares)
{
    floats centres[CHAINS], shifts[CHAINS] = { 0 }, spreads[CHAINS] = { 0 };
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        centres[v] = load_typed(type, x.data, col + v * LANES, lanes);
    sum_around(type, false, x, rows, col, vectors, lanes, centres, shifts);
    UNROLL
    for (int v = 0; v < vectors; v++)
        centres[v] += shifts[v] / (float)rows;
    sum_around(type, true, x, rows, col, vectors, lanes, centres, spreads);
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        store_up_to(means + col + v * LANES, centres[v], lanes);
        store_up_to(squares + col + v * LANES, spreads[v], lanes);
    }
}

INLINE void measure_columns(const sn_type type, sn_operand x, int64_t rows, int64_t cols,
                            float *means, float *squares)
{
    const int64_t wide = (int64_t)CHAINS * LANES;
    assert(x.type == type && rows > 0);
    int64_t col = 0;
    for (; col + wide <= cols; col += wide)
        measure_some_columns(type, x, rows, col, CHAINS, LANES, means, squares);
    for (; col + wide / 2 <= cols; col += wide / 2)
        measure_some_columns(type, x, rows, col, CHAINS / 2, LANES, means, squares);
    for (; col < cols; col += LANES)
        measure_some_columns(type, x, rows, col, 1, cols - col, means, squares);
}

void KERNEL(column_moments)(sn_operand x, int64_t rows, int64_t cols, float *means, float *squares)
{
    if (x.type == SN_FLOAT32)
        measure_columns(SN_FLOAT32, x, rows, cols, means, squares);
    else
        measure_columns(SN_UINT8, x, rows, cols, means, squares);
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
