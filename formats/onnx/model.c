#include "formats/onnx/model.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "formats/load/catalogue.h"
#include "formats/onnx/importer.h"

enum { NEWEST_IR_VERSION = 14 };

static sn_status describe_file(sn_importer *importer)
{
    const SnPb__Model *file = importer->file;
    sn_arena *arena = &importer->model->arena;
    sn_metadata *metadata =
        sn_arena_array(arena, (int64_t)file->n_metadata_props, sizeof *metadata);
    sn_opset *opsets = sn_arena_array(arena, (int64_t)file->n_opset_import, sizeof *opsets);
    const char *space = file->producer_name[0] && file->producer_version[0] ? " " : "";
    const char *producer =
        sn_arena_format(arena, "%s%s%s", file->producer_name, space, file->producer_version);
    if (!metadata || !opsets || !producer)
        return sn_fail_no_memory(importer->error);
    for (size_t i = 0; i < file->n_metadata_props; i++)
        metadata[i] = (sn_metadata){ file->metadata_props[i]->key, file->metadata_props[i]->value };
    for (size_t i = 0; i < file->n_opset_import; i++)
        opsets[i] = (sn_opset){ sn_onnx_domain(file->opset_import[i]->domain),
                                file->opset_import[i]->version };

    importer->model->info = (sn_model_info){
        .format = "onnx",
        .producer = producer,
        .format_version = file->ir_version,
        .metadata = metadata,
        .metadata_count = (int)file->n_metadata_props,
        .opsets = opsets,
        .opset_count = (int)file->n_opset_import,
    };
    return SN_OK;
}

static void warn_of_versions(sn_importer *importer)
{
    sn_model *model = importer->model;
    if (importer->file->ir_version > NEWEST_IR_VERSION)
        sn_model_warn(model, "the file's IR version is %" PRId64 ", and sennet knows up to %d",
                      importer->file->ir_version, NEWEST_IR_VERSION);
    for (int i = 0; i < model->info.opset_count; i++) {
        const sn_opset *opset = &model->info.opsets[i];
        const sn_opset_import *import = sn_map_get_name(&importer->opsets, opset->domain);
        const int newest = sn_catalogue_newest_opset(opset->domain);
        if (import->is_used && newest > 0 && opset->version > newest)
            sn_model_warn(model, "running opset %" PRId64 " with the meanings of opset %d",
                          opset->version, newest);
    }
}

static sn_status import_file(sn_importer *importer)
{
    const SnPb__Model *file = importer->file;
    if (!file->graph)
        return sn_fail(importer->error, SN_BAD_FILE,
                       "it holds no graph: it is truncated, or not an ONNX model");
    sn_status status = describe_file(importer);
    if (status == SN_OK)
        status =
            sn_import_opsets(importer, file->opset_import, file->n_opset_import, &importer->opsets);
    if (status == SN_OK)
        status = sn_import_functions(importer);
    if (status == SN_OK)
        status = sn_import_main_graph(importer);
    if (status == SN_OK)
        warn_of_versions(importer);
    return importer->arena.failed ? sn_fail_no_memory(importer->error) : status;
}

sn_status sn_onnx_import(sn_model *model, sn_span file, const char *path,
                         const sn_load_options *options, sn_error *error)
{
    /* The graph borrows its names and lists from the parsed file. */
    void *parsed = NULL;
    sn_status status = sn_wire_parse_model(file, &options->limits, model, &parsed, error);
    if (status != SN_OK)
        return status;
    sn_importer importer = {
        .model = model,
        .file = parsed,
        .options = options,
        .error = error,
        .external = { .model = model, .model_path = path },
        .decoder = { &model->arena, &importer.external, options->limits.max_tensor_bytes, error,
                     0 },
        .arena.allocator = options->allocator,
    };
    status = import_file(&importer);
    sn_arena_clear(&importer.arena);
    return status;
}
