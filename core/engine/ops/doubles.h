/* Working arrays of doubles, which let an operator be written once for every element type. */
#ifndef SN_OPS_DOUBLES_H
#define SN_OPS_DOUBLES_H

#include "core/engine/ops/support.h"

/* These two allocate as sn_scratch does: on failure they set the error and return NULL. */
double *sn_doubles(sn_call *call, int64_t rows, int64_t columns);
/* An omitted tensor gives `count` times `fallback`. */
const double *sn_doubles_or(sn_call *call, const sn_tensor *tensor, int64_t count, double fallback);

/* The rows of a dense matrix. */
typedef struct {
    const double *values;
    int64_t count;
} sn_rows;

/* products[i * b.count + j] = row i of `a` times row j of `b`. Rows hold `depth` values. */
void sn_dot_rows(sn_rows a, sn_rows b, int64_t depth, double *products);
/* Reads a rows x columns block of `tensor`, which starts at element `first` and whose rows are
 * `pitch` elements apart, into its dense transpose. */
void sn_read_transposed(const sn_tensor *tensor, int64_t first, int64_t pitch, int64_t rows,
                        int64_t columns, double *transposed);

/* The operations in `count` sums of `depth` products; 0 where there are too many to count. */
static inline int64_t sn_product_flops(int64_t count, int64_t depth)
{
    int64_t flops = 0;
    return sn_checked_multiply(2 * count, depth, &flops) ? flops : 0;
}

#endif
