/* sennet run: chooses between steps, images and tensors. */
#include "cli/common/models.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "core/sys/signals.h"
#include "formats/hub/folder.h"

static bool feeds_an_image(const sn_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].is_image)
            return true;
    return false;
}

/* An image given with -i is treated like an operand where that adds something: results in its
 * coordinates, tiles, or the inputs that follow from it. Returns its input, or NULL. */
static sn_fed_input *image_for_predictor(const run_request *run)
{
    const sn_recipe *recipe = sn_setup_recipe(run->model.setup);
    const sn_feed *feed = &run->feed;
    sn_fed_input *input =
        recipe->input ? &feed->inputs[sn_model_find_input(run->model.model, recipe->input)] : NULL;
    if (!input || !input->is_image)
        return NULL;
    bool adds_something = recipe->task != SN_TASK_RAW;
    for (int i = 0; i < feed->info->input_count; i++)
        adds_something |=
            !feed->inputs[i].source && sn_recipe_feeds(recipe, &feed->info->inputs[i]);
    return adds_something ? input : NULL;
}

static exit_status dispatch(run_request *run)
{
    const cli_options *options = run->options;
    if (run_takes_steps(options))
        return run_steps(run);
    const bool has_images = options->operand_count > 1 || options->list;
    if (!has_images && !feeds_an_image(&run->feed))
        return run_tensors(run);

    exit_status status = run_set_up_model(run);
    if (status == EXIT_OK)
        status = engine_check_images(&run->model);
    if (status != EXIT_OK)
        return status;
    if (has_images)
        return run_images(run, NULL);
    sn_fed_input *input = image_for_predictor(run);
    if (!input)
        return run_tensors(run);
    const char *image = input->source;
    *input = (sn_fed_input){ 0 };
    return run_images(run, image);
}

static exit_status check_model_comes_first(const cli_options *options)
{
    const char *first = options->operands[0];
    if (!sn_path_is_image(first) && !sn_path_is_video(first) && !sn_path_is_folder(first))
        return EXIT_OK;
    if (sn_names_hub_model(first))
        return EXIT_OK;
    const bool could_be_model = sn_folder_holds_models(first);
    for (int i = 1; i < options->operand_count; i++) {
        const char *operand = options->operands[i];
        if (sn_path_ends_with(operand, ".onnx") || sn_names_hub_model(operand) ||
            (!could_be_model && sn_folder_holds_models(operand)))
            return usage_error("the model comes first: sennet run %s %s", operand, first);
    }
    return EXIT_OK;
}

exit_status command_run(const cli_options *options)
{
    sn_signals_start();
    run_request run = { .options = options };
    exit_status status = check_model_comes_first(options);
    if (status == EXIT_OK)
        status = run_read_outputs(options, &run.job);
    sn_job_use_finder(&run.job, models_finder());
    if (status == EXIT_OK)
        status = engine_open(options, options->operands[0], &run.model);
    if (status == EXIT_OK)
        status = feed_read(options, &run.model, &run.feed);
    if (status == EXIT_OK)
        status = dispatch(&run);
    sn_job_close(&run.job);
    sn_expect_close(&run.expected);
    sn_runner_destroy(run.runner);
    sn_source_close(&run.source);
    sn_feed_release(&run.feed);
    engine_close(&run.model);
    sn_signals_pass_on();
    return status;
}
