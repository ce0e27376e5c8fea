/* sennet info: what a model holds, what it costs, and what `run` would assume. */

#include "cli/common/gate.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"

/* A model that cannot be planned for guessed sizes is still worth describing. */
static exit_status make_plans(const cli_options *options, cli_model *model, sn_model_survey *out)
{
    const bool was_told = options->input.count || options->shape.count;
    if (!was_told && !sn_inputs_can_be_filled(sn_model_describe(model->model))) {
        print_note("for FLOPs and memory, give the inputs with -i, or their sizes with --shape");
        return EXIT_OK;
    }
    const exit_status status =
        feed_create(options, model, &(sn_feed_options){ .fill = SN_FILL_ZEROS }, &out->feed);
    if (status != EXIT_OK)
        return status;
    sn_error error;
    const sn_worker_options wanted = engine_worker_options(options);
    if (sn_survey_plan(out, &wanted, &error) == SN_OK)
        return EXIT_OK;
    if (error.status == SN_BAD_ARGUMENT || !sn_inputs_have_open_sizes(out->feed.info))
        return report_error(&error);
    print_warning("%s; for FLOPs and memory, give sizes that fit with --shape or --dim",
                  error.message);
    return EXIT_OK;
}

static exit_status save_recipe(const cli_options *options, const cli_model *model)
{
    const char *path = options->save_recipe;
    if (!path)
        return EXIT_OK;
    if (sn_files_are_same(path, model->path))
        return usage_error("--save-recipe names the file to write, and '%s' is the model", path);
    if (sn_file_exists(path) && !options->overwrite)
        return usage_error("%s exists; --overwrite replaces it", path);
    sn_error error;
    return sn_setup_save(model->setup, path, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

static exit_status describe(const cli_options *options, cli_model *model, sn_report *report)
{
    sn_model_survey survey = { model->model, model->path, .shows_layers = options->layers,
                               .shows_steps = options->steps };
    sn_error error;
    exit_status status =
        sn_survey_begin(&survey, report, &error) == SN_OK ? EXIT_OK : report_error(&error);
    if (status == EXIT_OK)
        status = engine_set_up(options, &(sn_setup_options){ .lenient = true }, model);
    if (status == EXIT_OK)
        status = make_plans(options, model, &survey);
    engine_print_notes(model, true, true);
    sn_survey_finish(&survey, model->setup, report);
    sn_survey_close(&survey);
    return status == EXIT_OK ? save_recipe(options, model) : status;
}

static exit_status info(const cli_options *options, sn_report *report)
{
    cli_model model;
    exit_status status = engine_open(options, options->operands[0], &model);
    if (status == EXIT_OK)
        status = describe(options, &model, report);
    /* So that the JUnit file has a case; people need no line to say that nothing is wrong. */
    if (status == EXIT_OK && options->junit)
        sn_report_add_check(report,
                            (sn_check){ .name = "operators are supported", .passed = true });
    if (status == EXIT_CANNOT_RUN && model.model && report->failed_count == 0)
        sn_report_add_verdict(report, "completes", false, "the log gives the cause");
    engine_close(&model);
    return status;
}

exit_status command_info(const cli_options *options)
{
    return gate_run(options, options->operands[0], info);
}
