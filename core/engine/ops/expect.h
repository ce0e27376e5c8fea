/* Checks on the inputs of the layers of a network. `name` is the input's name in the standard. An
 * omitted input passes, and so does every input once `*status` holds a failure: a run of checks is
 * straight-line code with one test at its end. */
#ifndef SN_OPS_EXPECT_H
#define SN_OPS_EXPECT_H

#include "core/engine/ops/support.h"

/* Matches a dimension of any size. */
#define SN_ANY_SIZE (-1)
/* A shape written in place: SN_DIMS(batch, SN_ANY_SIZE, 4). */
#define SN_DIMS(...)                                                                               \
    ((sn_ints){ (const int64_t[]){ __VA_ARGS__ },                                                  \
                sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t) })

void sn_expect_floats(const sn_call *call, int input, const char *name, sn_status *status);
void sn_expect_integers(const sn_call *call, int input, const char *name, sn_status *status);
/* Floats or integers. */
void sn_expect_numbers(const sn_call *call, int input, const char *name, sn_status *status);
void sn_expect_shape(const sn_call *call, int input, const char *name, sn_ints dims,
                     sn_status *status);
/* Both checks at once: the type of input 0, and the given shape. */
void sn_expect_operand(const sn_call *call, int input, const char *name, sn_ints dims,
                       sn_status *status);
void sn_expect_min_rank(const sn_call *call, int input, const char *name, int rank,
                        sn_status *status);
/* For an attribute or another number that has a name. */
void sn_expect_between(const sn_call *call, const char *name, int64_t value, int64_t low,
                       int64_t high, sn_status *status);

static inline sn_ints sn_dims_of(const sn_tensor *tensor)
{
    return (sn_ints){ tensor->dims, tensor->rank };
}

#endif
