/* Exact searches among vectors, by cosine. Every figure that decides is computed in doubles, so no
 * answer depends on the processor or on the number of threads. */
#ifndef SN_MEASURE_NEIGHBOURS_H
#define SN_MEASURE_NEIGHBOURS_H

#include "sennet.h"

typedef struct {
    const float *values; /* [count][size] */
    int64_t count, size;
} sn_vectors;

/* False for zeros, and for a vector with NaN or an infinity. Such a one is near to nothing. */
bool sn_vector_has_direction(const sn_vectors *vectors, int64_t row);
double sn_vectors_cosine(const sn_vectors *vectors, int64_t a, int64_t b);

typedef struct {
    int64_t row;
    double cosine;
} sn_neighbour;

/* Lists all the other rows, nearest first, and equals in their order. `out` has room for every
 * row. Returns how many there are. */
int64_t sn_rank_neighbours(const sn_vectors *vectors, int64_t row, sn_neighbour *out);

/* Two rows are in one group if a chain of pairs with at least this cosine joins them. Sets
 * `groups[row]` to the first row of its group. `isa` is a cap as in sn_worker_options, or NULL. */
sn_status sn_group_duplicates(const sn_vectors *vectors, double least_cosine, int threads,
                              const char *isa, int64_t *groups, sn_error *error);

#endif
