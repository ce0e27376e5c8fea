/* Reads an ONNX model into our own graph. */
#ifndef SN_ONNX_MODEL_H
#define SN_ONNX_MODEL_H

#include "formats/onnx/wire.h"
#include "sennet_load.h"

/* Fills in an empty model, which goes on pointing into `file`. `path` is NULL for a model in
 * memory, and the options' limits have no zeros. */
sn_status sn_onnx_import(sn_model *model, sn_span file, const char *path,
                         const sn_load_options *options, sn_error *error);

#endif
