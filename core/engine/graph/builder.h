/* Writes an operator as a function of others, once its inputs' types and shapes are known.
 *
 * Each node is inferred as it is added, so `value->tensor` gives the type and shape of every
 * result. After a failure, further calls do nothing and return a harmless scalar, never NULL: an
 * expansion is straight-line code that ends with `return builder->status`. */
#ifndef SN_GRAPH_BUILDER_H
#define SN_GRAPH_BUILDER_H

#include "core/engine/graph/graph.h"

struct sn_builder {
    sn_call *call;       /* as `infer` would get it; an output is wanted if call->out[i] is set */
    sn_value *const *in; /* the same inputs as values, NULL where omitted, up to the maximum */
    sn_status status;

    /* The rest belongs to the pass that expands. */
    sn_graph *graph;
    sn_value **results;
    sn_value placeholder;
    sn_status (*add_node)(sn_builder *builder, const sn_node_spec *spec);
};

typedef struct {
    sn_value *const *values;
    int count;
} sn_values;

/* SN_VALUES(x, NULL, high): NULL omits an input. */
#define SN_VALUES(...)                                                                             \
    ((sn_values){ (sn_value *const[]){ __VA_ARGS__ },                                              \
                  sizeof((sn_value *const[]){ __VA_ARGS__ }) / sizeof(sn_value *) })

/* Adds a node with the meaning that `op` has in the newest opset. `attributes` may be NULL; lists
 * of numbers in it are copied, and everything else must last as long as the model. */
sn_value *sn_build(sn_builder *builder, const sn_op *op, sn_values in,
                   const sn_attribute *attributes);
void sn_build_several(sn_builder *builder, const sn_op *op, sn_values in,
                      const sn_attribute *attributes, sn_value **out, int out_count);

sn_value *sn_build_constant(sn_builder *builder, const sn_tensor *tensor); /* copies the data */
sn_value *sn_build_scalar(sn_builder *builder, sn_type type, double value);
sn_value *sn_build_ints(sn_builder *builder, const int64_t *values, int64_t count); /* rank 1 */

/* Makes `value` output `index` of the expanded node. Does nothing if that output is omitted. */
void sn_build_output(sn_builder *builder, int index, sn_value *value);

#endif
