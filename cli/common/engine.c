#include "cli/common/engine.h"

#include "cli/agents/agents.h"
#include "cli/terminal/print.h"
#include "core/engine/runtime/engine.h"

static sn_limits limits_of(const cli_options *options)
{
    return (sn_limits){
        .max_tensor_bytes = options_uint64(options, "max-tensor-size", 0),
        .max_memory = options_uint64(options, "max-memory", 0),
        .max_nesting = options_int(options, "max-nesting", 0),
        .max_nodes = options_int(options, "max-nodes", 0),
        .timeout_seconds = options_number(options, "timeout", 0),
    };
}

sn_load_options engine_load_options(const cli_options *options)
{
    return (sn_load_options){
        .try_newer_opset = options_has(options, "try-newer-opset"),
        .limits = limits_of(options),
    };
}

sn_worker_options engine_worker_options(const cli_options *options)
{
    return (sn_worker_options){
        .backend = (sn_backend)options_choice(options, "backend", SN_BACKEND_AUTO),
        .precision = (sn_precision)options_choice(options, "precision", SN_PRECISION_F32),
        .isa = options_text(options, "isa", NULL),
        .threads = options_int(options, "threads", 0),
        .seed = options_uint64(options, "seed", 0),
        .no_noise = options_has(options, "no-noise"),
        .limits = limits_of(options),
    };
}

sn_decode_options engine_decode_options(const cli_options *options, const cli_model *model,
                                        const char *input)
{
    sn_decode_options decoding = { 0 };
    if (model)
        decoding = sn_setup_decoding(model->setup, input);
    decoding.max_pixels = options_uint64(options, "max-pixels", 0);
    decoding.max_jpeg_scans = options_int(options, "max-jpeg-scans", 0);
    return decoding;
}

exit_status engine_open(const cli_options *options, const char *path, cli_model *out)
{
    *out = (cli_model){ .path = path };
    const sn_load_options wanted = engine_load_options(options);
    sn_error error;
    if (sn_model_load(path, &wanted, &out->model, &error) != SN_OK)
        return report_error(&error);
    const sn_model_info *info = sn_model_describe(out->model);
    for (int i = 0; i < info->warning_count; i++)
        print_warning("%s: %s", path, info->warnings[i]);
    const sn_worker_options engine = engine_worker_options(options);
    if (sn_engine_precision(&engine) != engine.precision)
        print_warning("%s runs in float32: bfloat16 would be no faster on this CPU and backend",
                      path);
    return EXIT_OK;
}

void engine_close(cli_model *model)
{
    sn_setup_destroy(model->setup);
    sn_model_destroy(model->model);
    *model = (cli_model){ 0 };
}

exit_status engine_create_worker(const cli_model *model, const sn_worker_options *wanted,
                                 sn_worker **out)
{
    sn_error error;
    if (sn_worker_create(model->model, wanted, out, &error) == SN_OK)
        return EXIT_OK;
    sn_error_prefix(&error, "%s", model->path);
    return report_error(&error);
}

exit_status engine_settings(const cli_options *options, sn_settings **out)
{
    sn_error error;
    sn_status status = sn_settings_create(out, &error);
    for (int i = 0; i < options->given_count && status == SN_OK; i++) {
        const option_spec *spec = options->given[i].spec;
        const char *value = spec->kind == VALUE_NONE ? NULL : options->given[i].text;
        if (spec->group == GROUP_IMAGE || spec->group == GROUP_OUTPUT)
            status = sn_settings_set(*out, spec->name, value, &error);
    }
    if (status == SN_OK)
        return EXIT_OK;
    sn_settings_destroy(*out);
    *out = NULL;
    return report_error(&error);
}

exit_status engine_set_up_with(const cli_options *options, const sn_settings *settings,
                               const sn_setup_options *wanted, sn_job *job, cli_model *model)
{
    sn_setup_options setup_options = wanted ? *wanted : (sn_setup_options){ 0 };
    setup_options.limits = limits_of(options);
    setup_options.max_depth = options_int(options, "max-depth", 0);
    setup_options.may_lack_images |= setup_options.lenient;
    sn_settings *conventions = agents_default_settings(model->model);
    if (conventions)
        setup_options.defaults = conventions;
    sn_error error;
    const sn_status status = job ? sn_job_set_up(job, model->model, model->path, settings,
                                                 &setup_options, &model->setup, &error)
                                 : sn_setup_create(model->model, model->path, settings,
                                                   &setup_options, &model->setup, &error);
    sn_settings_destroy(conventions);
    return status == SN_OK ? EXIT_OK : report_error(&error);
}

exit_status engine_set_up(const cli_options *options, const sn_setup_options *wanted,
                          cli_model *model)
{
    if (model->setup)
        return EXIT_OK;
    sn_settings *settings;
    exit_status status = engine_settings(options, &settings);
    if (status == EXIT_OK)
        status = engine_set_up_with(options, settings, wanted, NULL, model);
    sn_settings_destroy(settings);
    return status;
}

exit_status engine_check_images(const cli_model *model)
{
    sn_error error;
    return sn_setup_check_images(model->setup, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

void engine_print_notes(const cli_model *model, bool feeds_pictures, bool reads_outputs)
{
    sn_setup_note note;
    for (int i = 0; model->setup && sn_setup_note_at(model->setup, i, &note); i++) {
        if (note.group == SN_SETTING_IMAGE ? !feeds_pictures : !reads_outputs)
            continue;
        if (note.is_warning)
            print_warning("%s", note.text);
        else
            print_guess("%s", note.text);
    }
}

sn_stage engine_stage(const cli_options *options, const cli_model *model)
{
    return (sn_stage){
        .path = model->path,
        .model = model->model,
        .recipe = model->setup ? sn_setup_recipe(model->setup) : NULL,
        .worker = engine_worker_options(options),
    };
}
