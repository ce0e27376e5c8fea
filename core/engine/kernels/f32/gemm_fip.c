/* The float32 GEMM by Winograd's fast inner product (FIP), for processors whose adders are idle
 * while they multiply. It trades a multiplication for two additions:
 *
 *     a0 * w0 + a1 * w1  =  (a0 + w1) * (a1 + w0)  -  a0 * a1  -  w0 * w1
 *
 * The last two terms belong to a row or a column alone, so they are summed once and subtracted. Of
 * every three steps, two are paired like this, which keeps adders and multipliers equally busy.
 *
 * The additions would round the smaller side away, so each row and column is first scaled by a
 * power of two to a norm near 1. The error is then a few roundings of the product of their norms. A
 * row and a panel for which that is too much, or which are not finite, are multiplied plainly. */

/* Every instruction reads an operand from memory, so the tile is tall, to read few weights. */
#define PANEL_VECTORS 2
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_FLOAT32 };

INLINE bits dot(bits sums, bits a, bits w)
{
    return (bits)add_product((floats)sums, (floats)a, (floats)w);
}

#define HAS_OWN_SUMS
#include "core/engine/kernels/gemm_tile.h"

/* The extra steps. A CORRECTION of NaN marks a plain row or panel. */
enum { CORRECTION, SCALE, EXTRA_STEPS };
enum { TRIPLE = 3, PLAIN_LEAD_BYTES = 4096 };

/* Of a row's scale times a column's. They keep the error within the accuracy bound even if the
 * large values of each side meet only small ones of the other. */
#define MOST_JOINT_SCALE 0x1p11F
#define MOST_MAGNIFIED_JOINT_SCALE 0x1p8F

/* Of a squared norm. They keep squares and scales within float32, and a row's limit is also tight
 * enough for weights of the usual size that ignore its largest values. */
#define MOST_ROW_ENERGY 0x1p20F
#define MOST_COLUMN_ENERGY 0x1p60F
#define LEAST_ENERGY 0x1p-60F

/* ---- Scaling rows and columns ---- */

/* The power of two within a factor of two of the square root. */
INLINE floats scale_for(floats energy)
{
    const bits exponent = (bits)energy >> 23;
    return (floats)((exponent + 128) >> 1 << 23);
}

INLINE floats inverse_of_power(floats power)
{
    return (floats)((254U << 23) - (bits)power);
}

INLINE float energy_of(const float *a, int64_t depth)
{
    floats squares[TRIPLE] = { 0 };
    int64_t at = 0;
    while (at + (int64_t)TRIPLE * LANES <= depth) {
        UNROLL
        for (int i = 0; i < TRIPLE; i++, at += LANES)
            squares[i] = multiply_add(load(a + at), load(a + at), squares[i]);
    }
    for (; at < depth; at += LANES) {
        const floats x = load_up_to(a + at, depth - at);
        squares[0] = multiply_add(x, x, squares[0]);
    }
    return sum_lanes(squares[0] + squares[1] + squares[2]);
}

/* Each lane gets the element before it, and the first the last of `before`. */
INLINE floats predecessors(floats before, floats x)
{
#ifdef __AVX512F__
    return (floats)_mm512_alignr_epi32((__m512i)x, (__m512i)before, LANES - 1);
#else
    float both[2 * LANES];
    store(both, before);
    store(both + LANES, x);
    return load(both + LANES - 1);
#endif
}

/* Adds the products of the pairs that end in vector `i` of three. */
INLINE floats add_pairs(floats sums, floats before, floats x, const int i)
{
    static const uint32_t ends_pair[] = { 0, ~0U, 0, 0, ~0U, 0, 0, ~0U, 0,
                                          0, ~0U, 0, 0, ~0U, 0, 0, ~0U, 0 };
    const bits firsts = (bits)predecessors(before, x) & load_bits(ends_pair + i * LANES % TRIPLE);
    return multiply_add((floats)firsts, x, sums);
}

/* Returns the sum of the products of the scaled pairs. */
INLINE float scale_row(const float *a, int64_t depth, floats factor, float *to)
{
    floats products[TRIPLE] = { 0 }, before = splat(0);
    int64_t at = 0;
    while (at + (int64_t)TRIPLE * LANES <= depth) {
        UNROLL
        for (int i = 0; i < TRIPLE; i++, at += LANES) {
            const floats x = load(a + at) * factor;
            store(to + at, x);
            products[i] = add_pairs(products[i], before, x, i);
            before = x;
        }
    }
    const int64_t paired = depth / TRIPLE * TRIPLE;
    UNROLL
    for (int i = 0; i < TRIPLE; i++, at += LANES) {
        if (at >= depth)
            break;
        const floats x = load_up_to(a + at, depth - at) * factor;
        store_up_to(to + at, x, depth - at);
        products[i] = add_pairs(products[i], before, keep_first(x, paired - at, 0), i);
        before = x;
    }
    return sum_lanes(products[0] + products[1] + products[2]);
}

/* A few rows at a time, so that no row waits for its own scale. */
static void prepare_rows(const void *const *from, int64_t rows, int64_t depth, float *to,
                         int64_t to_stride)
{
    assert(depth > 0 && to_stride >= depth + EXTRA_STEPS);
    for (int64_t first = 0; first < rows; first += TILE_ROWS) {
        const int64_t count = sn_min(TILE_ROWS, rows - first);
        float energies[TILE_ROWS];
        for (int64_t r = 0; r < count; r++)
            energies[r] = energy_of(from[first + r], depth);
        for (int64_t r = 0; r < count; r++) {
            float *row = to + (first + r) * to_stride;
            const bool is_paired = energies[r] >= LEAST_ENERGY && energies[r] <= MOST_ROW_ENERGY;
            const floats scale = scale_for(splat(is_paired ? energies[r] : 1));
            const float pairs = scale_row(from[first + r], depth, inverse_of_power(scale), row);
            row[depth + CORRECTION] = is_paired ? -pairs : NAN;
            row[depth + SCALE] = scale[0];
        }
    }
}

static void pack_steps(const float *from, int64_t depth, int64_t width, void *panel)
{
    assert(depth > 0 && width % LANES == 0 && width <= PANEL_COLS);
    const int64_t vectors = width / LANES;
    floats energies[PANEL_VECTORS] = { 0 }, pairs[PANEL_VECTORS] = { 0 }, factors[PANEL_VECTORS];
    for (int64_t k = 0; k < depth; k++) {
        UNROLL
        for (int64_t v = 0; v < PANEL_VECTORS; v++) {
            if (v >= vectors)
                break;
            const float *at = from + k * width + v * LANES;
            energies[v] = multiply_add(load(at), load(at), energies[v]);
            if (k % TRIPLE == 2)
                pairs[v] = multiply_add(load(at - 2 * width), load(at - width), pairs[v]);
        }
    }
    bool is_paired = true;
    for (int64_t v = 0; v < vectors; v++)
        is_paired &= !lanes_where(~(bits)(energies[v] <= MOST_COLUMN_ENERGY));
    float *const to = panel, *const extra = to + depth * width;
    for (int64_t v = 0; v < vectors; v++) {
        const floats energy = is_paired ? at_least(splat(LEAST_ENERGY), energies[v]) : splat(1);
        factors[v] = inverse_of_power(scale_for(energy));
        store(extra + CORRECTION * width + v * LANES,
              is_paired ? -pairs[v] * factors[v] * factors[v] : splat(NAN));
        /* A column of zeros must give exact zeros. */
        store(extra + SCALE * width + v * LANES,
              choose((bits)(energies[v] == 0), splat(0), scale_for(energy)));
    }
    for (int64_t at = 0; at < depth * width; at += width)
        for (int64_t v = 0; v < vectors; v++)
            store(to + at + v * LANES, load(from + at + v * LANES) * factors[v]);
}

/* ---- The tile ---- */

/* Three steps of one row, which start `at` bytes into it. On Zen 4 a broadcast into a register
 * takes an adder's turn, so each instruction makes its own. */
INLINE bits add_three_products(bits sum, const char *row, int64_t at, const floats *w)
{
#ifdef __AVX512F__
    floats first, second;
    __asm__ volatile(
        "vaddps (%[row],%[at])%{1to16%}, %[w1], %[first]\n"
        "vfmadd231ps 8(%[row],%[at])%{1to16%}, %[w2], %[sum]\n"
        "vaddps 4(%[row],%[at])%{1to16%}, %[w0], %[second]\n"
        "vfmadd231ps %[first], %[second], %[sum]"
        : [sum] "+v"(sum), [first] "=&v"(first), [second] "=&v"(second)
        : [row] "r"(row), [at] "r"(at), [w0] "v"(w[0]), [w1] "v"(w[1]), [w2] "v"(w[2]));
    return sum;
#else
    const float *a = (const float *)(row + at);
    return (bits)multiply_add(a[0] + w[1], a[1] + w[0],
                              multiply_add(splat(a[2]), w[2], (floats)sum));
#endif
}

INLINE bits add_one_product(bits sum, const char *row, int64_t at, floats w)
{
#ifdef __AVX512F__
    __asm__ volatile("vfmadd231ps (%[row],%[at])%{1to16%}, %[w], %[sum]"
                     : [sum] "+v"(sum)
                     : [row] "r"(row), [at] "r"(at), [w] "v"(w));
    return sum;
#else
    return dot(sum, (bits)splat(*(const float *)(row + at)), (bits)w);
#endif
}

/* Row r starts at firsts[r / 3] + r % 3 * stride, as there are too few registers to point at each.
 */
typedef struct {
    const char *firsts[TALLEST_TILE / TRIPLE];
    int64_t stride;
} tile_rows;

INLINE float operand_at(const tile_rows *a, const int r, int64_t k)
{
    return ((const float *)(a->firsts[r / TRIPLE] + r % TRIPLE * a->stride))[k];
}

INLINE void add_triple(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                       const float *w)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        floats weights[TRIPLE];
        UNROLL
        for (int64_t i = 0; i < TRIPLE; i++)
            weights[i] = load(w + (i * vectors + v) * LANES);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] = add_three_products(sums[r][v], a->firsts[r / TRIPLE],
                                            r % TRIPLE * a->stride + k * SN_STEP_BYTES, weights);
    }
}

INLINE void add_step(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                     const float *w)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const floats weights = load(w + v * LANES);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] = add_one_product(sums[r][v], a->firsts[r / TRIPLE],
                                         r % TRIPLE * a->stride + k * SN_STEP_BYTES, weights);
    }
}

INLINE float most_joint_scale(const sn_gemm *job)
{
    return job->is_magnified ? MOST_MAGNIFIED_JOINT_SCALE : MOST_JOINT_SCALE;
}

INLINE void sum_tile(const sn_gemm *job, tile sums, const int rows, const int vectors, int64_t row,
                     int64_t col, prefetcher *ahead)
{
    const int64_t depth = job->steps - EXTRA_STEPS, width = (int64_t)vectors * LANES;
    const float *w = (const float *)panel_at(job, col), *column_extra = w + depth * width;
    tile_rows a;
    a.stride = job->a_stride;
    UNROLL
    for (int r = 0; r < TALLEST_TILE; r += TRIPLE)
        a.firsts[r / TRIPLE] = (const char *)job->a + (row + (r < rows ? r : 0)) * a.stride;
    bool is_paired =
        !isnan(operand_at(&a, 0, depth + CORRECTION) + column_extra[CORRECTION * width]);
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const floats joint =
            load(column_extra + SCALE * width + v * LANES) * operand_at(&a, 0, depth + SCALE);
        is_paired &= !lanes_where((bits)(joint > most_joint_scale(job)));
    }
    const bits keeps_correction = splat_bits(is_paired ? ~0U : 0);
    UNROLL
    for (int r = 0; r < rows; r++) {
        const float correction = operand_at(&a, r, depth + CORRECTION);
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = (bits)(load(column_extra + CORRECTION * width + v * LANES) + correction) &
                         keeps_correction;
    }
    int64_t k = 0;
    const int64_t paired = is_paired ? depth - depth % TRIPLE : 0;
    for (const int64_t end = ahead->input_step ? paired : 0; k < end; k += TRIPLE) {
        fetch_weights(ahead);
        fetch_input(ahead);
        add_triple(sums, rows, vectors, &a, k, w + k * width);
    }
    for (; k < paired; k += TRIPLE) {
        fetch_weights(ahead);
        add_triple(sums, rows, vectors, &a, k, w + k * width);
    }
    for (; k < depth; k++) {
        prefetch((uintptr_t)(w + k * width) + PLAIN_LEAD_BYTES);
        add_step(sums, rows, vectors, &a, k, w + k * width);
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        const float row_scale = operand_at(&a, r, depth + SCALE);
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = (bits)multiply_add((floats)sums[r][v] * row_scale,
                                            load(column_extra + SCALE * width + v * LANES),
                                            (floats)load_bias(job, col + v * LANES));
    }
}

/* ---- Parting a job, so that a tile's rows are all paired or all plain ---- */

static const float *row_extra(const sn_gemm *job, int64_t row)
{
    return (const float *)((const char *)job->a + row * job->a_stride) + job->steps - EXTRA_STEPS;
}

static float largest_column_scale(const sn_gemm *job)
{
    floats most = splat(0);
    for (int64_t col = 0; col < job->cols; col += PANEL_COLS) {
        const int64_t width = sn_min(PANEL_COLS, sn_round_up(job->cols - col, LANES));
        const float *scales =
            (const float *)panel_at(job, col) + (job->steps - EXTRA_STEPS + SCALE) * width;
        for (int64_t at = 0; at < width; at += LANES)
            most = at_least(most, load(scales + at));
    }
    float largest = 0;
    for (int lane = 0; lane < LANES; lane++)
        largest = most[lane] > largest ? most[lane] : largest;
    return largest;
}

static bool is_too_large(const sn_gemm *job, int64_t row, float column_scale)
{
    return row_extra(job, row)[SCALE] * column_scale > most_joint_scale(job);
}

static bool is_plain_row(const sn_gemm *job, int64_t row, float column_scale)
{
    return isnan(row_extra(job, row)[CORRECTION]) || is_too_large(job, row, column_scale);
}

static void run_alike_rows(const sn_gemm_config *config, const sn_gemm *job, float column_scale)
{
    for (int64_t first = 0, end = 1; first < job->rows; first = end++) {
        const bool is_plain = is_plain_row(job, first, column_scale);
        while (end < job->rows && is_plain_row(job, end, column_scale) == is_plain)
            end++;
        sn_gemm alike = *job;
        alike.rows = end - first;
        alike.a = (const char *)job->a + first * job->a_stride;
        alike.c = (float *)job->c + first * job->c_stride;
        if (job->residual)
            alike.residual = (const float *)job->residual + first * job->residual_stride;
        run_gemm(config, &alike);
    }
}

/* Each panel judges the rows by its own scales, as which panels share a job depends on threads. */
static void run_each_panel(const sn_gemm_config *config, const sn_gemm *job)
{
    for (int64_t col = 0; col < job->cols; col += PANEL_COLS) {
        sn_gemm panel = *job;
        panel.cols = sn_min(PANEL_COLS, job->cols - col);
        panel.w = panel_at(job, col);
        panel.c = (float *)job->c + col;
        if (job->bias)
            panel.bias = (const float *)job->bias + col;
        if (job->residual)
            panel.residual = (const float *)job->residual + col;
        run_alike_rows(config, &panel, largest_column_scale(&panel));
    }
}

static void run_fip(const sn_gemm_config *config, const sn_gemm *job)
{
    assert(!job->indirection && job->taps == 1 && job->steps > EXTRA_STEPS);
    const float column_scale = largest_column_scale(job);
    bool has_large_row = false;
    for (int64_t row = 0; row < job->rows; row++)
        has_large_row |= is_too_large(job, row, column_scale);
    if (has_large_row)
        run_each_panel(config, job);
    else
        run_alike_rows(config, job, column_scale);
}

const sn_gemm_config KERNEL(gemm_fip) = {
    .name = "fip " ISA_NAME,
    .operand_type = SN_FLOAT32,
    .depth_multiple = 1,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .needs_matrix = true,
    .extra_steps = EXTRA_STEPS,
    .prepare_rows = prepare_rows,
    .run = run_fip,
    .pack_steps = pack_steps,
    .winograd = &KERNEL(winograd_f32),
};
