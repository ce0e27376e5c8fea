/* Turns each of ONNX's ways of storing a tensor into a dense one. */
#ifndef SN_ONNX_TENSOR_H
#define SN_ONNX_TENSOR_H

#include "formats/onnx/external.h"

typedef struct {
    sn_arena *arena;             /* holds the elements that cannot stay in the file */
    sn_external_files *external; /* NULL to refuse external data */
    uint64_t max_tensor_bytes;
    sn_error *error;
    uint64_t sparse_bytes; /* made dense so far */
} sn_tensor_decoder;

/* Elements of more than `copy_up_to` bytes stay in the file, unaligned, if they can be used as they
 * are. All others are aligned. */
sn_status sn_onnx_decode_tensor(const sn_tensor_decoder *decoder, const SnPb__Tensor *stored,
                                size_t copy_up_to, sn_tensor *out);
sn_status sn_onnx_decode_sparse(sn_tensor_decoder *decoder, const SnPb__SparseTensor *stored,
                                sn_tensor *out);

/* In bytes of raw_data, where the types that are narrower than a byte are packed. */
size_t sn_onnx_stored_size(const sn_tensor *tensor);

#endif
