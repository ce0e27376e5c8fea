/* Bilinear sampling. Vectors run across points to find their pixels, and then across channels. */
#include "core/engine/kernels/entries.h"

enum { CORNERS = 4, BATCH = 32 };

/* The two pixels on each side of a position along one axis. */
typedef struct {
    bits offsets[2], is_outside[2];
    floats weights[2];
} axis_taps;

/* The corners of a batch of points. An offset is negative for a corner that is outside. */
typedef struct {
    int32_t offsets[CORNERS][BATCH];
    float weights[CORNERS][BATCH];
} corners;

INLINE axis_taps taps_along(const sn_grid_sample *job, floats position, int64_t size,
                            int64_t stride)
{
    const float last = (float)(size - 1);
    const float half_span = (job->align_corners ? last : (float)size) / 2;
    const floats unbounded = multiply_add(position, splat(half_span), splat(last / 2));
    /* Further out, both pixels are outside all the same. The half keeps both weights from 0, which
     * would turn an infinite border into NaN. */
    const floats at = clamp_or_low(unbounded, splat(-1.5F), splat(last + 1.5F));
    const floats whole = __builtin_convertvector(__builtin_convertvector(at, ints), floats);
    /* On a large image `at` has few digits after the point. The products of the position's two
     * halves are exact, and have them all. */
    const floats high = (floats)((bits)position & ~0xFFFU);
    const floats coarse = multiply_add(high, splat(half_span), last / 2 - whole);
    const floats rest = choose((bits)(at == unbounded),
                               multiply_add(position - high, splat(half_span), coarse), at - whole);
    const floats before = choose((bits)(rest < 0), whole - 1, whole);
    const floats fraction = choose((bits)(rest < 0), rest + 1, rest);
    axis_taps taps = { .weights = { 1 - fraction, fraction } };
    UNROLL
    for (int side = 0; side < 2; side++) {
        const floats pixel = before + (float)side, nearest = clamp(pixel, splat(0), splat(last));
        taps.offsets[side] = (bits) __builtin_convertvector(nearest, ints) * (uint32_t)stride;
        taps.is_outside[side] = job->zeros ? (bits)(pixel != nearest) : splat_bits(0);
    }
    return taps;
}

INLINE void find_corners(const sn_grid_sample *job, int64_t first, int64_t count, corners *found)
{
    for (int64_t at = 0; at < count; at += LANES) {
        const axis_taps x = taps_along(job, load_up_to(job->xs + first + at, count - at),
                                       job->width, job->pixel_stride);
        const axis_taps y = taps_along(job, load_up_to(job->ys + first + at, count - at),
                                       job->height, job->line_stride);
        UNROLL
        for (int corner = 0; corner < CORNERS; corner++) {
            const int row = corner / 2, col = corner % 2;
            const bits offsets =
                (y.offsets[row] + x.offsets[col]) | y.is_outside[row] | x.is_outside[col];
            memcpy(&found->offsets[corner][at], &offsets, sizeof offsets);
            store(&found->weights[corner][at], y.weights[row] * x.weights[col]);
        }
    }
}

INLINE floats blend_corners(const float *const *pixels, const floats *weights, int64_t channel,
                            int64_t lanes)
{
    floats sum = splat(0);
    UNROLL
    for (int corner = 0; corner < CORNERS; corner++)
        sum = multiply_add(load_up_to(pixels[corner] + channel, lanes), weights[corner], sum);
    return sum;
}

INLINE void sample_point(const sn_grid_sample *job, const corners *found, int64_t point, float *out)
{
    const float *pixels[CORNERS];
    floats weights[CORNERS];
    UNROLL
    for (int corner = 0; corner < CORNERS; corner++) {
        const int32_t offset = found->offsets[corner][point];
        pixels[corner] = offset < 0 ? job->zeros : job->image + offset;
        weights[corner] = splat(found->weights[corner][point]);
    }
    int64_t channel = 0;
    for (; channel + LANES <= job->channels; channel += LANES)
        store(out + channel, blend_corners(pixels, weights, channel, LANES));
    const int64_t rest = job->channels % LANES;
    if (rest > 0)
        store_part(out + channel, blend_corners(pixels, weights, channel, rest), rest);
}

void KERNEL(grid_sample)(const sn_grid_sample *shared)
{
    const sn_grid_sample job = *shared; /* a copy, which the stores cannot be changing */
    assert(job.channels > 0);
    assert(sn_fits_grid_sample(job.height, job.line_stride, job.width, job.pixel_stride));
    for (int64_t first = 0; first < job.count; first += BATCH) {
        const int64_t count = sn_min(BATCH, job.count - first);
        corners found;
        find_corners(&job, first, count, &found);
        for (int64_t point = 0; point < count; point++)
            sample_point(&job, &found, point, job.out + (first + point) * job.out_stride);
    }
}
