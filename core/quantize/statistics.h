/* What calibration keeps of one tensor: a fixed amount for each channel, however many samples. */
#ifndef SN_QUANTIZE_STATISTICS_H
#define SN_QUANTIZE_STATISTICS_H

#include "core/base/arena.h"
#include "core/engine/tensor/tensor.h"

/* The samples with the most extreme values describe a channel's tails. */
#define SN_PEAKS_KEPT 12
/* Samples are summed in this many groups, so that the groups with a wild one can be left out. */
#define SN_SAMPLE_GROUPS 7

enum { SN_BELOW, SN_ABOVE, SN_SIDES };

/* How far from zero one sample went. Lists of these have the farthest first. */
typedef struct {
    float reach;
    int32_t sample;
} sn_peak;

typedef struct {
    sn_peak peaks[SN_SIDES][SN_PEAKS_KEPT];
    float means[SN_SAMPLE_GROUPS], mean_squares[SN_SAMPLE_GROUPS]; /* summed over samples */
    float nonzero_share;                                           /* likewise */
} sn_channel_record;

/* Of one channel in one sample. */
typedef struct {
    float low, high, sum, squares, nonzero;
} sn_channel_sums;

typedef struct {
    int64_t channels, samples;
    double values;                /* in one channel, summed over samples */
    sn_peak peaks[SN_PEAKS_KEPT]; /* of the whole tensor, which tell the wild samples */
    sn_channel_record *records;
    sn_channel_sums *pending;
    int64_t pending_values;
} sn_statistics;

bool sn_statistics_open(sn_statistics *statistics, int64_t channels, sn_arena *arena);
/* Measures a float tensor, which has the channels on `axis`. False if it is not finite. */
bool sn_statistics_measure(sn_statistics *statistics, const sn_tensor *tensor, int axis);
/* Counts the tensor that was measured last. */
void sn_statistics_commit(sn_statistics *statistics);

/* How far one side of a channel reaches: a sample has `rate` values past `base`, by `spread` on
 * average, and they thin out exponentially. With a spread of 0, `base` is a hard bound. */
typedef struct {
    float base, spread, rate;
} sn_tail;

typedef struct {
    sn_tail tails[SN_SIDES];
    /* The farthest peak, and the tail as it would seem without that. Together they show what a
     * sample that calibration has not seen may do. */
    float records[SN_SIDES];
    sn_tail tails_before_record[SN_SIDES];
    float mean, variance, nonzero_share;
} sn_channel;

/* Needs at least one sample. Those whose values are far past all the others' are left out. */
sn_channel sn_statistics_channel(const sn_statistics *statistics, int64_t channel);

#endif
