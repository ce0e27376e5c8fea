/* Operators that work on each element by itself. */
#ifndef SN_OPS_ELEMENTWISE_ELEMENTWISE_H
#define SN_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "core/engine/graph/graph.h"

#define SN_ELEMENTWISE_OPS(EACH)                                                                   \
    EACH(sn_op_sigmoid), EACH(sn_op_softplus), EACH(sn_op_softsign), EACH(sn_op_mish),             \
        EACH(sn_op_hard_swish), EACH(sn_op_hard_sigmoid), EACH(sn_op_leaky_relu),                  \
        EACH(sn_op_thresholded_relu), EACH(sn_op_elu), EACH(sn_op_selu), EACH(sn_op_celu),         \
        EACH(sn_op_swish), EACH(sn_op_gelu), EACH(sn_op_relu), EACH(sn_op_shrink),                 \
        EACH(sn_op_add), EACH(sn_op_sub), EACH(sn_op_mul), EACH(sn_op_div), EACH(sn_op_pow),       \
        EACH(sn_op_prelu), EACH(sn_op_mod), EACH(sn_op_sum), EACH(sn_op_mean), EACH(sn_op_max),    \
        EACH(sn_op_min), EACH(sn_op_cast), EACH(sn_op_cast_like), EACH(sn_op_bit_cast),            \
        EACH(sn_op_clip), EACH(sn_op_ge_glu), EACH(sn_op_swi_glu), EACH(sn_op_equal),              \
        EACH(sn_op_less), EACH(sn_op_greater), EACH(sn_op_less_or_equal),                          \
        EACH(sn_op_greater_or_equal), EACH(sn_op_and), EACH(sn_op_or), EACH(sn_op_xor),            \
        EACH(sn_op_bitwise_and), EACH(sn_op_bitwise_or), EACH(sn_op_bitwise_xor),                  \
        EACH(sn_op_bit_shift), EACH(sn_op_abs), EACH(sn_op_neg), EACH(sn_op_sign),                 \
        EACH(sn_op_ceil), EACH(sn_op_floor), EACH(sn_op_round), EACH(sn_op_erf),                   \
        EACH(sn_op_reciprocal), EACH(sn_op_sqrt), EACH(sn_op_exp), EACH(sn_op_expm1),              \
        EACH(sn_op_log), EACH(sn_op_log1p), EACH(sn_op_sin), EACH(sn_op_cos), EACH(sn_op_tan),     \
        EACH(sn_op_asin), EACH(sn_op_acos), EACH(sn_op_atan), EACH(sn_op_sinh), EACH(sn_op_cosh),  \
        EACH(sn_op_tanh), EACH(sn_op_asinh), EACH(sn_op_acosh), EACH(sn_op_atanh),                 \
        EACH(sn_op_not), EACH(sn_op_bitwise_not), EACH(sn_op_is_nan), EACH(sn_op_is_inf),          \
        EACH(sn_op_where)
extern const sn_op SN_ELEMENTWISE_OPS(SN_OP_NAME);

enum { SN_GELU_ERF, SN_GELU_TANH };

/* The params of every activation and of IsInf. Each reads the fields that it has attributes for. */
typedef struct {
    float alpha, beta, gamma;
    float bias, lambd;
    int approximate; /* SN_GELU_ERF or SN_GELU_TANH */
    bool detect_negative, detect_positive;
} sn_unary_params;

typedef struct {
    int64_t to;
    bool saturate;
    int round_mode; /* an sn_round_mode */
} sn_cast_params;

/* Infinite where there is no bound. The data of inputs 1 and 2 must be known. */
void sn_clip_bounds(const sn_call *call, double *low, double *high);

/* Before opset 7, a binary operator or PRelu can align its second input at an axis of the first,
 * rather than at the end. sn_binary_operand gives an input in the shape that broadcasts alike by
 * NumPy's rule. */
bool sn_binary_is_legacy(const sn_call *call);
sn_tensor sn_binary_operand(const sn_call *call, int index);

/* to = op(to, from) over `total` elements of one numeric type. `op` is Add, Mul, Max or Min. */
void sn_binary_accumulate(const sn_op *op, sn_tensor *to, int64_t to_first, const sn_tensor *from,
                          int64_t from_first, int64_t total);

/* Adds a Cast, unless `x` has the type already. */
sn_value *sn_build_cast(sn_builder *builder, sn_value *x, sn_type type);

#endif
