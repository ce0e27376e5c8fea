/* The records of a Barracuda .nn file, version 16. Every tensor there is a float32 [N,H,W,C]. */
#ifndef SN_BARRACUDA_FILE_H
#define SN_BARRACUDA_FILE_H

#include "core/base/arena.h"
#include "core/engine/graph/attribute.h"

#define SN_BARRACUDA_VERSION 16

typedef struct {
    const char *name;
    sn_ints shape;
    int64_t offset, length; /* in elements of the file's weights */
} sn_nn_tensor;

typedef struct {
    const char *name; /* of its one result too */
    int type, activation, axis;
    sn_ints pad, stride, pool;
    float alpha, beta;
    sn_strings inputs;
    sn_nn_tensor *tensors; /* operands that follow the inputs */
    int tensor_count;
} sn_nn_layer;

typedef struct {
    const char *name;
    sn_ints shape;
    const char *fed_by; /* for a memory, the layer whose result it takes on the next run */
} sn_nn_input;

typedef struct {
    sn_nn_input *inputs, *memories;
    sn_strings outputs;
    sn_nn_layer *layers;
    int input_count, memory_count, layer_count;
    const unsigned char *weights; /* unaligned */
    int64_t weight_count;
} sn_nn_file;

/* The version that the bytes start with, or 0 if they are no .nn file. */
int sn_nn_version(const unsigned char *bytes, size_t size);
/* Checks every count and offset. `out` points into `bytes` and `arena`. */
sn_status sn_nn_parse(const unsigned char *bytes, size_t size, sn_arena *arena, sn_nn_file *out,
                      sn_error *error);

#endif
