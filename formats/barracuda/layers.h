/* What Barracuda's layers mean. Each is an operator that expands into ONNX's once its shapes are
 * known, with the layer's record as its parameters. */
#ifndef SN_BARRACUDA_LAYERS_H
#define SN_BARRACUDA_LAYERS_H

#include "core/engine/graph/builder.h"
#include "formats/barracuda/file.h"

enum { SN_NN_ACTIVATION = 50, SN_NN_LOAD = 255 };
enum { SN_NN_N, SN_NN_H, SN_NN_W, SN_NN_C, SN_NN_RANK };

/* Gives the layer's result, before any activation. `op` is the one in the layer's row. */
typedef sn_value *sn_nn_build(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op);

typedef struct {
    int type;
    int least_operands;
    const char *name;
    sn_nn_build *build; /* NULL for a layer that sennet lacks */
    const sn_op *op;
} sn_nn_kind;

/* The name is NULL for a number that Barracuda does not use. */
sn_nn_kind sn_nn_find_kind(int type);
/* For a layer whose kind and activation sennet has. */
sn_op sn_nn_operator(const sn_nn_layer *layer);

/* Fails the expansion, and returns a harmless value as the builder's own functions do. */
sn_value *sn_nn_refuse(sn_builder *builder, const char *problem);
sn_value *sn_nn_reshape(sn_builder *builder, sn_value *x, int rank, const int64_t *dims);
/* [N,1,1,H*W*C] */
sn_value *sn_nn_flatten(sn_builder *builder, sn_value *x);

/* ---- activations.c ---- */

/* NULL for a number that Barracuda does not use. */
const char *sn_nn_activation_name(int activation);
bool sn_nn_has_activation(int activation);
sn_value *sn_nn_activate(sn_builder *builder, const sn_nn_layer *layer, sn_value *x);

/* ---- spatial.c ---- */

sn_nn_build sn_nn_convolution, sn_nn_depthwise, sn_nn_transposed_convolution, sn_nn_pool,
    sn_nn_global_pool, sn_nn_upsample, sn_nn_border;

#endif
