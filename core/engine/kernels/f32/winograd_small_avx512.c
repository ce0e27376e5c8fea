/* The products of F(4, 3) for a map of few tiles. Transformed weights would be four times as large,
 * and the layer would wait for them to come from memory. So each filter is transformed in
 * registers, a row of planes at a time, and serves four tiles there. */
#include "core/engine/kernels/entries.h"

enum { SIDE = 6, TAPS = 9, TILES = SN_SMALL_MAP_TILES };

/* The transform of winograd_forms.h, but for the factors below, which are applied to the sums. */
INLINE floats transform_line(const int plane, floats first, floats middle, floats last)
{
    const floats far = multiply_add(splat(4), last, first);
    switch (plane) {
    case 0:
        return first;
    case 1:
        return (first + last) + middle;
    case 2:
        return (first + last) - middle;
    case 3:
        return multiply_add(splat(2), middle, far);
    case 4:
        return multiply_add(splat(-2), middle, far);
    default:
        return last;
    }
}

static const float factors[SIDE] = { 1.0F / 4, -1.0F / 6, -1.0F / 6, 1.0F / 24, 1.0F / 24, 1 };

/* In assembly, or compilers would keep a pointer for each plane of each tile. */
INLINE floats add_product_at(floats sum, const float *tile, int64_t offset, floats weights)
{
#ifdef HAS_X86_REGISTERS
    __asm__ volatile("vfmadd231ps (%[tile],%[offset],4)%{1to16%}, %[weights], %[sum]"
                     : [sum] "+v"(sum)
                     : [tile] "r"(tile), [offset] "r"(offset), [weights] "v"(weights));
    return sum;
#else
    return multiply_add(splat(tile[offset]), weights, sum);
#endif
}

/* One filter's share of row `y` of the planes. */
INLINE void add_filter(floats sums[SIDE][TILES], const int y, const float *w,
                       const float *const *tiles, int64_t plane_stride)
{
    floats row[3];
    UNROLL
    for (int64_t x = 0; x < 3; x++)
        row[x] = transform_line(y, load(w + x * LANES), load(w + (3 + x) * LANES),
                                load(w + (6 + x) * LANES));
    UNROLL
    for (int x = 0; x < SIDE; x++) {
        const floats weights = transform_line(x, row[0], row[1], row[2]);
        UNROLL
        for (int t = 0; t < TILES; t++)
            sums[x][t] = add_product_at(sums[x][t], tiles[t], x * plane_stride, weights);
    }
}

/* Row `y` of the planes, for up to four tiles from `first`. Missing ones repeat the last. */
INLINE void multiply_row(const sn_winograd_products *job, const int y, int64_t first,
                         uintptr_t *ahead, uintptr_t ahead_step)
{
    const int64_t plane_stride = job->input_plane, count = sn_min(job->tiles - first, TILES);
    const float *tiles[TILES];
    UNROLL
    for (int t = 0; t < TILES; t++)
        tiles[t] = job->input + (int64_t)y * SIDE * plane_stride +
                   (first + sn_min(t, count - 1)) * job->pitch;
    floats sums[SIDE][TILES] = { 0 };
    const float *const end = job->w + job->depth * TAPS * LANES;
    for (const float *w = job->w; w < end; w += (int64_t)TAPS * LANES) {
        prefetch(*ahead);
        prefetch(*ahead + CACHE_LINE);
        *ahead += ahead_step;
        add_filter(sums, y, w, tiles, plane_stride);
        UNROLL
        for (int t = 0; t < TILES; t++)
            tiles[t]++;
    }
    FORGET(job);
    UNROLL
    for (int x = 0; x < SIDE; x++) {
        float *to = job->products + (y * SIDE + x) * job->product_plane + first * LANES;
        UNROLL
        for (int64_t t = 0; t < TILES; t++)
            if (t < count)
                store(to + t * LANES, sums[x][t] * (factors[y] * factors[x]));
    }
}

void KERNEL(winograd_products)(const sn_winograd_products *job)
{
    assert(job->tiles > 0 && job->depth > 0 && job->input && job->w && job->products);
    /* What follows the panel is fetched evenly meanwhile. */
    const int64_t panel_floats = job->depth * TAPS * LANES;
    uintptr_t ahead = (uintptr_t)job->w + (uintptr_t)panel_floats * sizeof(float);
    const uintptr_t step =
        TAPS * sizeof(floats) / SIDE / (uintptr_t)sn_divide_up(job->tiles, TILES);
    for (int64_t first = 0; first < job->tiles; first += TILES) {
        UNROLL
        for (int y = 0; y < SIDE; y++)
            multiply_row(job, y, first, &ahead, step);
    }
}
