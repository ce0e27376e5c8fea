/* Tensors whose bytes lie in other files, beside the model. */
#ifndef SN_ONNX_EXTERNAL_H
#define SN_ONNX_EXTERNAL_H

#include "core/engine/graph/model.h"
#include "formats/onnx/wire.h"

typedef struct {
    sn_model *model;
    const char *model_path; /* NULL for a model in memory */
    /* The model's folder as given, and the folder of the file that its path leads to. They differ
     * where the model is a link, as in a Hugging Face cache. Both end with a slash. */
    const char *folders[2];
    sn_map files;       /* location to sn_mapping */
    const char **paths; /* of those files */
    int path_count;
} sn_external_files;

/* Maps the tensor's file for as long as the model lives, and finds its `size` bytes there. */
sn_status sn_external_find(sn_external_files *external, const SnPb__Tensor *tensor, size_t size,
                           sn_span *out, sn_error *error);

#endif
