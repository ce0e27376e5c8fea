/* Which files a model keeps its weights in, found without reading them. */
#ifndef SN_ONNX_DATA_FILES_H
#define SN_ONNX_DATA_FILES_H

#include "core/base/arena.h"
#include "core/base/texts.h"

/* Gives each location once, as the model spells it. A file that is no ONNX model has none, and
 * loading it will say why. Of `limits`, 0 stands for a default. */
sn_status sn_onnx_list_data_files(const char *path, sn_limits limits, sn_arena *arena,
                                  sn_texts *out, sn_error *error);

#endif
