/* Comparisons, and operations on bools and bits. */
#include "core/engine/ops/elementwise/binary.h"

/* clang-format off */
SN_REAL_LOOP(equal_reals, a == b)
SN_NATURAL_LOOP(equal_naturals, a == b)
SN_REAL_LOOP(less_reals, a < b)
SN_INT_LOOP(less_ints, a < b)
SN_NATURAL_LOOP(less_naturals, a < b)
SN_REAL_LOOP(at_most_reals, a <= b)
SN_INT_LOOP(at_most_ints, a <= b)
SN_NATURAL_LOOP(at_most_naturals, a <= b)
SN_REAL_LOOP(greater_reals, a > b)
SN_INT_LOOP(greater_ints, a > b)
SN_NATURAL_LOOP(greater_naturals, a > b)
SN_REAL_LOOP(at_least_reals, a >= b)
SN_INT_LOOP(at_least_ints, a >= b)
SN_NATURAL_LOOP(at_least_naturals, a >= b)

SN_NATURAL_LOOP(and_bits, a & b)
SN_NATURAL_LOOP(or_bits, a | b)
SN_NATURAL_LOOP(xor_bits, a ^ b)
SN_NATURAL_LOOP(shift_left, b < 64 ? a << b : 0)
SN_NATURAL_LOOP(shift_right, b < 64 ? a >> b : 0)
SN_INT_LOOP(shift_right_signed, a >> (b >= 0 && b < 64 ? b : 63))

#define ORDER_OP(name, since, on_reals, on_ints, on_naturals)                                      \
    SN_BINARY_OP(name, since, .types = SN_NUMBERS_OR_BOOLS, .gives_bool = true,                    \
                 .reals = (on_reals), .ints = (on_ints), .naturals = (on_naturals))
#define BIT_OP(name, since, classes, loop)                                                         \
    SN_BINARY_OP(name, since, .types = (classes), .naturals = (loop))

const sn_op sn_op_equal = SN_BINARY_OP("Equal", 1, .types = SN_NUMBERS_OR_BOOLS | SN_STRINGS_ONLY,
    .gives_bool = true, .reals = equal_reals, .naturals = equal_naturals);
/* clang-format on */

const sn_op sn_op_less = ORDER_OP("Less", 1, less_reals, less_ints, less_naturals);
const sn_op sn_op_greater = ORDER_OP("Greater", 1, greater_reals, greater_ints, greater_naturals);
const sn_op sn_op_less_or_equal =
    ORDER_OP("LessOrEqual", 12, at_most_reals, at_most_ints, at_most_naturals);
const sn_op sn_op_greater_or_equal =
    ORDER_OP("GreaterOrEqual", 12, at_least_reals, at_least_ints, at_least_naturals);

const sn_op sn_op_and = BIT_OP("And", 1, SN_BOOLS_ONLY, and_bits);
const sn_op sn_op_or = BIT_OP("Or", 1, SN_BOOLS_ONLY, or_bits);
const sn_op sn_op_xor = BIT_OP("Xor", 1, SN_BOOLS_ONLY, xor_bits);
const sn_op sn_op_bitwise_and = BIT_OP("BitwiseAnd", 18, SN_INTEGERS_ONLY, and_bits);
const sn_op sn_op_bitwise_or = BIT_OP("BitwiseOr", 18, SN_INTEGERS_ONLY, or_bits);
const sn_op sn_op_bitwise_xor = BIT_OP("BitwiseXor", 18, SN_INTEGERS_ONLY, xor_bits);

static const char *const directions[] = { "LEFT", "RIGHT", NULL };
static const sn_attr bit_shift_attrs[] = {
    { SN_ATTR_AT(sn_binary_params, direction, CHOICE), .choices = directions, .required = true },
    { 0 },
};
static const sn_binary right_shift = { .ints = shift_right_signed, .naturals = shift_right };
const sn_op sn_op_bit_shift =
    SN_FOLDING_OP("BitShift", 11, 2, 2, bit_shift_attrs, .types = SN_INTEGERS_ONLY,
                  .naturals = shift_left, .alternate = &right_shift);
