/* Chooses a site's range, and a divisor for each of its channels, for the least error in the
 * outputs of its layers. That error has three parts: rounding the tensor, clipping it, and rounding
 * the weights. Dividing the channels down to one size lessens the first two, and may raise the
 * third, as the weights are multiplied in return. */
#include <float.h>
#include <math.h>

#include "core/base/numbers.h"
#include "core/quantize/parts.h"

/* The ends of the range that are tried, each this share of the one before. */
enum { ENDS_TRIED = 40 };
#define END_RATIO 0.94F
/* The first lies this many spreads past the farthest tail's base. */
#define FARTHEST_SPREADS 10

/* A channel's extent lies this many spreads past its tail's base. */
#define EXTENT_SPREADS 2
/* Neighbours are alike, so a peak in a map of N values comes with N to this power of them. */
#define CLUSTER_POWER 0.2F

/* A channel whose error would be below this share of the usual one gets room to spare, which costs
 * almost nothing, and keeps it whole on inputs where it is larger than in calibration. */
#define SPARE_ROOM 0.25
#define WIDEST_DIVISORS 0x1p24F

/* The share of the error that equalizing must leave at most, as it costs a multiplication. */
#define WORTHWHILE 0.85
#define WORTHWHILE_WITH_OTHER_READERS 0.6

/* A divisor is extent^a / importance^b. */
static const struct {
    float a, b;
} equalizations[] = {
    { 0.25F, 0 }, { 0.5F, 0 }, { 0.75F, 0 }, { 1, 0 }, { 0.5F, 0.25F }, { 0.75F, 0.125F },
};

typedef struct {
    const sn_site *site;
    const sn_channel *channels;
    int64_t count;
    float values;  /* in one channel of one sample */
    float cluster; /* the values that come with each peak */
    /* For each channel. */
    float *importance; /* what an error of 1 in all its values adds to the outputs' error */
    float *extent;     /* the range that it would have on its own */
    float *divisors;
    float *extent_before_record, *divisors_before_record; /* had its farthest peak not been seen */
    /* For each layer. */
    float *const *matrices;
    double *layer_weights; /* 1 over the variance of its outputs */
} problem;

typedef struct {
    float ends[SN_SIDES];
    double error;
} range;

/* Adds each channel's squared weights to `sums`. */
static void sum_squared_weights(const sn_quantized_layer *layer, const float *matrix, float *sums)
{
    for (int64_t row = 0; row < layer->rows; row++) {
        const float *weights = &matrix[row * layer->cols];
        float *own = &sums[sn_first_channel_of(layer, row)];
        for (int64_t c = 0; c < layer->cols / layer->taps; c++)
            for (int64_t tap = 0; tap < layer->taps; tap++, weights++)
                own[c] += *weights * *weights;
    }
}

static void weigh_channels(problem *p, float *scratch)
{
    int index = 0;
    for (const sn_quantized_layer *layer = p->site->layers; layer;
         layer = layer->next_in_site, index++) {
        for (int64_t c = 0; c < p->count; c++)
            scratch[c] = 0;
        sum_squared_weights(layer, p->matrices[index], scratch);
        double variance = 0;
        for (int64_t c = 0; c < p->count; c++)
            variance += (double)scratch[c] * p->channels[c].variance;
        p->layer_weights[index] = variance > FLT_MIN && isfinite(variance) ? 1 / variance : 0;
        for (int64_t c = 0; p->layer_weights[index] > 0 && c < p->count; c++)
            p->importance[c] += (float)(scratch[c] / variance);
    }
    if (!p->site->has_other_readers || !p->site->replaces_value)
        return;
    double variance = 0;
    for (int64_t c = 0; c < p->count; c++)
        variance += p->channels[c].variance;
    for (int64_t c = 0; variance > FLT_MIN && c < p->count; c++)
        p->importance[c] += (float)(1 / variance);
}

/* ---- The three errors ---- */

/* The mean squared error of a channel's values, if they are cut at `end`. */
static double clipping_error(const problem *p, const sn_tail *tail, float end)
{
    const float spread = tail->spread;
    if (spread == 0)
        return 0;
    const float exponent = (tail->base - end) / spread;
    if (exponent < -20)
        return 0;
    return 2.0 * spread * spread * tail->rate * p->cluster / p->values * expf(fminf(exponent, 60));
}

/* The tails were fitted to the very samples that set the divisors, so they understate what another
 * sample will do. Each channel's record, against the divisor that it would have had without it,
 * stands for such a sample. */
static double side_error(const problem *p, int side, float end)
{
    const double weight = p->cluster / p->site->statistics.values;
    double error = 0;
    for (int64_t c = 0; c < p->count; c++) {
        const sn_channel *channel = &p->channels[c];
        const float surprise =
            fmaxf(channel->records[side] - end * p->divisors_before_record[c], 0);
        error +=
            p->importance[c] * (clipping_error(p, &channel->tails[side], end * p->divisors[c]) +
                                weight * surprise * surprise);
    }
    return error;
}

/* Times the square of the range's width, it is the error of rounding. Zeros are exact. */
static double rounding_factor(const problem *p)
{
    double sum = 0;
    for (int64_t c = 0; c < p->count; c++)
        sum += (double)p->importance[c] * p->channels[c].nonzero_share * p->divisors[c] *
               p->divisors[c];
    return sum / (12.0 * SN_ACTIVATION_STEPS * SN_ACTIVATION_STEPS);
}

/* A sample of the rows stands for all. */
static double weight_error(const problem *p, const sn_quantized_layer *layer, const float *matrix)
{
    enum { ROWS_SAMPLED = 128 };
    const int64_t step = layer->groups > 1 ? 1 : sn_divide_up(layer->rows, ROWS_SAMPLED);
    double error = 0;
    for (int64_t row = 0; row < layer->rows; row += step) {
        const float *weights = &matrix[row * layer->cols];
        const int64_t first = sn_first_channel_of(layer, row);
        float largest = 0;
        double variance = 0;
        for (int64_t c = first; c < first + layer->cols / layer->taps; c++) {
            const float divisor = p->divisors[c];
            for (int64_t tap = 0; tap < layer->taps; tap++, weights++)
                largest = fabsf(*weights) * divisor > largest ? fabsf(*weights) * divisor : largest;
            variance += p->channels[c].variance / (divisor * divisor);
        }
        error += (double)largest * largest * variance;
    }
    return error * (double)(step * layer->taps) / (12.0 * SN_LARGEST_WEIGHT * SN_LARGEST_WEIGHT);
}

/* ---- The range, for given divisors ---- */

/* The nearest end that leaves the hard bounds in, and the farthest that is worth trying. */
static void bound_side(const problem *p, int side, float *nearest, float *farthest)
{
    *nearest = *farthest = 0;
    for (int64_t c = 0; c < p->count; c++) {
        const sn_tail *tail = &p->channels[c].tails[side];
        const float reach = (tail->base + FARTHEST_SPREADS * tail->spread) / p->divisors[c];
        *farthest = fmaxf(*farthest, reach);
        *farthest = fmaxf(*farthest, p->channels[c].records[side] / p->divisors_before_record[c]);
        if (tail->spread == 0)
            *nearest = fmaxf(*nearest, reach);
    }
}

/* Moves one end inwards for as long as the error falls. Returns that side's clipping error. */
static double narrow_side(const problem *p, int side, float nearest, double rounding, range *r)
{
    const double other = r->ends[!side];
    double best = INFINITY, best_clipping = 0;
    float end = r->ends[side];
    for (int i = 0; i < ENDS_TRIED; i++) {
        const double clipping = side_error(p, side, end);
        const double error = clipping + rounding * (end + other) * (end + other);
        if (!(error < best))
            break;
        best = error;
        best_clipping = clipping;
        r->ends[side] = end;
        end = fmaxf(end * END_RATIO, nearest);
    }
    return best_clipping;
}

static range find_range(const problem *p)
{
    range r = { 0 };
    float nearest[SN_SIDES];
    for (int side = 0; side < SN_SIDES; side++)
        bound_side(p, side, &nearest[side], &r.ends[side]);
    const double rounding = rounding_factor(p);
    for (int side = SN_SIDES - 1; side >= 0; side--)
        r.error += narrow_side(p, side, nearest[side], rounding, &r);
    const double width = (double)r.ends[SN_BELOW] + r.ends[SN_ABOVE];
    r.error += rounding * width * width;
    int index = 0;
    for (const sn_quantized_layer *layer = p->site->layers; layer;
         layer = layer->next_in_site, index++)
        r.error += p->layer_weights[index] * weight_error(p, layer, p->matrices[index]);
    return r;
}

/* ---- The divisors ---- */

static float reach_of(const sn_tail *tail)
{
    return fmaxf(tail->base + EXTENT_SPREADS * tail->spread, 0);
}

/* All channels have one zero point, with `lower` of the range below it. So the side that is fuller
 * sets a channel's extent. */
static float extent_of(const sn_tail *tails, float lower)
{
    return fmaxf(reach_of(&tails[SN_BELOW]) / lower, reach_of(&tails[SN_ABOVE]) / (1 - lower));
}

static bool measure_extents(problem *p)
{
    double sums[SN_SIDES] = { 0 };
    for (int64_t c = 0; c < p->count; c++)
        for (int side = 0; side < SN_SIDES; side++)
            sums[side] += p->importance[c] * pow(reach_of(&p->channels[c].tails[side]), 2);
    const double width = sqrt(sums[SN_BELOW]) + sqrt(sums[SN_ABOVE]);
    if (!(width > 0) || !isfinite(width))
        return false;
    const float lower = (float)fmin(fmax(sqrt(sums[SN_BELOW]) / width, 0.02), 0.98);
    float widest = 0;
    for (int64_t c = 0; c < p->count; c++)
        widest = fmaxf(widest, extent_of(p->channels[c].tails, lower));
    const float room = (float)(SPARE_ROOM * width / sqrt((double)p->count));
    for (int64_t c = 0; c < p->count; c++) {
        const sn_channel *channel = &p->channels[c];
        const float spare = fminf(room / sqrtf(fmaxf(p->importance[c], FLT_MIN)), widest);
        const float least = fmaxf(spare, widest / WIDEST_DIVISORS);
        p->extent[c] = fmaxf(extent_of(channel->tails, lower), least) / widest;
        p->extent_before_record[c] =
            fmaxf(extent_of(channel->tails_before_record, lower), least) / widest;
    }
    return isnormal(widest);
}

static void set_divisors(problem *p, float a, float b)
{
    double mean = 0;
    for (int64_t c = 0; c < p->count; c++)
        mean += p->importance[c] / (double)p->count;
    for (int64_t c = 0; c < p->count; c++) {
        const float weight = powf(fmaxf((float)(p->importance[c] / mean), 1e-3F), b);
        p->divisors[c] = powf(p->extent[c], a) / weight;
        p->divisors_before_record[c] = powf(p->extent_before_record[c], a) / weight;
    }
}

static bool can_equalize(const sn_site *site)
{
    enum { MOST_COLOURS = 4 };
    /* A Mul of the image would look like its normalisation, which recipes take from the graph. */
    if (site->statistics.channels == 1 ||
        (site->is_image && site->statistics.channels <= MOST_COLOURS))
        return false;
    for (const sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        if (layer->shares_weights)
            return false;
    return true;
}

static void take_range(sn_site *site, const problem *p, const range *r)
{
    const float width = r->ends[SN_BELOW] + r->ends[SN_ABOVE];
    site->noise = isfinite(r->error) ? r->error : 1;
    site->scale = width > 0x1p-60F ? width / SN_ACTIVATION_STEPS : 1.0F / SN_ACTIVATION_STEPS;
    site->zero_point = (uint8_t)fminf(rintf(r->ends[SN_BELOW] / site->scale), SN_ACTIVATION_STEPS);
    for (int64_t c = 0; c < p->count; c++)
        site->divisors[c] = p->divisors[c];
}

static void choose(sn_site *site, problem *p, float *scratch)
{
    weigh_channels(p, scratch);
    for (int64_t c = 0; c < p->count; c++)
        p->divisors[c] = p->divisors_before_record[c] = 1;
    const range plain = find_range(p);
    take_range(site, p, &plain);
    if (!can_equalize(site) || !measure_extents(p))
        return;
    const bool is_restored = site->has_other_readers && site->replaces_value;
    double best = plain.error * (is_restored ? WORTHWHILE_WITH_OTHER_READERS : WORTHWHILE);
    for (int i = 0; i < SN_COUNT_OF(equalizations); i++) {
        set_divisors(p, equalizations[i].a, equalizations[i].b);
        const range found = find_range(p);
        if (!(found.error < best))
            continue;
        best = found.error;
        site->is_equalized = true;
        take_range(site, p, &found);
    }
}

bool sn_choose_site_scales(sn_site *site, const sn_channel *channels, float *const *matrices)
{
    enum { LISTS = 6 };
    const sn_statistics *statistics = &site->statistics;
    const int64_t count = statistics->channels;
    int layer_count = 0;
    for (const sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        layer_count++;
    sn_arena arena = { 0 };
    float *lists = sn_arena_array(&arena, LISTS * count, sizeof *lists);
    double *layer_weights = sn_arena_array(&arena, layer_count, sizeof *layer_weights);
    const bool has_memory = lists && layer_weights;
    if (has_memory) {
        const float values = (float)(statistics->values / (double)statistics->samples);
        problem p = { .site = site,
                      .channels = channels,
                      .count = count,
                      .values = values,
                      .cluster = powf(values, CLUSTER_POWER),
                      .importance = lists,
                      .extent = lists + count,
                      .divisors = lists + 2 * count,
                      .extent_before_record = lists + 4 * count,
                      .divisors_before_record = lists + 5 * count,
                      .matrices = matrices,
                      .layer_weights = layer_weights };
        choose(site, &p, lists + 3 * count);
    }
    sn_arena_clear(&arena);
    return has_memory;
}
