/* Opening a draft, and where its tensors lie. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/onnx/writer/messages.h"

enum {
    /* Shape inference reads the small tensors, and cannot read external ones. */
    SMALLEST_EXTERNAL_TENSOR = 1024,
    EXTERNAL_ALIGNMENT = 4096,
};

static sn_status take_external_data(const sn_visitor *visitor, SnPb__Tensor *stored)
{
    if (stored->data_location != SN_ONNX_EXTERNAL)
        return SN_OK;
    sn_tensor shape = { 0 };
    sn_span bytes = { 0 };
    sn_status status = sn_tensor_shape(&shape, (sn_type)stored->data_type, (int)stored->n_dims,
                                       stored->dims, visitor->error);
    if (status == SN_OK)
        status = sn_external_find(&visitor->draft->external, stored, sn_onnx_stored_size(&shape),
                                  &bytes, visitor->error);
    if (status == SN_OK)
        sn_onnx_set_bytes(visitor->draft, stored, bytes);
    return status;
}

static sn_status claim_outputs(const sn_visitor *visitor, SnPb__Node *node)
{
    for (size_t i = 0; i < node->n_output; i++)
        sn_onnx_claim_name(visitor->draft, node->output[i]);
    return SN_OK;
}

static sn_status claim_inputs(const sn_visitor *visitor, SnPb__Graph *graph)
{
    for (size_t i = 0; i < graph->n_input; i++)
        sn_onnx_claim_name(visitor->draft, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_initializer; i++)
        sn_onnx_claim_name(visitor->draft, graph->initializer[i]->name);
    return SN_OK;
}

static sn_status read_file(sn_onnx_draft *draft, const char *path, sn_error *error)
{
    /* The model has loaded, so it is within the user's limits. */
    const sn_limits limits = { .max_nesting = SN_DEEPEST_NESTING, .max_nodes = INT64_MAX };
    sn_mapping mapping = { 0 };
    void *parsed = NULL;
    sn_status status = sn_model_map_file(draft->holder, path, &mapping, error);
    if (status == SN_OK)
        status = sn_wire_parse_losslessly((sn_span){ mapping.bytes, mapping.size },
                                          &sn_pb__model__descriptor, &limits, draft->arena, &parsed,
                                          error);
    if (status != SN_OK)
        return status;
    draft->file = parsed;
    if (!draft->file->graph)
        return sn_fail(error, SN_BAD_FILE, "it holds no graph");
    const sn_visitor visitor = { .draft = draft,
                                 .error = error,
                                 .graph = claim_inputs,
                                 .node = claim_outputs,
                                 .tensor = take_external_data };
    return sn_visit_model(&visitor);
}

sn_status sn_onnx_draft_open(const char *path, sn_onnx_draft **out, sn_error *error)
{
    sn_model *holder = NULL;
    *out = NULL;
    if (sn_model_create(NULL, &holder, error) != SN_OK)
        return error->status;
    sn_onnx_draft *draft = sn_arena_alloc(&holder->arena, sizeof *draft);
    if (draft)
        *draft = (sn_onnx_draft){ .holder = holder,
                                  .arena = &holder->arena,
                                  .external = { .model = holder, .model_path = path } };
    const sn_status status = draft ? read_file(draft, path, error) : sn_fail_no_memory(error);
    if (status == SN_OK)
        *out = draft;
    else
        sn_model_destroy(holder);
    return status;
}

void sn_onnx_draft_destroy(sn_onnx_draft *draft)
{
    if (draft)
        sn_model_destroy(draft->holder);
}

const char *sn_onnx_draft_data_file(const sn_onnx_draft *draft, int index)
{
    return index < draft->external.path_count ? draft->external.paths[index] : NULL;
}

sn_status sn_onnx_draft_set_metadata(sn_onnx_draft *draft, const char *key, const char *value,
                                     sn_error *error)
{
    SnPb__Model *file = draft->file;
    for (size_t i = 0; i < file->n_metadata_props; i++)
        if (strcmp(file->metadata_props[i]->key, key) == 0) {
            file->metadata_props[i]->value = (char *)value;
            return SN_OK;
        }
    SnPb__Entry *entry = sn_onnx_entry(draft, key, value);
    SnPb__Entry **entries =
        sn_onnx_lengthen(draft, file->metadata_props, file->n_metadata_props, 1);
    if (!entry || !entries)
        return sn_fail_no_memory(error);
    entries[file->n_metadata_props++] = entry;
    file->metadata_props = entries;
    return SN_OK;
}

/* ---- External data ---- */

typedef struct {
    const char *location;
    FILE *stream;
    int64_t size;
} data_file;

static sn_status move_to_data_file(const sn_visitor *visitor, SnPb__Tensor *stored)
{
    static const char zeros[EXTERNAL_ALIGNMENT] = { 0 };
    sn_onnx_draft *draft = visitor->draft;
    data_file *file = visitor->context;
    const sn_span bytes = sn_wire_payload(stored->raw_data);
    if (bytes.size < SMALLEST_EXTERNAL_TENSOR)
        return SN_OK;
    const int64_t offset = sn_round_up(file->size, EXTERNAL_ALIGNMENT);
    const size_t padding = (size_t)(offset - file->size);
    if (fwrite(zeros, 1, padding, file->stream) != padding ||
        fwrite(bytes.bytes, 1, bytes.size, file->stream) != bytes.size)
        return sn_fail(visitor->error, SN_IO, "%s", strerror(errno));
    file->size = offset + (int64_t)bytes.size;

    SnPb__Entry *const entries[] = {
        sn_onnx_entry(draft, "location", file->location),
        sn_onnx_entry(draft, "offset", sn_arena_format(draft->arena, "%" PRId64, offset)),
        sn_onnx_entry(draft, "length", sn_arena_format(draft->arena, "%zu", bytes.size)),
    };
    stored->external_data = sn_onnx_lengthen(draft, entries, SN_COUNT_OF(entries), 0);
    stored->n_external_data = SN_COUNT_OF(entries);
    stored->has_raw_data = false;
    stored->has_data_location = true;
    stored->data_location = SN_ONNX_EXTERNAL;
    return sn_onnx_status(draft, visitor->error);
}

sn_status sn_onnx_draft_write_data(sn_onnx_draft *draft, const char *location, FILE *stream,
                                   sn_error *error)
{
    data_file file = { .location = location, .stream = stream };
    const sn_visitor visitor = {
        .draft = draft, .context = &file, .error = error, .tensor = move_to_data_file
    };
    return sn_visit_model(&visitor);
}
