/* Writes an ONNX model as a changed copy of another. A *draft* is the source file's message, with
 * every field that sennet does not know, and with the tensors still in their files. */
#ifndef SN_ONNX_DRAFT_H
#define SN_ONNX_DRAFT_H

#include <stdio.h>

#include "core/engine/graph/edits.h"
#include "core/engine/graph/model.h"

/* The most that protobuf's own library parses. */
#define SN_LARGEST_ONNX_FILE ((uint64_t)INT32_MAX)

typedef struct sn_onnx_draft sn_onnx_draft;

/* `path` must be a model that has loaded. External data becomes part of the draft. */
sn_status sn_onnx_draft_open(const char *path, sn_onnx_draft **out, sn_error *error);
void sn_onnx_draft_destroy(sn_onnx_draft *draft);
/* The files of the source's external data; NULL past the last. */
const char *sn_onnx_draft_data_file(const sn_onnx_draft *draft, int index);

/* Replaces the main graph's calls of the functions that hold one of `ops`, which ends with NULL, by
 * their bodies. The functions stay in the file. */
sn_status sn_onnx_draft_inline(sn_onnx_draft *draft, const char *const *ops, bool *is_changed,
                               sn_error *error);
/* Removes what the edits leave unused, and raises the opset and widens the floats if they need
 * that. The inputs and outputs keep their types. The edits must outlive the draft. */
sn_status sn_onnx_draft_edit(sn_onnx_draft *draft, const sn_edits *edits, sn_error *error);

/* Which float32 constants may be rounded to float16. */
typedef enum { SN_ROUND_NOTHING, SN_ROUND_WEIGHTS, SN_ROUND_ALL_CONSTANTS } sn_rounding_scope;

/* Stores the main graph's large constants in fewer bytes, but for those that edits have added. It
 * comes after the edits. */
sn_status sn_onnx_draft_shrink(sn_onnx_draft *draft, sn_rounding_scope rounded, sn_error *error);
/* Adds or replaces. Borrows both. */
sn_status sn_onnx_draft_set_metadata(sn_onnx_draft *draft, const char *key, const char *value,
                                     sn_error *error);

/* The bytes that writing it would take now. */
sn_status sn_onnx_draft_measure(sn_onnx_draft *draft, uint64_t *size, sn_error *error);
/* Writes the large tensors to `stream`, and has the draft refer to them as lying in the file
 * `location` beside the model. */
sn_status sn_onnx_draft_write_data(sn_onnx_draft *draft, const char *location, FILE *stream,
                                   sn_error *error);
sn_status sn_onnx_draft_write(sn_onnx_draft *draft, FILE *stream, sn_error *error);
/* The model that its file would hold. It does not depend on the draft. */
sn_status sn_onnx_draft_load(sn_onnx_draft *draft, const sn_limits *limits, sn_model **out,
                             sn_error *error);

#endif
