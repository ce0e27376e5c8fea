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
    return add_product(sums, a, w);
}

#define HAS_OWN_SUMS
#ifdef HAS_FREE_BROADCASTS
#define TALLEST_TILE 10
#endif
#include "core/engine/kernels/gemm_tile.h"

/* The extra steps. A CORRECTION of NaN marks a plain row or panel. */
enum { CORRECTION, SCALE, EXTRA_STEPS };
enum { TRIPLE = 3, ROWS_AT_ONCE = 4, PLAIN_LEAD_BYTES = 4096 };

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

/* The sums of neighbouring lanes: those of `a`, then those of `b`. */
INLINE floats add_neighbours(floats a, floats b)
{
    const ints evens = { 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30 };
    return _mm512_permutex2var_ps(a, (__m512i)evens, b) +
           _mm512_permutex2var_ps(a, (__m512i)(evens + 1), b);
}

/* The sum of each vector's lanes, one after another. */
INLINE floats sum_each(const floats x[ROWS_AT_ONCE], const floats y[ROWS_AT_ONCE])
{
    const floats halves =
        add_neighbours(add_neighbours(add_neighbours(x[0], x[1]), add_neighbours(x[2], x[3])),
                       add_neighbours(add_neighbours(y[0], y[1]), add_neighbours(y[2], y[3])));
    return add_neighbours(halves, halves);
}

/* Where a pair ends, its first element, and elsewhere 0. `before` is the vector before `x`. */
INLINE floats firsts_of_pairs(floats before, floats x, unsigned pair_ends)
{
#ifdef __AVX512F__
    return (floats)_mm512_maskz_alignr_epi32((__mmask16)pair_ends, (__m512i)x, (__m512i)before,
                                             LANES - 1);
#else
    floats firsts;
    for (int lane = 0; lane < LANES; lane++)
        firsts[lane] = !(pair_ends >> lane & 1) ? 0 : lane > 0 ? x[lane - 1] : before[LANES - 1];
    return firsts;
#endif
}

typedef struct {
    floats squares[ROWS_AT_ONCE], products[ROWS_AT_ONCE], before[ROWS_AT_ONCE];
} row_sums;

INLINE void add_to_row_sums(row_sums *sums, const float *const *rows, int64_t at, int64_t count,
                            unsigned pair_ends)
{
    UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        const floats x = load_up_to(rows[r] + at, count);
        const floats firsts = firsts_of_pairs(sums->before[r], x, pair_ends);
        sums->squares[r] = multiply_add(x, x, sums->squares[r]);
        sums->products[r] = multiply_add(firsts, x, sums->products[r]);
        sums->before[r] = x;
    }
}

/* The rows' squared norms, and then the sums of the products of their pairs. */
INLINE floats measure_rows(const float *const *rows, int64_t depth)
{
    const int64_t paired = depth / TRIPLE * TRIPLE;
    row_sums sums = { 0 };
    unsigned pair_ends = 0x2492; /* every third lane, from the second */
    int64_t at = 0;
    for (; at + LANES <= paired; at += LANES) {
        add_to_row_sums(&sums, rows, at, LANES, pair_ends);
        pair_ends = (pair_ends >> 1 | pair_ends << 2) & 0xFFFF;
    }
    for (; at < depth; at += LANES) {
        const unsigned paired_lanes = (1U << sn_max(paired - at, 0)) - 1;
        add_to_row_sums(&sums, rows, at, depth - at, pair_ends & paired_lanes);
    }
    return sum_each(sums.squares, sums.products);
}

INLINE void scale_row(const float *from, int64_t depth, float factor, float *to)
{
    int64_t at = 0;
    for (; at + LANES <= depth; at += LANES)
        store(to + at, load(from + at) * factor);
    if (at < depth)
        store_part(to + at, load_part(from + at, depth - at) * factor, depth - at);
}

static void prepare_rows(const float *from, int64_t from_stride, int64_t rows, int64_t depth,
                         float *to, int64_t to_stride)
{
    assert(depth > 0 && to_stride >= depth + EXTRA_STEPS);
    const ints next_four = { 4, 5, 6, 7 };
    for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        const float *sources[ROWS_AT_ONCE];
        UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++)
            sources[r] = from + sn_min(first + r, rows - 1) * from_stride;
        const floats energies = measure_rows(sources, depth);
        const floats pairs = _mm512_permutexvar_ps((__m512i)next_four, energies);
        const bits is_paired =
            (bits)(energies >= LEAST_ENERGY) & (bits)(energies <= MOST_ROW_ENERGY);
        const floats scales = scale_for(choose(is_paired, energies, splat(1)));
        const floats factors = inverse_of_power(scales);
        const floats corrections = choose(is_paired, -pairs * factors * factors, splat(NAN));
        UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            if (first + r >= rows)
                break;
            float *row = to + (first + r) * to_stride;
            scale_row(sources[r], depth, factors[r], row);
            row[depth + CORRECTION] = corrections[r];
            row[depth + SCALE] = scales[r];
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
    const char *firsts[(TALLEST_TILE + TRIPLE - 1) / TRIPLE];
    int64_t stride;
} tile_rows;

INLINE float operand_at(const tile_rows *a, const int r, int64_t k)
{
    return ((const float *)(a->firsts[r / TRIPLE] + r % TRIPLE * a->stride))[k];
}

#ifdef HAS_FREE_BROADCASTS
/* In assembly, or gcc would keep a pointer for each row and step, and run out of registers. */
INLINE void broadcast_triple(const char *row, int64_t at, floats x[TRIPLE])
{
    __asm__ volatile("vbroadcastss 8(%[row],%[at]), %[third]\n"
                     "vbroadcastss (%[row],%[at]), %[first]\n"
                     "vbroadcastss 4(%[row],%[at]), %[second]"
                     : [first] "=v"(x[0]), [second] "=v"(x[1]), [third] "=v"(x[2])
                     : [row] "r"(row), [at] "r"(at));
}

INLINE void add_triple(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                       const float *w)
{
    floats weights[TRIPLE][PANEL_VECTORS];
    UNROLL
    for (int64_t i = 0; i < TRIPLE * vectors; i++)
        weights[i / vectors][i % vectors] = load(w + i * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        floats x[TRIPLE];
        broadcast_triple(a->firsts[r / TRIPLE], r % TRIPLE * a->stride + k * SN_STEP_BYTES, x);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const bits plain = dot(sums[r][v], (bits)x[2], (bits)weights[2][v]);
            sums[r][v] = dot(plain, (bits)(x[0] + weights[1][v]), (bits)(x[1] + weights[0][v]));
        }
    }
}
#else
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
#endif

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

INLINE const float *row_extra(const sn_gemm *job, int64_t row)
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
    return max_lanes(most);
}

INLINE bool is_too_large(const sn_gemm *job, int64_t row, float column_scale)
{
    return row_extra(job, row)[SCALE] * column_scale > most_joint_scale(job);
}

INLINE bool is_plain_row(const sn_gemm *job, int64_t row, float column_scale)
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
    /* The next call starts with the scales at the end of its weights, which would come too late. */
    for (uintptr_t back = CACHE_LINE; back <= EXTRA_STEPS * PANEL_COLS * sizeof(float);
         back += CACHE_LINE)
        prefetch(job->next_weights.start + (uintptr_t)job->next_weights.size - back);
    const float column_scale = largest_column_scale(job);
    bool has_large_row = false, has_plain_row = false;
    for (int64_t row = 0; row < job->rows; row++) {
        if (is_plain_row(job, row, column_scale)) {
            has_plain_row = true;
            has_large_row |= is_too_large(job, row, column_scale);
        }
    }
    if (has_large_row)
        run_each_panel(config, job);
    else if (has_plain_row)
        run_alike_rows(config, job, column_scale);
    else
        run_gemm(config, job);
}

#ifdef HAS_FREE_BROADCASTS
extern const sn_winograd_kernels sn_winograd_f32_avx512;
#define WINOGRAD sn_winograd_f32_avx512
#else
#define WINOGRAD KERNEL(winograd_f32)
#endif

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
    .winograd = &WINOGRAD,
};
