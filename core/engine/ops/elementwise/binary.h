/* What the operators that combine broadcast tensors element by element have in common. */
#ifndef SN_OPS_ELEMENTWISE_BINARY_H
#define SN_OPS_ELEMENTWISE_BINARY_H

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/support.h"

/* left[i] = f(left[i], right[i]), in one of the wide types. */
typedef void sn_binary_loop(sn_block *left, const sn_block *right, int64_t count);

/* Defines a loop over one member of sn_block, whose `expression` combines `a` and `b`. At -O2,
 * compilers vectorize a loop only when they know its length. */
#define SN_BINARY_LOOP(name, type, member, expression)                                             \
    static inline type name##_step(type a, type b)                                                 \
    {                                                                                              \
        return (expression);                                                                       \
    }                                                                                              \
    static void name(sn_block *restrict left, const sn_block *restrict right, int64_t count)       \
    {                                                                                              \
        if (count == SN_BLOCK)                                                                     \
            for (int64_t i = 0; i < SN_BLOCK; i++)                                                 \
                left->member[i] = name##_step(left->member[i], right->member[i]);                  \
        else                                                                                       \
            for (int64_t i = 0; i < count; i++)                                                    \
                left->member[i] = name##_step(left->member[i], right->member[i]);                  \
    }
#define SN_REAL_LOOP(name, expression) SN_BINARY_LOOP(name, double, reals, expression)
#define SN_INT_LOOP(name, expression) SN_BINARY_LOOP(name, int64_t, ints, expression)
#define SN_NATURAL_LOOP(name, expression) SN_BINARY_LOOP(name, uint64_t, naturals, expression)

/* More than two inputs are combined from the left. */
typedef struct sn_binary {
    unsigned types;
    /* Without `ints`, `naturals` serves every integer type: unsigned arithmetic wraps alike. */
    sn_binary_loop *reals, *ints, *naturals;
    bool gives_bool;
    bool divides;                      /* an integer 0 on the right is an error */
    bool averages;                     /* the result is divided by the number of inputs */
    bool mixes_types;                  /* the second input may have a type of its own */
    const struct sn_binary *alternate; /* used instead if the params say `fmod` or `direction` */
} sn_binary;

typedef struct {
    bool broadcast; /* with `axis`, before opset 7 */
    int64_t axis;
    bool fmod;
    int direction;
} sn_binary_params;

extern const sn_attr sn_binary_attrs[];
sn_status sn_binary_infer(sn_call *call);
sn_status sn_binary_run(sn_call *call);

/* The arguments after the attribute table fill in an sn_binary. */
#define SN_FOLDING_OP(op_name, first_opset, fewest, most, table, ...)                              \
    {                                                                                              \
        .name = (op_name), .since = (first_opset), .inputs = { fewest, most },                     \
        .outputs = { 1, 1 }, .attrs = (table), .params_size = sizeof(sn_binary_params),            \
        .variant = &(const sn_binary){ __VA_ARGS__ }, .infer = sn_binary_infer,                    \
        .run = sn_binary_run                                                                       \
    }
#define SN_BINARY_OP(name, since, ...)                                                             \
    SN_FOLDING_OP(name, since, 2, 2, sn_binary_attrs, __VA_ARGS__)
#define SN_VARIADIC_OP(name, ...) SN_FOLDING_OP(name, 1, 1, SN_ANY_NUMBER, NULL, __VA_ARGS__)

#endif
