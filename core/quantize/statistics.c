#include "core/quantize/statistics.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/tensor/convert.h"

/* Independent sums, which the compiler can keep in vectors. */
enum { LANES = 8 };

/* A sample is wild if it reaches this many times as far as the usual large ones. */
#define WILD 5.0F
/* Peaks that differ by less than this share of their size have met a bound. */
#define BOUND_TOLERANCE 0.004F

static const sn_channel_sums no_values = { .low = INFINITY, .high = -INFINITY };

bool sn_statistics_open(sn_statistics *statistics, int64_t channels, sn_arena *arena)
{
    *statistics = (sn_statistics){
        .channels = channels,
        .records = sn_arena_array(arena, channels, sizeof(sn_channel_record)),
        .pending = sn_arena_array(arena, channels, sizeof(sn_channel_sums)),
    };
    return !arena->failed;
}

static inline void add_value(sn_channel_sums *sums, float x)
{
    sums->low = x < sums->low ? x : sums->low;
    sums->high = x > sums->high ? x : sums->high;
    sums->sum += x;
    sums->squares += x * x;
    sums->nonzero += x != 0 ? 1.0F : 0.0F;
}

static void add_run(sn_channel_sums *sums, const float *values, int64_t count)
{
    float low[LANES], high[LANES], sum[LANES] = { 0 }, squares[LANES] = { 0 };
    float nonzero[LANES] = { 0 };
    for (int lane = 0; lane < LANES; lane++) {
        low[lane] = sums->low;
        high[lane] = sums->high;
    }
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            const float x = values[done + lane];
            low[lane] = x < low[lane] ? x : low[lane];
            high[lane] = x > high[lane] ? x : high[lane];
            sum[lane] += x;
            squares[lane] += x * x;
            nonzero[lane] += x != 0 ? 1.0F : 0.0F;
        }
    for (int lane = 0; done > 0 && lane < LANES; lane++) {
        sums->low = low[lane] < sums->low ? low[lane] : sums->low;
        sums->high = high[lane] > sums->high ? high[lane] : sums->high;
        sums->sum += sum[lane];
        sums->squares += squares[lane];
        sums->nonzero += nonzero[lane];
    }
    for (; done < count; done++)
        add_value(sums, values[done]);
}

/* Elements `first` to `first + count`, which lie in one channel unless `run` is 1. */
static void add_elements(sn_statistics *statistics, const sn_tensor *tensor, int64_t run,
                         int64_t first, int64_t count)
{
    float converted[SN_BLOCK];
    const float *values = tensor->type == SN_FLOAT32 ? sn_element(tensor, first) : converted;
    if (tensor->type != SN_FLOAT32)
        sn_tensor_read_floats(tensor, first, count, converted);
    sn_channel_sums *sums = &statistics->pending[first / run % statistics->channels];
    if (run > 1)
        add_run(sums, values, count);
    else
        for (int64_t i = 0; i < count; i++)
            add_value(&sums[i], values[i]);
}

bool sn_statistics_measure(sn_statistics *statistics, const sn_tensor *tensor, int axis)
{
    const int64_t count = sn_count(tensor), run = sn_count_between(tensor, axis + 1, tensor->rank);
    const int64_t line = run > 1 ? run : statistics->channels;
    const int64_t piece = tensor->type == SN_FLOAT32 ? line : SN_BLOCK;
    for (int64_t c = 0; c < statistics->channels; c++)
        statistics->pending[c] = no_values;
    statistics->pending_values = count / statistics->channels;
    for (int64_t start = 0; start < count; start += line)
        for (int64_t done = 0; done < line; done += piece)
            add_elements(statistics, tensor, run, start + done, sn_min(piece, line - done));
    for (int64_t c = 0; c < statistics->channels; c++)
        if (!isfinite(statistics->pending[c].squares))
            return false;
    return true;
}

/* `peaks` holds `count`, and keeps the farthest. */
static void insert_peak(sn_peak *peaks, int count, sn_peak peak)
{
    int at = count;
    for (; at > 0 && peaks[at - 1].reach < peak.reach; at--)
        if (at < SN_PEAKS_KEPT)
            peaks[at] = peaks[at - 1];
    if (at < SN_PEAKS_KEPT)
        peaks[at] = peak;
}

void sn_statistics_commit(sn_statistics *statistics)
{
    if (statistics->pending_values == 0)
        return;
    const int kept = (int)sn_min(statistics->samples, SN_PEAKS_KEPT);
    const int64_t group = statistics->samples % SN_SAMPLE_GROUPS;
    const float share = 1 / (float)statistics->pending_values;
    sn_peak whole = { .sample = (int32_t)statistics->samples };
    for (int64_t c = 0; c < statistics->channels; c++) {
        const sn_channel_sums *sums = &statistics->pending[c];
        sn_channel_record *record = &statistics->records[c];
        insert_peak(record->peaks[SN_BELOW], kept, (sn_peak){ -sums->low, whole.sample });
        insert_peak(record->peaks[SN_ABOVE], kept, (sn_peak){ sums->high, whole.sample });
        whole.reach = fmaxf(whole.reach, fmaxf(-sums->low, sums->high));
        record->means[group] += sums->sum * share;
        record->mean_squares[group] += sums->squares * share;
        record->nonzero_share += sums->nonzero * share;
    }
    insert_peak(statistics->peaks, kept, whole);
    statistics->samples++;
    statistics->values += (double)statistics->pending_values;
}

/* The mean of the middle groups' means. */
static float trimmed_mean(const float *sums, int64_t samples)
{
    _Static_assert(SN_SAMPLE_GROUPS <= SN_PEAKS_KEPT, "they are sorted as peaks are");
    sn_peak means[SN_PEAKS_KEPT];
    const int groups = (int)sn_min(samples, SN_SAMPLE_GROUPS), trimmed = groups / 3;
    for (int g = 0; g < groups; g++) {
        const int64_t members = sn_divide_up(samples - g, SN_SAMPLE_GROUPS);
        insert_peak(means, g, (sn_peak){ .reach = sums[g] / (float)members });
    }
    float total = 0;
    for (int g = trimmed; g < groups - trimmed; g++)
        total += means[g].reach;
    return total / (float)(groups - 2 * trimmed);
}

static bool is_wild(const sn_statistics *statistics, int32_t sample)
{
    const sn_peak *peaks = statistics->peaks;
    const float usual = peaks[sn_min(statistics->samples, SN_PEAKS_KEPT) / 2].reach;
    for (const sn_peak *peak = peaks; usual > 0 && peak->reach > WILD * usual; peak++)
        if (peak->sample == sample)
            return true;
    return false;
}

static sn_tail fit_tail(const float *peaks, int peak_count, int64_t samples)
{
    const int last = peak_count - 1;
    const float base = peaks[last];
    /* Three samples that end at the same value have met a bound, such as white, or Relu6's 6. */
    const bool is_bounded =
        (last >= 2 && peaks[0] == peaks[2]) || peaks[0] - base <= BOUND_TOLERANCE * fabsf(peaks[0]);
    if (is_bounded)
        return (sn_tail){ .base = peaks[0] };
    float total = 0;
    int count = 0;
    for (; peaks[count] > base; count++)
        total += peaks[count] - base;
    return (sn_tail){ base, total / (float)count, (float)count / (float)samples };
}

sn_channel sn_statistics_channel(const sn_statistics *statistics, int64_t channel)
{
    const sn_channel_record *record = &statistics->records[channel];
    const int64_t samples = statistics->samples;
    const float mean = trimmed_mean(record->means, samples);
    sn_channel result = {
        .mean = mean,
        .variance = fmaxf(trimmed_mean(record->mean_squares, samples) - mean * mean, 0),
        .nonzero_share = record->nonzero_share / (float)samples,
    };
    for (int side = 0; side < SN_SIDES; side++) {
        float peaks[SN_PEAKS_KEPT] = { 0 };
        int count = 0;
        for (int i = 0; i < sn_min(samples, SN_PEAKS_KEPT); i++)
            if (!is_wild(statistics, record->peaks[side][i].sample))
                peaks[count++] = record->peaks[side][i].reach;
        result.records[side] = peaks[0];
        result.tails[side] = fit_tail(peaks, count, samples);
        result.tails_before_record[side] =
            count > 1 ? fit_tail(peaks + 1, count - 1, samples) : result.tails[side];
    }
    return result;
}
