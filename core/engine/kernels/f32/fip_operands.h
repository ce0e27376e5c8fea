/* Scales the rows and columns of the fast inner product, and sums their corrections. */

/* Of a squared norm. They keep squares and scales within float32, and a row's limit is also tight
 * enough for weights of the usual size that ignore its largest values. */
#define MOST_ROW_ENERGY 0x1p20F
#define MOST_COLUMN_ENERGY 0x1p60F
#define LEAST_ENERGY 0x1p-60F

/* A row whose energy overflows is divided by this. Otherwise its sums with weights that have been
 * scaled up could overflow, where the true ones do not. */
#define HUGE_ROW_SCALE 0x1p16F

/* Equal steps all round the same way, so the error can grow with the depth. Past this one, a
 * panel's leeway shrinks in proportion. */
enum { FULL_LEEWAY_DEPTH = 1024 };

/* The power of two within a factor of two of the square root. */
INLINE floats scale_for(floats energy)
{
    const bits exponent = (bits)energy >> 23;
    return (floats)((exponent + 128) >> 1 << 23);
}

/* Of either sign. */
INLINE floats inverse_of_power(floats power)
{
    return (floats)((254U << 23) - (bits)power);
}

INLINE void scale_row(const float *from, int64_t depth, float factor, float *to)
{
    int64_t at = 0;
    for (; at + LANES <= depth; at += LANES)
        store(to + at, load(from + at) * factor);
    if (at < depth)
        store_part(to + at, load_part(from + at, depth - at) * factor, depth - at);
}

/* Flat parts of a picture give whole rows of zeros, which need no plain tiles: their scale is 0. An
 * energy of 0 is no proof of one, as the squares of tiny values vanish. */
static floats clear_scales_of_zeros(const float *const *rows, int64_t depth, floats energies,
                                    floats scales)
{
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        if (energies[r] != 0)
            continue;
        bits is_nonzero = splat_bits(0);
        for (int64_t at = 0; at < depth; at += LANES)
            is_nonzero |= (bits)(load_up_to(rows[r] + at, depth - at) != 0);
        if (!lanes_where(is_nonzero))
            scales[r] = 0;
    }
    return scales;
}

static void prepare_rows(const float *from, int64_t from_stride, int64_t rows, int64_t depth,
                         float *to, int64_t to_stride)
{
    assert(depth > 0 && to_stride >= depth + EXTRA_STEPS);
    for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        const float *sources[ROWS_AT_ONCE];
        UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++)
            sources[r] = from + sn_min(first + r, rows - 1) * from_stride;
        const row_measures measures = measure_rows(sources, depth);
        const bits is_paired = (bits)(measures.energies >= LEAST_ENERGY) &
                               (bits)(measures.energies <= MOST_ROW_ENERGY);
        const floats plain_scales =
            choose((bits)(measures.energies < INFINITY), splat(-1), splat(-HUGE_ROW_SCALE));
        floats scales = choose(is_paired, scale_for(measures.energies), plain_scales);
        if (lanes_where(~is_paired) % (1U << ROWS_AT_ONCE) != 0)
            scales = clear_scales_of_zeros(sources, depth, measures.energies, scales);
        const floats factors = inverse_of_power(scales);
        UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            if (first + r >= rows)
                break;
            float *row = to + (first + r) * to_stride;
            scale_row(sources[r], depth, factors[r], row);
            row[depth + ROW_SCALE] = scales[r];
            UNROLL
            for (int i = 0; i < PAIRINGS; i++)
                row[depth + ROW_CORRECTIONS + i] = (-measures.pairs[i] * factors * factors)[r];
        }
    }
}

/* Of the columns of a panel's vector `v`. */
INLINE void measure_columns(const float *from, int64_t depth, int64_t width, const int v,
                            floats *energy, floats *pairs)
{
    const float *const column = from + (int64_t)v * LANES;
    floats squares[PERIOD] = { 0 }, products = splat(0);
    int64_t k = 0;
    for (; k + PERIOD <= depth; k += PERIOD) {
        floats steps[PERIOD];
        UNROLL
        for (int i = 0; i < PERIOD; i++) {
            steps[i] = load(column + (k + i) * width);
            squares[i] = multiply_add(steps[i], steps[i], squares[i]);
        }
        products = multiply_add(steps[first_of_pair(v)], steps[first_of_pair(v) + 1], products);
    }
    for (; k < depth; k++)
        squares[0] = multiply_add(load(column + k * width), load(column + k * width), squares[0]);
    UNROLL
    for (int i = 1; i < PERIOD; i++)
        squares[0] += squares[i];
    *energy = squares[0];
    *pairs = products;
}

/* An energy of 0 is no proof, as the squares of tiny weights vanish. */
INLINE bits find_zero_columns(const float *column, int64_t depth, int64_t width, floats energies)
{
    bits is_zero = (bits)(energies == 0);
    if (lanes_where(is_zero))
        for (int64_t k = 0; k < depth; k++)
            is_zero &= (bits)(load(column + k * width) == 0);
    return is_zero;
}

static void pack_steps(const float *from, int64_t depth, int64_t width, void *panel)
{
    assert(depth > 0 && width % LANES == 0 && width <= PANEL_COLS);
    const int64_t vectors = width / LANES;
    floats energies[PANEL_VECTORS] = { 0 }, pairs[PANEL_VECTORS] = { 0 }, factors[PANEL_VECTORS];
    bool is_paired = vectors >= LEAST_PAIRED_VECTORS;
    UNROLL
    for (int v = 0; v < PANEL_VECTORS; v++) {
        if (v < vectors)
            measure_columns(from, depth, width, v, &energies[v], &pairs[v]);
        is_paired &= !lanes_where(~(bits)(energies[v] <= MOST_COLUMN_ENERGY));
    }
    float *const to = panel, *const extra = to + depth * width;
    floats largest_scale = splat(0);
    for (int64_t v = 0; v < vectors; v++) {
        const floats energy = is_paired ? at_least(splat(LEAST_ENERGY), energies[v]) : splat(1);
        /* A column of zeros must give exact zeros. */
        const bits is_zero = find_zero_columns(from + v * LANES, depth, width, energies[v]);
        const floats scales = choose(is_zero, splat(0), scale_for(energy));
        factors[v] = inverse_of_power(scale_for(energy));
        largest_scale = at_least(largest_scale, scales);
        store(extra + COLUMN_SCALE * width + v * LANES, scales);
        store(extra + COLUMN_CORRECTION * width + v * LANES, -pairs[v] * factors[v]);
    }
    const float share = is_paired ? FULL_LEEWAY_DEPTH / (float)sn_max(depth, FULL_LEEWAY_DEPTH) : 0;
    const floats leeway = share * inverse_of_power(splat(max_lanes(largest_scale)));
    for (int64_t v = 0; v < vectors; v++)
        store(extra + PANEL_LEEWAY * width + v * LANES, leeway);
    for (int64_t at = 0; at < depth * width; at += width) {
        UNROLL
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            if (v < vectors)
                store(to + at + v * LANES, load(from + at + v * LANES) * factors[v]);
    }
}
