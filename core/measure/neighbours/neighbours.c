#include "core/measure/neighbours/neighbours.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sort.h"

/* NaN if either has no direction, and exactly 1 for equal vectors. */
double sn_vectors_cosine(const sn_vectors *vectors, int64_t a, int64_t b)
{
    const float *x = vectors->values + a * vectors->size, *y = vectors->values + b * vectors->size;
    double xy = 0, xx = 0, yy = 0;
    for (int64_t i = 0; i < vectors->size; i++) {
        xy += (double)x[i] * y[i];
        xx += (double)x[i] * x[i];
        yy += (double)y[i] * y[i];
    }
    return xx > 0 && yy > 0 ? xy / sqrt(xx * yy) : NAN;
}

bool sn_vector_has_direction(const sn_vectors *vectors, int64_t row)
{
    return !isnan(sn_vectors_cosine(vectors, row, row));
}

static int compare_neighbours(const void *left, const void *right)
{
    const sn_neighbour *a = left, *b = right;
    if (a->cosine != b->cosine)
        return a->cosine > b->cosine ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

int64_t sn_rank_neighbours(const sn_vectors *vectors, int64_t row, sn_neighbour *out)
{
    int64_t count = 0;
    for (int64_t other = 0; other < vectors->count; other++) {
        const double cosine = sn_vectors_cosine(vectors, row, other);
        if (other != row && !isnan(cosine))
            out[count++] = (sn_neighbour){ other, cosine };
    }
    sn_sort(out, (size_t)count, sizeof *out, compare_neighbours);
    return count;
}
