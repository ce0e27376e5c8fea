/* A loaded tensor file, and the readers and writers of each format. */
#ifndef SN_TENSOR_FILE_H
#define SN_TENSOR_FILE_H

#include <stdio.h>

#include "core/engine/tensor/tensor.h"
#include "formats/onnx/tensor.h"
#include "sennet_load.h"

#define SN_NPY_MAGIC "\x93NUMPY"

typedef struct {
    const char *name;
    sn_tensor tensor;
    const sn_port *port; /* only for sn_pb_write; may be NULL */
} sn_named_tensor;

/* Names and elements all live in the arena, so the file on disk is free to change. */
struct sn_tensor_file {
    sn_arena arena;
    sn_named_tensor *entries;
    int count;
};

/* Where a writer's bytes go. `write` returns false on failure, with errno set. */
typedef struct {
    bool (*write)(void *context, const void *bytes, size_t size);
    void *context;
} sn_byte_sink;

sn_byte_sink sn_byte_sink_of_stream(FILE *stream);

/* Borrows both. */
sn_status sn_tensor_file_add(sn_tensor_file *file, const char *name, const sn_tensor *tensor,
                             sn_error *error);

sn_status sn_pb_read(sn_span bytes, const sn_port *port, sn_tensor_file *file, sn_error *error);
/* The rows of `out` are the maps' values, in the order of the port's keys. */
sn_status sn_pb_decode_maps(const sn_tensor_decoder *decoder, SnPb__Map *const *maps, size_t count,
                            const sn_port *port, sn_tensor *out);
sn_status sn_npy_read(sn_span bytes, sn_arena *arena, sn_tensor *out, sn_error *error);
sn_status sn_npz_read(const char *path, size_t size, sn_tensor_file *file, sn_error *error);

sn_status sn_pb_write(sn_byte_sink sink, const sn_named_tensor *entry, sn_error *error);
sn_status sn_npy_write(sn_byte_sink sink, const sn_named_tensor *entry, sn_error *error);
sn_status sn_npz_write(const char *path, const char *const *names, const sn_tensor *const *tensors,
                       int count, sn_error *error);

/* The NumPy kind letter of a numeric type ('f', 'i', 'u', 'b' or 'c'), or 0 if NumPy lacks it. */
char sn_npy_kind(sn_type type);
/* Fails with the cause in errno. */
sn_status sn_fail_writing(sn_error *error);

#endif
