/* Winograd's transforms at the points 0, 1, -1 and infinity, and for m = 4 also 2 and -2. Each is
 * one-dimensional, and is applied down the columns and then along the rows. */
#include "core/kernels/entries.h"

enum { LARGEST = 6 };

INLINE floats times_plus(float factor, floats x, floats addend)
{
    return multiply_add(splat(factor), x, addend);
}

INLINE void transform_weights(const int m, const floats *g, floats *out)
{
    const floats ends = g[0] + g[2];
    out[m + 1] = g[2];
    if (m == 2) {
        out[0] = g[0];
        out[1] = (ends + g[1]) * 0.5F;
        out[2] = (ends - g[1]) * 0.5F;
        return;
    }
    const floats even = times_plus(1.0F / 24, g[0], g[2] * (1.0F / 6));
    out[0] = g[0] * 0.25F;
    out[1] = (ends + g[1]) * (-1.0F / 6);
    out[2] = (ends - g[1]) * (-1.0F / 6);
    out[3] = times_plus(1.0F / 12, g[1], even);
    out[4] = times_plus(-1.0F / 12, g[1], even);
}

INLINE void transform_input(const int m, const floats *d, floats *out)
{
    if (m == 2) {
        out[0] = d[0] - d[2];
        out[1] = d[1] + d[2];
        out[2] = d[2] - d[1];
        out[3] = d[1] - d[3];
        return;
    }
    const floats even_near = times_plus(-4, d[2], d[4]), odd_near = times_plus(-4, d[1], d[3]);
    const floats even_far = d[4] - d[2], odd_far = d[3] - d[1];
    out[0] = times_plus(4, d[0] - d[2], even_far);
    out[1] = even_near + odd_near;
    out[2] = even_near - odd_near;
    out[3] = times_plus(2, odd_far, even_far);
    out[4] = times_plus(-2, odd_far, even_far);
    out[5] = times_plus(-4, odd_far, d[5] - d[3]);
}

INLINE void transform_output(const int m, const floats *p, floats *out)
{
    const floats even_near = p[1] + p[2], odd_near = p[1] - p[2];
    if (m == 2) {
        out[0] = p[0] + even_near;
        out[1] = odd_near - p[3];
        return;
    }
    const floats even_far = p[3] + p[4], odd_far = p[3] - p[4];
    out[0] = p[0] + even_near + even_far;
    out[1] = times_plus(2, odd_far, odd_near);
    out[2] = times_plus(4, even_far, even_near);
    out[3] = times_plus(8, odd_far, odd_near + p[5]);
}

/* One row of planes at a time: more streams than that would evict each other from the cache. */
INLINE void weights_row(const int m, const int y, const float *from, int64_t count, float *to)
{
    for (int64_t at = 0; at < count; at += LANES) {
        floats row[3], line[LARGEST];
        UNROLL
        for (int x = 0; x < 3; x++) {
            floats column[3];
            UNROLL
            for (int i = 0; i < 3; i++)
                column[i] = load(from + (3 * i + x) * count + at);
            transform_weights(m, column, line);
            row[x] = line[y];
        }
        transform_weights(m, row, line);
        UNROLL
        for (int x = 0; x < m + 2; x++)
            store(to + (y * (m + 2) + x) * count + at, line[x]);
    }
}

void KERNEL(winograd_weights)(int m, const float *from, int64_t count, float *to)
{
    UNROLL
    for (int y = 0; y < LARGEST; y++) {
        if (m == 4)
            weights_row(4, y, from, count, to);
        else if (y < 4)
            weights_row(2, y, from, count, to);
    }
}

INLINE void input_vector(const int m, const float *const *pixels, int64_t row_step, int64_t channel,
                         int64_t lanes, float *to, int64_t plane_stride)
{
    floats halfway[LARGEST][LARGEST], line[LARGEST];
    for (int y = 0; y < m + 2; y++, pixels += row_step) {
        UNROLL
        for (int x = 0; x < m + 2; x++)
            line[x] = load_up_to(pixels[x] + channel, lanes);
        transform_input(m, line, halfway[y]);
    }
    for (int x = 0; x < m + 2; x++, to += plane_stride) {
        floats column[LARGEST];
        UNROLL
        for (int y = 0; y < m + 2; y++)
            column[y] = halfway[y][x];
        transform_input(m, column, line);
        UNROLL
        for (int64_t y = 0; y < m + 2; y++)
            store(to + y * (m + 2) * plane_stride + channel, line[y]);
    }
}

INLINE void input_tile(const int m, const float *const *pixels, int64_t row_step, int64_t channels,
                       float *to, int64_t plane_stride)
{
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES)
        input_vector(m, pixels, row_step, channel, LANES, to, plane_stride);
    if (channel < channels)
        input_vector(m, pixels, row_step, channel, channels - channel, to, plane_stride);
}

void KERNEL(winograd_input)(int m, const float *const *pixels, int64_t row_step, int64_t channels,
                            float *to, int64_t plane_stride)
{
    if (m == 4)
        input_tile(4, pixels, row_step, channels, to, plane_stride);
    else
        input_tile(2, pixels, row_step, channels, to, plane_stride);
}

INLINE void output_vector(const int m, const sn_winograd_output *job, int64_t channel,
                          int64_t lanes, int width)
{
    floats halfway[LARGEST][LARGEST], line[LARGEST];
    const float *from = job->from + channel;
    for (int x = 0; x < m + 2; x++, from += job->plane_stride) {
        UNROLL
        for (int64_t y = 0; y < m + 2; y++)
            line[y] = load(from + y * (m + 2) * job->plane_stride);
        transform_output(m, line, halfway[x]);
    }
    const floats bias = load(job->bias + channel), low = splat(job->low), high = splat(job->high);
    for (int y = 0; y < job->height; y++) {
        floats row[LARGEST];
        UNROLL
        for (int x = 0; x < m + 2; x++)
            row[x] = halfway[x][y];
        transform_output(m, row, line);
        const int64_t residual_at = y * job->residual_row_stride + channel;
        float *out = job->out + y * job->out_row_stride + channel;
        UNROLL
        for (int x = 0; x < m; x++) {
            if (x >= width)
                break;
            floats sum = line[x] + bias;
            if (job->residual)
                sum += load_up_to(job->residual + residual_at + x * job->residual_stride, lanes);
            store_up_to(out + x * job->out_stride, clamp(sum, low, high), lanes);
        }
    }
}

INLINE void output_tile(const int m, const sn_winograd_output *shared)
{
    const sn_winograd_output job = *shared; /* a copy, which the stores cannot be changing */
    int64_t channel = 0;
    for (; job.width == m && channel + LANES <= job.channels; channel += LANES)
        output_vector(m, &job, channel, LANES, m);
    for (; channel < job.channels; channel += LANES)
        output_vector(m, &job, channel, job.channels - channel, job.width);
}

void KERNEL(winograd_output)(const sn_winograd_output *job)
{
    if (job->m == 4)
        output_tile(4, job);
    else
        output_tile(2, job);
}
