/* Groups of near-duplicates. The GEMM rules most pairs out, a block at a time, and the rest are
 * checked in doubles.
 *
 * It multiplies sketches: the first values of a unit vector, and then the length of the others. By
 * Cauchy-Schwarz the product of two sketches is never below the cosine, so no pair is lost. */
#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/cpu/target.h"
#include "core/measure/neighbours/neighbours.h"
#include "core/sys/pool.h"

#define BLOCK_PANELS 4
#define STRIP_TILES 4
#define SAMPLED_ROWS 256
/* A check in doubles costs about as much as a hundred pairs in the GEMM. */
#define SPARE_CHECKS_SHARE 0.001

typedef struct {
    const sn_vectors *vectors;
    double least_cosine;
    const sn_kernels *kernels;
    const sn_gemm_config *gemm;
    float *sketches; /* [count][depth] */
    int64_t depth;
    float least_product; /* the cosine, less what rounding may take off */
    int64_t block_cols, strip_rows, block_count;
    float *scratch; /* for each thread, a block's panels and a strip's products */
    int64_t scratch_floats;
    _Atomic int64_t *parents; /* a forest, in which a parent never comes after its child */
} search;

/* ---- Sketches ---- */

static double sum_squares(const float *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

static void write_sketch(const search *s, int64_t row, float *sketch)
{
    const int64_t size = s->vectors->size, kept = s->depth - 1;
    const float *values = s->vectors->values + row * size;
    const double length = sqrt(sum_squares(values, size));
    const bool has_direction = length > 0 && isfinite(length);
    for (int64_t i = 0; i < kept; i++)
        sketch[i] = has_direction ? (float)(values[i] / length) : 0;
    sketch[kept] =
        has_direction ? (float)(sqrt(sum_squares(values + kept, size - kept)) / length) : 0;
}

/* Among the pairs of some rows. `sketches` has room for SAMPLED_ROWS. */
static double share_of_spare_checks(const search *s, float *sketches)
{
    const int64_t count = sn_min(SAMPLED_ROWS, s->vectors->count);
    const int64_t step = s->vectors->count / count;
    int64_t spare = 0;
    for (int64_t a = 0; a < count; a++) {
        write_sketch(s, a * step, sketches + a * s->depth);
        for (int64_t b = 0; b < a; b++) {
            float product = 0;
            for (int64_t i = 0; i < s->depth; i++)
                product += sketches[a * s->depth + i] * sketches[b * s->depth + i];
            spare += product >= s->least_product &&
                     !(sn_vectors_cosine(s->vectors, a * step, b * step) >= s->least_cosine);
        }
    }
    return 2.0 * (double)spare / (double)(count * count);
}

/* The shortest sketch that lets few pairs through in vain. It bears only on the time. */
static void choose_depth(search *s, sn_arena *arena)
{
    const int64_t size = s->vectors->size;
    float *sample = sn_arena_array(arena, SAMPLED_ROWS * (size + 1), sizeof(float));
    for (int share = 8; sample && share > 1; share /= 2) {
        s->depth = size / share + 1;
        if (share_of_spare_checks(s, sample) <= SPARE_CHECKS_SHARE)
            return;
    }
    s->depth = size + 1;
}

/* ---- Groups, which threads join without a lock ---- */

static int64_t find_root(_Atomic int64_t *parents, int64_t row)
{
    for (int64_t parent = parents[row]; parent != row; parent = parents[row]) {
        const int64_t above = parents[parent];
        if (above != parent)
            parents[row] = above;
        row = above;
    }
    return row;
}

static void join(_Atomic int64_t *parents, int64_t a, int64_t b)
{
    for (;;) {
        a = find_root(parents, a);
        b = find_root(parents, b);
        int64_t later = sn_max(a, b);
        if (a == b || atomic_compare_exchange_strong(&parents[later], &later, sn_min(a, b)))
            return;
    }
}

/* ---- The search ---- */

static void check_row(const search *s, int64_t row, const float *products, int64_t first_col,
                      int64_t cols)
{
    if (s->kernels->max(products, cols) < s->least_product)
        return;
    for (int64_t col = sn_max(first_col, row + 1); col < first_col + cols; col++)
        if (products[col - first_col] >= s->least_product &&
            find_root(s->parents, row) != find_root(s->parents, col) &&
            sn_vectors_cosine(s->vectors, row, col) >= s->least_cosine)
            join(s->parents, row, col);
}

static void pack_block(const search *s, int64_t first_col, int64_t cols, float *panels)
{
    for (int64_t col = 0; col < cols; col += s->gemm->panel_cols) {
        const int64_t panel_cols = sn_min(s->gemm->panel_cols, cols - col);
        s->kernels->pack(&(sn_pack){ .cols = panel_cols,
                                     .width = sn_round_up(panel_cols, s->gemm->lanes),
                                     .taps = 1,
                                     .depth = s->depth,
                                     .from = s->sketches + (first_col + col) * s->depth,
                                     .col_stride = s->depth,
                                     .depth_stride = 1,
                                     .to = panels + col * s->depth });
    }
}

/* A block of vectors meets all that come before its end. */
static void search_block(const void *context, int64_t task, int thread)
{
    const search *s = context;
    const int64_t first_col = task * s->block_cols;
    const int64_t cols = sn_min(s->block_cols, s->vectors->count - first_col);
    float *panels = s->scratch + thread * s->scratch_floats;
    float *products = panels + s->block_cols * s->depth;
    pack_block(s, first_col, cols, panels);
    for (int64_t row = 0; row < first_col + cols; row += s->strip_rows) {
        const sn_gemm job = { .rows = sn_min(s->strip_rows, first_col + cols - row),
                              .cols = cols,
                              .taps = 1,
                              .steps = s->depth,
                              .a = s->sketches + row * s->depth,
                              .a_stride = s->depth * (int64_t)sizeof(float),
                              .w = panels,
                              .c = products,
                              .c_stride = cols,
                              .low = -INFINITY,
                              .high = INFINITY };
        s->gemm->run(s->gemm, &job);
        if (s->kernels->max(products, job.rows * cols) < s->least_product)
            continue;
        for (int64_t i = 0; i < job.rows; i++)
            check_row(s, row + i, products + i * cols, first_col, cols);
    }
}

static sn_status run_search(search *s, int threads, sn_arena *arena, sn_error *error)
{
    const int64_t count = s->vectors->count;
    choose_depth(s, arena);
    s->scratch_floats = sn_round_up(s->block_cols * (s->depth + s->strip_rows), SN_ALIGNMENT);
    const size_t scratch_bytes = (size_t)(threads * s->scratch_floats) * sizeof(float);
    s->scratch = sn_alloc(NULL, scratch_bytes);
    s->sketches = sn_arena_array(arena, count * s->depth, sizeof(float));
    s->parents = sn_arena_array(arena, count, sizeof *s->parents);
    sn_pool *pool = sn_pool_create(NULL, threads);
    const bool has_memory = s->scratch && s->sketches && s->parents && pool;
    for (int64_t row = 0; has_memory && row < count; row++) {
        write_sketch(s, row, s->sketches + row * s->depth);
        atomic_init(&s->parents[row], row);
    }
    if (has_memory)
        sn_parallel_for(pool, s->block_count, search_block, s);
    sn_pool_destroy(pool);
    sn_free(NULL, s->scratch, scratch_bytes);
    return has_memory ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_group_duplicates(const sn_vectors *vectors, double least_cosine, int threads,
                              const char *isa, int64_t *groups, sn_error *error)
{
    sn_target target;
    if (sn_target_open(&target, isa, error) != SN_OK)
        return error->status;
    if (vectors->count == 0)
        return SN_OK;
    const sn_gemm_config *gemm = target.kernels.gemm[SN_GEMM_F32];
    search s = {
        .vectors = vectors,
        .least_cosine = least_cosine,
        .kernels = &target.kernels,
        .gemm = gemm,
        .least_product = (float)(least_cosine - (double)(vectors->size + 4) * FLT_EPSILON),
        .block_cols = (int64_t)BLOCK_PANELS * gemm->panel_cols,
        .strip_rows = (int64_t)STRIP_TILES * gemm->tile_rows,
    };
    s.block_count = sn_divide_up(vectors->count, s.block_cols);
    threads = (int)sn_clamp(threads, 1, sn_min(s.block_count, SN_MAX_THREADS));
    sn_arena arena = { 0 };
    const sn_status status = run_search(&s, threads, &arena, error);
    for (int64_t row = 0; status == SN_OK && row < vectors->count; row++)
        groups[row] = find_root(s.parents, row);
    sn_arena_clear(&arena);
    return status;
}
