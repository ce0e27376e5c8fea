/* What the operators that map each element of one tensor have in common. */
#ifndef SN_OPS_ELEMENTWISE_UNARY_H
#define SN_OPS_ELEMENTWISE_UNARY_H

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/support.h"

/* Integers go through `integer` where there is one, and otherwise through double. */
typedef struct {
    unsigned types;
    double (*real)(double x);
    double (*real_with)(double x, const sn_unary_params *params); /* instead of `real` */
    int64_t (*integer)(int64_t x, bool is_uint64);
    bool gives_bool;
} sn_unary;

sn_status sn_unary_infer(sn_call *call);
sn_status sn_unary_run(sn_call *call);

/* The arguments after the attribute table fill in an sn_unary. */
#define SN_UNARY_OP(op_name, first_opset, table, ...)                                              \
    {                                                                                              \
        .name = (op_name), .since = (first_opset), .inputs = { 1, 1 }, .outputs = { 1, 1 },        \
        .attrs = (table), .params_size = sizeof(sn_unary_params),                                  \
        .variant = &(const sn_unary){ __VA_ARGS__ }, .infer = sn_unary_infer, .run = sn_unary_run  \
    }

#endif
