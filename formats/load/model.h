/* Loading a model from bytes that it holds itself. */
#ifndef SN_LOAD_MODEL_H
#define SN_LOAD_MODEL_H

#include "formats/onnx/wire.h"
#include "sennet_load.h"

/* Fills in an empty model, which goes on pointing into `file`. `path` is NULL for a model in
 * memory. */
sn_status sn_model_import(sn_model *model, sn_span file, const char *path,
                          const sn_load_options *given, sn_error *error);

#endif
