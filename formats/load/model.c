/* Loads a model of whichever format its content is. */
#include "formats/load/model.h"

#include "core/engine/graph/model.h"
#include "formats/barracuda/model.h"
#include "formats/load/signature.h"
#include "formats/onnx/model.h"

/* The tag of ir_version, with which every writer starts. */
enum { FIRST_BYTE_OF_ONNX = 0x08 };

static sn_load_options with_defaults(const sn_load_options *given)
{
    sn_load_options options = given ? *given : (sn_load_options){ 0 };
    if (options.limits.max_tensor_bytes == 0)
        options.limits.max_tensor_bytes = SN_DEFAULT_MAX_TENSOR_BYTES;
    if (options.limits.max_nesting <= 0)
        options.limits.max_nesting = SN_DEFAULT_MAX_NESTING;
    if (options.limits.max_nesting > SN_DEEPEST_NESTING)
        options.limits.max_nesting = SN_DEEPEST_NESTING;
    if (options.limits.max_nodes <= 0)
        options.limits.max_nodes = SN_DEFAULT_MAX_NODES;
    return options;
}

/* A foreign file looks like a damaged one to the parser. */
static sn_status explain_refusal(sn_span file, sn_error *error)
{
    if (file.size > 0 && file.bytes[0] == FIRST_BYTE_OF_ONNX)
        return error->status;
    const char *description = sn_signature_describe(file.bytes, file.size);
    if (description)
        return sn_fail(error, SN_BAD_FILE, "it is not an ONNX model, but %s", description);
    return sn_fail(error, SN_BAD_FILE, "it is not an ONNX or Barracuda model, or is damaged");
}

sn_status sn_model_import(sn_model *model, sn_span file, const char *path,
                          const sn_load_options *given, sn_error *error)
{
    const sn_load_options options = with_defaults(given);
    const sn_status status =
        sn_nn_version(file.bytes, file.size) > 0
            ? sn_barracuda_import(model, file.bytes, file.size, &options.limits, error)
            : sn_onnx_import(model, file, path, &options, error);
    if (status == SN_BAD_FILE && !model->info.format)
        return explain_refusal(file, error);
    return status == SN_OK ? sn_model_finish(model, error) : status;
}

/* From `path` if there is one, else from `file`. */
static sn_status load(const char *path, sn_span file, const sn_load_options *given, sn_model **out,
                      sn_error *error)
{
    sn_status status = sn_model_create(given ? given->allocator : NULL, out, error);
    if (status == SN_OK && path) {
        sn_mapping mapping = { 0 };
        status = sn_model_map_file(*out, path, &mapping, error);
        file = (sn_span){ mapping.bytes, mapping.size };
    }
    if (status == SN_OK)
        status = sn_model_import(*out, file, path, given, error);
    if (status != SN_OK) {
        sn_model_destroy(*out);
        *out = NULL;
    }
    return status;
}

sn_status sn_model_load(const char *path, const sn_load_options *options, sn_model **out,
                        sn_error *error)
{
    const sn_status status = load(path, (sn_span){ 0 }, options, out, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

sn_status sn_model_load_memory(const void *bytes, size_t size, const sn_load_options *options,
                               sn_model **out, sn_error *error)
{
    return load(NULL, (sn_span){ bytes, size }, options, out, error);
}
