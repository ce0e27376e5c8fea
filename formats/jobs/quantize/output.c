/* The quantized model: in memory, to be tried, and at last as a file. */
#include <string.h>

#include "core/vision/recipe/setup.h"
#include "formats/jobs/quantize/parts.h"
#include "formats/onnx/writer/draft.h"
#include "formats/recipe/embedded.h"

static sn_status open_draft(const sn_quantize_job *job, sn_onnx_draft **out, bool *was_inlined,
                            sn_error *error)
{
    if (sn_onnx_draft_open(job->source_path, out, error) != SN_OK)
        return error->status;
    return sn_onnx_draft_inline(*out, sn_quantizable_ops, was_inlined, error);
}

static sn_status edit_draft(const sn_quantize_job *job, const sn_edits *edits, sn_onnx_draft **out,
                            sn_error *error)
{
    bool was_inlined;
    sn_status status = open_draft(job, out, &was_inlined, error);
    if (status == SN_OK)
        status = sn_onnx_draft_edit(*out, edits, error);
    if (status == SN_OK && job->recipe)
        status = sn_onnx_draft_set_metadata(*out, SN_RECIPE_METADATA_KEY, job->recipe, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", job->source_path);
}

/* The same as it goes into the file. That is more work, and the search can do without it. */
static sn_status finish_draft(const sn_quantize_job *job, const sn_edits *edits,
                              sn_onnx_draft **out, sn_error *error)
{
    if (edit_draft(job, edits, out, error) != SN_OK)
        return error->status;
    if (sn_onnx_draft_shrink(*out, job->rounded, error) != SN_OK)
        return sn_error_prefix(error, "%s", job->source_path);
    return SN_OK;
}

static sn_status reserve(sn_owner *owner, const char *path, sn_error *error)
{
    const sn_status status = sn_owner_reserve(owner, path, error);
    return status == SN_OK ? sn_owner_check_free(owner, path, error) : status;
}

static sn_status examine_source(sn_quantize_job *job, sn_error *error)
{
    const sn_limits limits = job->worker.limits;
    sn_onnx_draft *draft = NULL;
    bool was_inlined = false;
    sn_status status = open_draft(job, &draft, &was_inlined, error);
    for (int i = 0; status == SN_OK && sn_onnx_draft_data_file(draft, i); i++)
        status = sn_owner_protect(job->owner, sn_onnx_draft_data_file(draft, i), error);
    if (status == SN_OK && was_inlined)
        status = sn_onnx_draft_load(draft, &limits, &job->inlined, error);
    sn_onnx_draft_destroy(draft);
    job->model = job->inlined ? job->inlined : job->source;
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", job->source_path);
}

/* A recipe file beside a model beats the one inside it, for which the model was calibrated. */
static sn_status check_no_recipe_beside(const char *path, sn_error *error)
{
    const char *dot = strrchr(sn_path_name(path), '.');
    const int stem_length = (int)(dot ? (size_t)(dot - path) : strlen(path));
    const sn_path recipe = sn_path_format("%.*s.sennet.json", stem_length, path);
    if (!sn_path_is_file(recipe.text))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s would override the settings inside %s; move it away, or give -o another "
                   "name",
                   recipe.text, path);
}

sn_status sn_quantize_open_output(sn_quantize_job *job, sn_error *error)
{
    if (strcmp(sn_model_describe(job->source)->format, "onnx") != 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s is not an ONNX model, and only those can be quantized",
                       job->source_path);
    if (examine_source(job, error) || reserve(job->owner, job->output_path, error))
        return error->status;
    return check_no_recipe_beside(job->output_path, error);
}

sn_status sn_quantize_spare_file(const sn_quantize_job *job, const char *input, sn_error *error)
{
    if (!sn_files_are_same(input, job->output_path))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s is an input, and inputs are never replaced; write somewhere else", input);
}

sn_status sn_quantize_spare_setup(const sn_quantize_job *job, const sn_setup *setup,
                                  sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < setup->file_count && status == SN_OK; i++)
        status = sn_quantize_spare_file(job, setup->files[i], error);
    for (int i = 0; i < setup->recipe.stage_count && status == SN_OK; i++)
        if (sn_quantize_spare_file(job, setup->stages[i].path, error) ||
            sn_quantize_spare_setup(job, setup->later_setups[i], error))
            status = error->status;
    return status;
}

static sn_status load_draft(const sn_quantize_job *job, sn_onnx_draft *draft, sn_model **out,
                            sn_error *error)
{
    const sn_limits limits = job->worker.limits;
    if (sn_onnx_draft_load(draft, &limits, out, error) != SN_OK)
        return sn_error_prefix(error, "%s, once quantized", job->source_path);
    return SN_OK;
}

sn_status sn_quantize_build(void *context, const sn_edits *edits, sn_model **out, sn_error *error)
{
    const sn_quantize_job *job = context;
    sn_onnx_draft *draft = NULL;
    sn_status status = edit_draft(job, edits, &draft, error);
    if (status == SN_OK)
        status = load_draft(job, draft, out, error);
    sn_onnx_draft_destroy(draft);
    return status;
}

sn_status sn_quantize_preview(const sn_quantize_job *job, const sn_edits *edits, sn_model **out,
                              uint64_t *size, sn_error *error)
{
    sn_onnx_draft *draft = NULL;
    sn_status status = finish_draft(job, edits, &draft, error);
    if (status == SN_OK)
        status = sn_onnx_draft_measure(draft, size, error);
    if (status == SN_OK)
        status = load_draft(job, draft, out, error);
    sn_onnx_draft_destroy(draft);
    return status;
}

uint64_t sn_quantize_source_size(const sn_quantize_job *job)
{
    uint64_t size = 0;
    for (int i = 0; i < job->source->mapping_count; i++)
        size += job->source->mappings[i].size;
    return size;
}

static sn_status write_data(const sn_quantize_job *job, sn_onnx_draft *draft, const char *path,
                            sn_atomic_file *file, sn_error *error)
{
    if (reserve(job->owner, path, error) || sn_owner_open_named(path, file, error))
        return error->status;
    if (sn_onnx_draft_write_data(draft, sn_path_name(path), file->stream, error) != SN_OK)
        return sn_error_prefix(error, "%s", path);
    return SN_OK;
}

static sn_status write_model(sn_onnx_draft *draft, const char *path, sn_atomic_file *file,
                             sn_error *error)
{
    if (sn_owner_open_named(path, file, error) != SN_OK)
        return error->status;
    if (sn_onnx_draft_write(draft, file->stream, error) != SN_OK)
        return sn_error_prefix(error, "%s", path);
    return sn_stop_if_interrupted(error);
}

sn_status sn_quantize_write(sn_quantize_job *job, const sn_edits *edits, uint64_t *size,
                            sn_error *error)
{
    const sn_path data_path = sn_path_format("%s.data", job->output_path);
    sn_atomic_file model_file = { 0 }, data_file = { 0 };
    sn_onnx_draft *draft = NULL;
    sn_status status = finish_draft(job, edits, &draft, error);
    if (status == SN_OK)
        status = sn_onnx_draft_measure(draft, size, error);
    if (status == SN_OK && *size > SN_LARGEST_ONNX_FILE)
        status = write_data(job, draft, data_path.text, &data_file, error);
    if (status == SN_OK)
        status = write_model(draft, job->output_path, &model_file, error);
    /* Both are whole before either appears, and the model comes last. */
    status = sn_owner_close_named(job->owner, &data_file, status, error);
    status = sn_owner_close_named(job->owner, &model_file, status, error);
    sn_onnx_draft_destroy(draft);
    return status;
}
