/* Winograd's transforms of weights, inputs and products. Each takes the lines of a square one way,
 * and then the other. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/f32/winograd_forms.h"
#include "core/engine/kernels/typed.h"

/* One row of planes at a time: more streams than that would evict each other from the cache. */
INLINE void weights_row(const sn_winograd_form form, const int y, const float *from, int64_t count,
                        float *to)
{
    const int side = sn_winograd_weights(form), taps = sn_winograd_taps(form);
    for (int64_t at = 0; y < side && at < count; at += LANES) {
        floats row[MOST_TAPS], line[MOST_WEIGHTS];
        UNROLL
        for (int x = 0; x < taps; x++) {
            floats column[MOST_TAPS];
            UNROLL
            for (int i = 0; i < taps; i++)
                column[i] = load(from + (taps * i + x) * count + at);
            transform_weights(form, column, line);
            row[x] = line[y];
        }
        transform_weights(form, row, line);
        UNROLL
        for (int x = 0; x < side; x++)
            store(to + (y * side + x) * count + at, line[x]);
    }
}

void KERNEL(winograd_weights)(sn_winograd_form form, const float *from, int64_t count, float *to)
{
    UNROLL
    for (int y = 0; y < MOST_WEIGHTS; y++) {
        if (form == SN_WINOGRAD_STRIDED)
            weights_row(SN_WINOGRAD_STRIDED, y, from, count, to);
        else if (form == SN_WINOGRAD_4)
            weights_row(SN_WINOGRAD_4, y, from, count, to);
        else if (form == SN_WINOGRAD_WIDE)
            weights_row(SN_WINOGRAD_WIDE, y, from, count, to);
        else if (form == SN_WINOGRAD_WIDEST)
            weights_row(SN_WINOGRAD_WIDEST, y, from, count, to);
        else
            weights_row(SN_WINOGRAD_2, y, from, count, to);
    }
}

INLINE void store_line(float *to, int64_t stride, const floats *line, const int count)
{
    FORGET(to);
    UNROLL
    for (int64_t i = 0; i < count; i++)
        store(to + i * stride, line[i]);
}

/* The planes of columns `first` to `end - 1`. */
INLINE void input_columns(const sn_winograd_form form, const sn_type type,
                          const sn_winograd_input *job, int64_t channel, int64_t lanes,
                          const int first, const int end)
{
    const void *const *pixels = job->pixels;
    const int64_t row_step = job->row_step, plane_stride = job->plane_stride;
    float *to = (float *)job->to + first * plane_stride + channel;
    const int side = sn_winograd_inputs(form);
    floats halfway[MOST_WEIGHTS][MOST_WEIGHTS], line[MOST_WEIGHTS];
    UNROLL
    for (int y = 0; y < side; y++, pixels += row_step) {
        FORGET(pixels);
        UNROLL
        for (int x = 0; x < side; x++)
            line[x] = load_typed(type, pixels[x], channel, lanes);
        transform_input(form, line, halfway[y]);
    }
    UNROLL
    for (int x = first; x < end; x++, to += plane_stride) {
        floats column[MOST_WEIGHTS];
        UNROLL
        for (int y = 0; y < side; y++)
            column[y] = halfway[y][x];
        transform_input(form, column, line);
        store_line(to, side * plane_stride, line, side);
    }
}

/* Odd lines and columns pass through the strided transform as they are, so only the pixels that are
 * even both ways need keeping between its two directions. */
INLINE void input_strided(const sn_type type, const sn_winograd_input *job, int64_t channel,
                          int64_t lanes)
{
    enum { SIDE = MOST_INPUTS, EVEN = SIDE / 2 + 1 };
    const int64_t row_step = job->row_step, plane_stride = job->plane_stride;
    const void *const *pixels = job->pixels;
    float *const planes = (float *)job->to + channel;
    floats halfway[EVEN][EVEN], line[SIDE] = { 0 }, out[SIDE];
    UNROLL
    for (int y = 0; y < SIDE; y++, pixels += row_step) {
        FORGET(pixels);
        UNROLL
        for (int x = 0; x < SIDE; x += 2 - y % 2)
            line[x] = load_typed(type, pixels[x], channel, lanes);
        transform_strided_input(line, out);
        if (y % 2)
            store_line(planes + (int64_t)(EVEN + y / 2) * SIDE * plane_stride, plane_stride, out,
                       SIDE);
        UNROLL
        for (int x = 0; x < EVEN; x++)
            halfway[y / 2][x] = y % 2 ? halfway[y / 2][x] : out[x];
    }
    UNROLL
    for (int x = 0; x < SIDE; x++) {
        pixels = job->pixels;
        FORGET(pixels);
        UNROLL
        for (int64_t y = 0; y < SIDE; y += 2)
            line[y] = x < EVEN ? halfway[y / 2][x]
                               : load_typed(type, pixels[y * row_step + 2L * (x - EVEN) + 1],
                                            channel, lanes);
        transform_strided_input(line, out);
        store_line(planes + x * plane_stride, SIDE * plane_stride, out, EVEN);
    }
}

/* Loading pixels again costs less than storing halfway results, so the columns are taken in as many
 * parts as the registers ask for. */
INLINE void input_vector(const sn_winograd_form form, const sn_type type,
                         const sn_winograd_input *job, int64_t channel, int64_t lanes)
{
    if (form == SN_WINOGRAD_STRIDED) {
        input_strided(type, job, channel, lanes);
        return;
    }
    const int side = sn_winograd_inputs(form);
    const int part = form != SN_WINOGRAD_4 || TILE_VECTORS < 4 ? side : 3;
    UNROLL
    for (int first = 0; first < side; first += part)
        input_columns(form, type, job, channel, lanes, first, first + part);
}

INLINE void input_channels(const sn_winograd_form form, const sn_type type,
                           const sn_winograd_input *shared)
{
    const sn_winograd_input job = *shared; /* a copy, which the stores cannot be changing */
    assert(sn_winograd_inputs(job.form) == sn_winograd_inputs(form) && job.type == type);
    int64_t channel = 0;
    for (; channel + LANES <= job.channels; channel += LANES)
        input_vector(form, type, &job, channel, LANES);
    if (channel < job.channels)
        input_vector(form, type, &job, channel, job.channels - channel);
}

INLINE void input_any_form(const sn_type type, const sn_winograd_input *job)
{
    if (job->form == SN_WINOGRAD_STRIDED)
        input_channels(SN_WINOGRAD_STRIDED, type, job);
    else if (job->form == SN_WINOGRAD_4)
        input_channels(SN_WINOGRAD_4, type, job);
    else if (job->form == SN_WINOGRAD_WIDE || job->form == SN_WINOGRAD_WIDEST)
        input_channels(SN_WINOGRAD_WIDE, type, job);
    else
        input_channels(SN_WINOGRAD_2, type, job);
}

static void input_tile(const sn_winograd_input *job)
{
    if (job->type == SN_FLOAT32)
        input_any_form(SN_FLOAT32, job);
    else
        input_any_form(SN_BFLOAT16, job);
}

/* The transforms mix a whole tile, so each output is off by about 1e-6 of the tile's norm. That is
 * too much for an output that is far smaller than the norm, in either of two ways. These ratios are
 * squared: 256 keeps an output within the accuracy bound, and 8,192 tells a zero from noise. */
#define BOUND_RATIO 0x1p16F
#define NOISE_RATIO 0x1p26F
#define WIDE_PENALTY 8 /* squared too: the forms of seven points are off by so much more */

/* Products that have been transformed down their columns. */
typedef floats halfway_sums[MOST_INPUTS][MOST_OUTPUTS];
typedef floats tile_sums[MOST_OUTPUTS][MOST_OUTPUTS];

/* A large pixel that meets only weights of zero shows in no output, but its rounding does. One row
 * and one column of the planes, the witnesses, see every pixel that is mixed with others. Returns
 * their energy, which joins that of the outputs. */
INLINE floats transform_columns(const sn_winograd_form form, const sn_winograd_output *job,
                                int64_t channel, halfway_sums halfway)
{
    const int side = sn_winograd_inputs(form), witness = witness_of(form);
    floats energies[2] = { splat(0), splat(0) };
    const float *from = (const float *)job->from + channel;
    UNROLL
    for (int x = 0; x < side; x++, from += job->plane_stride) {
        FORGET(from);
        floats line[MOST_INPUTS];
        UNROLL
        for (int64_t y = 0; y < side; y++)
            line[y] = load(from + y * side * job->plane_stride);
        UNROLL
        for (int y = 0; y < side; y++) {
            const floats product = x == witness && y == witness ? line[y] * gain_of(form) : line[y];
            if (x == witness || y == witness)
                energies[x == witness] = multiply_add(product, product, energies[x == witness]);
        }
        HOLD(energies[0]);
        HOLD(energies[1]);
        transform_output(form, line, halfway[x]);
    }
    return energies[0] + energies[1];
}

INLINE void transform_row(const sn_winograd_form form, halfway_sums halfway, const int y,
                          floats *sums)
{
    floats line[MOST_INPUTS];
    UNROLL
    for (int x = 0; x < sn_winograd_inputs(form); x++)
        line[x] = halfway[x][y];
    transform_output(form, line, sums);
}

static bool is_half_of(unsigned some, unsigned all)
{
    return some != 0 && 2 * __builtin_popcount(some) >= __builtin_popcount(all);
}

/* Any channel can come near zero by chance. A window that is much quieter than its neighbours shows
 * in most channels at once. Only where no later layer will mix them does each channel count. */
static bool has_drowned_output(const sn_winograd_output *job, int64_t channel, tile_sums sums,
                               floats energy)
{
    if (lanes_where(~(bits)(energy < INFINITY)))
        return true;
    const unsigned live = lanes_where((bits)(energy > 0));
    const unsigned large = lanes_where((bits)(energy > BOUND_RATIO));
    const floats bias = load((const float *)job->bias + channel);
    for (int y = 0; y < job->height; y++)
        for (int x = 0; x < job->width; x++) {
            const floats result = sums[y][x] + bias;
            if (job->is_last && lanes_where((bits)(energy > (result * result + 1) * BOUND_RATIO)))
                return true;
            const floats square = sums[y][x] * sums[y][x];
            if (is_half_of(lanes_where((bits)(energy > (square + 1) * BOUND_RATIO)), large) ||
                is_half_of(lanes_where((bits)(energy > square * NOISE_RATIO)), live))
                return true;
        }
    return false;
}

/* The usual path does not keep its sums, so they are worked out again. */
INLINE bool is_drowned_as(const sn_winograd_form form, const sn_winograd_output *job,
                          int64_t channel, floats energy)
{
    halfway_sums halfway;
    tile_sums sums;
    transform_columns(form, job, channel, halfway);
    for (int y = 0; y < sn_winograd_outputs(form); y++)
        transform_row(form, halfway, y, sums[y]);
    return has_drowned_output(job, channel, sums, energy);
}

__attribute__((noinline)) static bool is_drowned(const sn_winograd_output *job, int64_t channel,
                                                 floats energy)
{
    if (job->form == SN_WINOGRAD_STRIDED)
        return is_drowned_as(SN_WINOGRAD_STRIDED, job, channel, energy);
    if (job->form == SN_WINOGRAD_4)
        return is_drowned_as(SN_WINOGRAD_4, job, channel, energy);
    if (job->form == SN_WINOGRAD_WIDE)
        return is_drowned_as(SN_WINOGRAD_WIDE, job, channel, energy);
    if (job->form == SN_WINOGRAD_WIDEST)
        return is_drowned_as(SN_WINOGRAD_WIDEST, job, channel, energy);
    return is_drowned_as(SN_WINOGRAD_2, job, channel, energy);
}

/* The part of a tile to write. Its fields are constants for a whole one. */
typedef struct {
    int side, height, width;
    int64_t channel, lanes;
    bool has_residual, clamps;
} tile_part;

INLINE void write_row(const sn_winograd_output *job, const tile_part part, const int y,
                      const floats *sums)
{
    const floats bias = load((const float *)job->bias + part.channel);
    float *out = (float *)job->out + y * job->out_row_stride + part.channel;
    const int64_t out_stride = job->out_stride;
    const int64_t residual_at = y * job->residual_row_stride + part.channel;
    floats x[MOST_OUTPUTS];
    UNROLL
    for (int i = 0; i < part.side; i++) {
        x[i] = sums[i] + bias;
        if (part.has_residual && i < part.width)
            x[i] += load_up_to(
                (const float *)job->residual + residual_at + i * job->residual_stride, part.lanes);
    }
    if (part.clamps) {
        UNROLL
        for (int i = 0; i < part.side; i++)
            x[i] = clamp(x[i], splat(job->low), splat(job->high));
    }
    FORGET(out);
    UNROLL
    for (int i = 0; i < part.side; i++)
        if (i < part.width)
            store_up_to(out + i * out_stride, x[i], part.lanes);
}

/* Rows are written as they come, unless that could overwrite a residual that is needed again. */
INLINE bool output_vector(const sn_winograd_form form, const sn_winograd_output *job,
                          const tile_part part)
{
    halfway_sums halfway;
    tile_sums sums;
    FORGET(job);
    floats energies[2] = { transform_columns(form, job, part.channel, halfway), splat(0) };
    floats least = splat(BOUND_RATIO / NOISE_RATIO);
    UNROLL
    for (int y = 0; y < part.side; y++) {
        transform_row(form, halfway, y, sums[y]);
        floats row_least = splat(INFINITY);
        UNROLL
        for (int x = 0; x < part.side; x++) {
            const floats square = sums[y][x] * sums[y][x];
            energies[x % 2] += square;
            if (x < part.width)
                row_least = x == 0 ? square : at_most(row_least, square);
        }
        if (y < part.height)
            least = at_most(least, row_least);
        HOLD(energies[0]);
        HOLD(energies[1]);
        if (y < part.height && !part.has_residual)
            write_row(job, part, y, sums[y]);
    }
    floats energy = energies[0] + energies[1];
    if (sn_winograd_taps(form) > 3)
        energy *= WIDE_PENALTY;
    if (lanes_where(~(bits)(energy <= least * NOISE_RATIO)) &&
        is_drowned(job, part.channel, energy))
        return false;
    UNROLL
    for (int y = 0; y < part.side; y++)
        if (y < part.height && part.has_residual)
            write_row(job, part, y, sums[y]);
    return true;
}

INLINE int64_t output_channels(const sn_winograd_form form, const bool has_residual,
                               const sn_winograd_output *job)
{
    const int side = sn_winograd_outputs(form);
    assert(job->height > 0 && job->height <= side && job->width > 0 && job->width <= side);
    const bool is_whole = job->height == side && job->width == side;
    const bool clamps = job->low > -INFINITY || job->high < INFINITY;
    const int64_t channels = job->channels;
    int64_t at = 0;
    for (; is_whole && at + LANES <= channels; at += LANES)
        if (!output_vector(form, job,
                           (tile_part){ side, side, side, at, LANES, has_residual, clamps }))
            return at;
    for (; at < channels; at += LANES)
        if (!output_vector(form, job,
                           (tile_part){ side, job->height, job->width, at, channels - at,
                                        has_residual, clamps }))
            return at;
    return channels;
}

INLINE int64_t output_any_form(const bool has_residual, const sn_winograd_output *job)
{
    if (job->form == SN_WINOGRAD_STRIDED)
        return output_channels(SN_WINOGRAD_STRIDED, has_residual, job);
    if (job->form == SN_WINOGRAD_4)
        return output_channels(SN_WINOGRAD_4, has_residual, job);
    if (job->form == SN_WINOGRAD_WIDE)
        return output_channels(SN_WINOGRAD_WIDE, has_residual, job);
    if (job->form == SN_WINOGRAD_WIDEST)
        return output_channels(SN_WINOGRAD_WIDEST, has_residual, job);
    return output_channels(SN_WINOGRAD_2, has_residual, job);
}

static int64_t output_tile(const sn_winograd_output *job)
{
    return job->residual ? output_any_form(true, job) : output_any_form(false, job);
}

const sn_winograd_kernels KERNEL(winograd_f32) = { input_tile, output_tile };
