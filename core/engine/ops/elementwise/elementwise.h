/* Operators that work on each element by itself. */
#ifndef SN_OPS_ELEMENTWISE_ELEMENTWISE_H
#define SN_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_sigmoid, sn_op_softplus, sn_op_softsign, sn_op_mish, sn_op_hard_swish,
    sn_op_hard_sigmoid, sn_op_leaky_relu, sn_op_thresholded_relu, sn_op_elu, sn_op_selu, sn_op_celu,
    sn_op_swish, sn_op_gelu, sn_op_relu, sn_op_shrink;
extern const sn_op sn_op_add, sn_op_sub, sn_op_mul, sn_op_div, sn_op_pow, sn_op_prelu, sn_op_mod,
    sn_op_sum, sn_op_mean, sn_op_max, sn_op_min;
extern const sn_op sn_op_cast, sn_op_cast_like, sn_op_bit_cast;
extern const sn_op sn_op_clip;
extern const sn_op sn_op_ge_glu, sn_op_swi_glu;
extern const sn_op sn_op_equal, sn_op_less, sn_op_greater, sn_op_less_or_equal,
    sn_op_greater_or_equal, sn_op_and, sn_op_or, sn_op_xor, sn_op_bitwise_and, sn_op_bitwise_or,
    sn_op_bitwise_xor, sn_op_bit_shift;
extern const sn_op sn_op_abs, sn_op_neg, sn_op_sign, sn_op_ceil, sn_op_floor, sn_op_round,
    sn_op_erf, sn_op_reciprocal, sn_op_sqrt, sn_op_exp, sn_op_expm1, sn_op_log, sn_op_log1p,
    sn_op_sin, sn_op_cos, sn_op_tan, sn_op_asin, sn_op_acos, sn_op_atan, sn_op_sinh, sn_op_cosh,
    sn_op_tanh, sn_op_asinh, sn_op_acosh, sn_op_atanh, sn_op_not, sn_op_bitwise_not, sn_op_is_nan,
    sn_op_is_inf;
extern const sn_op sn_op_where;

extern const sn_op *const sn_elementwise_ops[];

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
