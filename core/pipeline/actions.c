#include "core/pipeline/actions.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void sn_seed_stream(uint64_t seed, unsigned short stream[3])
{
    for (int i = 0; i < 3; i++) {
        seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9U + 0x9e3779b97f4a7c15U;
        stream[i] = (unsigned short)(seed >> 40);
    }
}

sn_branches sn_branches_parse(const char *text)
{
    sn_branches branches = { 0 };
    while (branches.count < SN_MOST_BRANCHES) {
        char *end = NULL;
        const long long size = strtoll(text, &end, 10);
        if (size < 1 || size > INT32_MAX || (*end && *end != ','))
            break;
        branches.sizes[branches.count++] = size;
        branches.total += size;
        if (!*end)
            return branches;
        text = end + 1;
    }
    return (sn_branches){ 0 };
}

/* The largest value after adding Gumbel noise is a draw in proportion to exp(value). */
static int64_t draw(const sn_tensor *values, int64_t first, int64_t count, unsigned short *stream)
{
    int64_t chosen = 0;
    double best = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        sn_tensor_read_doubles(values, first + i, 1, &value);
        if (stream)
            value -= log(-log(erand48(stream)));
        if (value > best) {
            best = value;
            chosen = i;
        }
    }
    return chosen;
}

sn_status sn_choose_actions(const sn_branches *branches, const sn_tensor *log_probabilities,
                            uint64_t seed, bool no_noise, sn_tensor **out, sn_error *error)
{
    const int rank = sn_tensor_rank(log_probabilities);
    if (rank == 0 || branches->total == 0 ||
        sn_tensor_dims(log_probabilities)[rank - 1] != branches->total)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--branches adds up to %" PRId64 ", but the actions are %s", branches->total,
                       sn_tensor_text(log_probabilities).text);
    const int64_t dims[] = { sn_tensor_count(log_probabilities) / branches->total,
                             branches->count };
    const sn_status status = sn_tensor_create(NULL, SN_INT64, 2, dims, out, error);
    unsigned short stream[3];
    sn_seed_stream(~seed, stream);
    for (int64_t i = 0, first = 0; status == SN_OK && i < dims[0] * dims[1]; i++) {
        const int64_t size = branches->sizes[i % branches->count];
        const int64_t chosen = draw(log_probabilities, first, size, no_noise ? NULL : stream);
        sn_tensor_write_ints(*out, i, 1, &chosen);
        first += size;
    }
    return status;
}
