/* What the optimizer's rules are written with. A rule is offered each node whose shapes are known,
 * in order. It matches backwards from that node, checks everything, edits once, and returns whether
 * it did. If memory runs out it just stops, and the driver finds the arena failed. */
#ifndef SN_PASSES_REWRITE_H
#define SN_PASSES_REWRITE_H

#include "core/engine/graph/call.h"
#include "core/engine/passes/fused.h"
#include "core/engine/passes/planning.h"

typedef bool sn_rule(sn_planning *planning, sn_node *node);

sn_rule sn_widen_half_floats;                                                  /* widen.c */
sn_rule sn_make_integer_gemm, sn_extend_integer_gemm, sn_limit_depthwise_bias; /* integer_gemms.c */
sn_rule sn_multiply_bytes_in_floats;                                           /* integer_gemms.c */
sn_rule sn_prefer_unsigned_bytes, sn_sink_dequantizer, sn_hoist_quantizer,
    sn_average_bytes;                                                        /* bytes.c */
sn_rule sn_make_quantization_formula;                                        /* quantization.c */
sn_rule sn_fuse_gelu, sn_fuse_gates, sn_fuse_hard_swish, sn_fuse_layer_norm; /* patterns.c */
sn_rule sn_skip_identity;                                                    /* patterns.c */
sn_rule sn_broadcast_expansions, sn_broadcast_repeats;                       /* repeats.c */
sn_rule sn_split_group_norm;                                                 /* group_norm.c */
sn_rule sn_fuse_attention, sn_fuse_attention_with_formulas;                  /* attention.c */
sn_rule sn_make_gemm, sn_fuse_scale_and_bias, sn_fuse_epilogue, sn_fuse_prologue; /* gemms.c */
sn_rule sn_hoist_conv_above_resize, sn_hoist_pool_above_conv;                     /* resampling.c */
sn_rule sn_make_subpixel_conv;                                                    /* subpixel.c */
sn_rule sn_make_formula, sn_merge_formulas, sn_merge_dequantizers;                /* formulas.c */
sn_rule sn_hoist_gather;                                                          /* one_token.c */
sn_rule sn_rejoin_split, sn_share_concat_prefix;                                  /* concat.c */
sn_rule sn_multiply_in_bf16;                                                      /* bf16.c */
/* After all the rules: chooses the values to store as bfloat16. */
void sn_store_in_bf16(sn_planning *planning);

/* Whether each output element is one of input 0, or for a Concat of any input, and the node's
 * kernel takes bytes and bfloat16 (selection.c). */
bool sn_only_selects(sn_planning *planning, const sn_node *node);
/* Whether it is a float32 mean or average pool over pixels, whose kernel reads those types too. */
bool sn_averages_pixels(sn_planning *planning, const sn_node *node, bool may_count_padding);

/* A guess: whether it comes from a convolution, with enough channels for most of a vector. */
bool sn_has_channels_last(const sn_value *value);

/* Whether the value is a float32 constant with one element, and which. */
bool sn_is_scalar(const sn_value *value, float *scalar);
/* If `value` comes from a binary `op` with such a constant (on the right, unless the order cannot
 * matter) and has the shape of its other input, that input. */
sn_value *sn_with_scalar(const sn_value *value, const sn_op *op, float *scalar);

/* Whether the node, which may be NULL, is a Clip with constant bounds, and which. */
bool sn_is_constant_clip(sn_planning *planning, const sn_node *node, double *low, double *high);

/* Conv(Pad(x) with `zero`)  =>  Conv(x) with larger pads. Returns the input to read. */
sn_value *sn_absorb_padding(sn_planning *planning, sn_value *padded, double zero,
                            sn_window *window);

/* A new float32 constant, which borrows `values`. */
sn_value *sn_add_floats(sn_planning *planning, const sn_tensor *shape, const float *values);
sn_value *sn_add_scalar(sn_planning *planning, float value);

/* Inserts a node with one new output of the given type and shape, and returns that. */
sn_value *sn_insert_before(sn_planning *planning, sn_node *before, const sn_op *op,
                           const void *params, sn_value *const *in, int in_count,
                           const sn_tensor *shape);
/* Gives the root's first output to a new node with a copy of `params`, and removes the root and
 * whatever only it needed. `ops` is what the new node stands for. */
sn_node *sn_replace_node(sn_planning *planning, sn_node *root, const sn_op *op, const void *params,
                         sn_value *const *in, int in_count, const char *ops);
/* The same for a fused GEMM that takes the root in. `extras` are the inputs of its epilogue. */
bool sn_replace_with_gemm(sn_planning *planning, sn_node *root, const sn_node *old,
                          const sn_fused_gemm *gemm, sn_value *const *extras);
/* The node gives that output in `type` from now on, and a node like `converter` turns it into the
 * value that it was. `parameters` are the other inputs of that one. */
void sn_convert_output(sn_planning *planning, sn_node *node, int index, sn_type type,
                       const sn_node *converter, sn_value *const *parameters);
/* These two also remove whatever is then needed no more. */
void sn_set_input(sn_planning *planning, sn_node *node, int slot, sn_value *value);
void sn_remove_with_feeders(sn_planning *planning, sn_node *node);
/* "first+second", cut short if it grows long. */
const char *sn_join_ops(sn_planning *planning, const char *first, const char *second);

#endif
