#include "cli/common/engine.h"

#include <string.h>

#include "cli/common/models.h"
#include "cli/terminal/print.h"
#include "core/engine/runtime/engine.h"
#include "core/sys/starter_heap.h"
#include "core/vision/image/resize.h"
#include "formats/load/policy.h"

/* Only the main thread reads options, so this needs no lock. */
static const sn_allocator *allocator(void)
{
    static sn_starter_heap heap;
    if (!heap.allocator.allocate)
        sn_starter_heap_open(&heap);
    return &heap.allocator;
}

static sn_limits limits_of(const cli_options *options)
{
    return (sn_limits){
        .max_tensor_bytes = options->max_tensor_size,
        .max_memory = options->max_memory,
        .max_nesting = options->max_nesting,
        .max_nodes = options->max_nodes,
        .timeout_seconds = options->timeout.value,
    };
}

sn_load_options engine_load_options(const cli_options *options)
{
    return (sn_load_options){
        .allocator = allocator(),
        .try_newer_opset = options->try_newer_opset,
        .limits = limits_of(options),
    };
}

sn_worker_options engine_worker_options(const cli_options *options)
{
    return (sn_worker_options){
        .allocator = allocator(),
        .backend = (sn_backend)options->backend.index,
        .precision =
            (sn_precision)(options->precision.word ? options->precision.index : SN_PRECISION_F32),
        .isa = options->isa,
        .threads = options->threads,
        .seed = options->seed,
        .no_noise = options->no_noise,
        .limits = limits_of(options),
    };
}

sn_decode_options engine_decode_options(const cli_options *options, const cli_model *model,
                                        const char *input)
{
    sn_decode_options decoding = { 0 };
    if (model)
        decoding = sn_setup_decoding(model->setup, input);
    decoding.max_pixels = options->max_pixels;
    decoding.max_jpeg_scans = options->max_jpeg_scans;
    return decoding;
}

exit_status engine_open(const cli_options *options, const char *name, cli_model *out)
{
    const char *path;
    const exit_status status = models_find(name, &path);
    *out = (cli_model){ .options = options, .path = path };
    if (status != EXIT_OK)
        return status;
    if (options->isa)
        sn_limit_resizing_to(options->isa);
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

exit_status engine_report(const cli_model *model, sn_error *error)
{
    sn_error_prefix(error, "%s", model->path);
    return report_error(error);
}

exit_status engine_create_worker(const cli_model *model, const sn_worker_options *wanted,
                                 sn_worker **out)
{
    sn_error error;
    const sn_status status = sn_worker_create(model->model, wanted, out, &error);
    return status == SN_OK ? EXIT_OK : engine_report(model, &error);
}

static sn_status set_on_stage(sn_settings *stage, const char *text, sn_error *error)
{
    const char *equals = strchr(text, '=');
    const sn_phrase name = sn_phrase_format("%.*s", (int)strcspn(text, "="), text);
    if (sn_settings_set(stage, name.text, equals ? equals + 1 : NULL, error) != SN_OK)
        return sn_error_prefix(error, "--then-set %s", text);
    return SN_OK;
}

/* What comes before the first --then belongs to that one. */
static sn_status read_stages(const cli_options *options, sn_settings *settings, sn_error *error)
{
    const char *stray = OPTIONS_FIRST_GIVEN(options, &options->then_set, &options->then_classes);
    if (options->then.count == 0)
        return stray ? sn_fail(error, SN_BAD_ARGUMENT,
                               "--%s needs a second model; add --then MODEL", stray)
                     : SN_OK;
    sn_settings *stage;
    sn_status status = sn_settings_add_stage(settings, options->then.values[0], &stage, error);
    for (int i = 0, models = 0; i < options->given_count && status == SN_OK; i++) {
        const char *name = options->given[i].spec->name, *text = options->given[i].text;
        if (strcmp(name, "then") == 0 && models++ > 0)
            status = sn_settings_add_stage(settings, text, &stage, error);
        else if (strcmp(name, "then-set") == 0)
            status = set_on_stage(stage, text, error);
        else if (strcmp(name, "then-classes") == 0)
            status = sn_settings_set(stage, "on-classes", text, error);
    }
    return status;
}

static int count_commas(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

/* Joins them, in the order typed, into one setting. */
static sn_status read_prompts(const cli_options *options, sn_settings *settings, sn_error *error)
{
    sn_arena arena = { 0 };
    const char *list = "";
    sn_status status = SN_OK;
    for (int i = 0; i < options->given_count && list && status == SN_OK; i++) {
        const option_spec *spec = options->given[i].spec;
        const char *text = options->given[i].text;
        if (!sn_is_word_of(spec->name, "point box"))
            continue;
        if (count_commas(text) != count_commas(spec->argument))
            status = sn_fail(error, SN_BAD_ARGUMENT, "--%s takes %s, not '%s'", spec->name,
                             spec->argument, text);
        list = sn_arena_format(&arena, "%s%s%s", list, *list ? ";" : "", text);
    }
    if (status == SN_OK && !list)
        status = sn_fail_no_memory(error);
    else if (status == SN_OK && *list)
        status = sn_settings_set(settings, "prompts", list, error);
    sn_arena_clear(&arena);
    return status;
}

static sn_status read_settings(const cli_options *options, sn_settings **out, sn_error *error)
{
    sn_status status = sn_settings_create(out, error);
    for (int i = 0; i < options->given_count && status == SN_OK; i++) {
        const option_spec *spec = options->given[i].spec;
        const char *value = spec->kind == VALUE_NONE ? NULL : options->given[i].text;
        if (spec->type == FIELD_NONE)
            status = sn_settings_set(*out, spec->name, value, error);
    }
    if (status == SN_OK)
        status = read_prompts(options, *out, error);
    return status == SN_OK ? read_stages(options, *out, error) : status;
}

exit_status engine_settings(const cli_options *options, sn_settings **out)
{
    sn_error error;
    return read_settings(options, out, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

static sn_status set_up_with(const cli_options *options, const sn_settings *settings,
                             const sn_setup_options *wanted, sn_job *job, cli_model *model,
                             sn_error *error)
{
    sn_setup_options setup_options = wanted ? *wanted : (sn_setup_options){ 0 };
    setup_options.limits = limits_of(options);
    setup_options.try_newer_opset = options->try_newer_opset;
    setup_options.max_depth = options->max_depth;
    setup_options.find_model = models_find_stage;
    setup_options.may_lack_images |= setup_options.lenient;
    sn_settings *conventions = sn_policy_settings(model->model);
    if (conventions)
        setup_options.defaults = conventions;
    const sn_status status = job ? sn_job_set_up(job, model->model, model->path, settings,
                                                 &setup_options, &model->setup, error)
                                 : sn_setup_create(model->model, model->path, settings,
                                                   &setup_options, &model->setup, error);
    sn_settings_destroy(conventions);
    return status;
}

exit_status engine_set_up_with(const cli_options *options, const sn_settings *settings,
                               const sn_setup_options *wanted, sn_job *job, cli_model *model)
{
    sn_error error;
    return set_up_with(options, settings, wanted, job, model, &error) == SN_OK
               ? EXIT_OK
               : report_error(&error);
}

static sn_status set_up(const cli_options *options, const sn_setup_options *wanted,
                        cli_model *model, sn_error *error)
{
    if (model->setup)
        return SN_OK;
    sn_settings *settings;
    sn_status status = read_settings(options, &settings, error);
    if (status == SN_OK)
        status = set_up_with(options, settings, wanted, NULL, model, error);
    sn_settings_destroy(settings);
    return status;
}

exit_status engine_set_up(const cli_options *options, const sn_setup_options *wanted,
                          cli_model *model)
{
    sn_error error;
    return set_up(options, wanted, model, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

exit_status engine_check_images(const cli_model *model)
{
    sn_error error;
    return sn_setup_check_images(model->setup, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

void engine_print_notes(const cli_model *model, bool feeds_images, bool reads_outputs)
{
    sn_setup_note note;
    for (int i = 0; model->setup && sn_setup_note_at(model->setup, i, &note); i++) {
        if (note.group == SN_SETTING_IMAGE ? !feeds_images : !reads_outputs)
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

static sn_status set_up_for_feed(void *context, const sn_setup **out, sn_error *error)
{
    cli_model *model = context;
    const sn_status status =
        set_up(model->options, &(sn_setup_options){ .lenient = true }, model, error);
    *out = model->setup;
    return status;
}

exit_status feed_read(const cli_options *options, cli_model *model, sn_feed *out)
{
    const sn_feed_request request = {
        .model = model->model,
        .inputs = options->input,
        .shapes = options->shape,
        .dims = options->dim,
        .states = options->state,
        .batch = options->batch,
        .fill =
            options->fill.word ? (sn_fill)(SN_FILL_ZEROS + options->fill.index) : SN_FILL_NOTHING,
        .no_state = options->no_state,
        .no_noise = options->no_noise,
        .seed = options->seed,
        .limits = limits_of(options),
        .image_limits = engine_decode_options(options, NULL, NULL),
        .messages = &terminal_messages,
        .set_up = set_up_for_feed,
        .context = model,
    };
    sn_error error;
    return sn_feed_read(&request, out, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

exit_status feed_complete(sn_feed *feed, const sn_feed_options *wanted)
{
    sn_error error;
    if (sn_feed_complete(feed, wanted, &error) == SN_OK)
        return EXIT_OK;
    const exit_status status = report_error(&error);
    return feed->has_unreadable_image ? EXIT_SOME_INPUTS_FAILED : status;
}

exit_status feed_create(const cli_options *options, cli_model *model, const sn_feed_options *wanted,
                        sn_feed *out)
{
    const exit_status status = feed_read(options, model, out);
    return status == EXIT_OK ? feed_complete(out, wanted) : status;
}
