/* sennet run: chooses between pictures and tensors. The work is done in cli/run/. */
#include "cli/run/run.h"
#include "cli/agents/agents.h"
#include "cli/pipeline/signals.h"
#include "cli/run/plan.h"
#include "cli/terminal/print.h"
#include "sennet_codec.h"

static bool feeds_a_picture(const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].is_picture)
            return true;
    return false;
}

/* A picture given with -i is treated like an operand where that adds something: results in its
 * coordinates, tiles, or the inputs that follow from it. Returns its input, or NULL. */
static fed_input *picture_for_predictor(const run_request *request)
{
    const sn_recipe *recipe = sn_setup_recipe(request->model.setup);
    const cli_feed *feed = &request->feed;
    fed_input *input = recipe->input
                           ? &feed->inputs[sn_model_find_input(request->model.model, recipe->input)]
                           : NULL;
    if (!input || !input->is_picture)
        return NULL;
    bool adds_something = recipe->task != SN_TASK_RAW;
    for (int i = 0; i < feed->info->input_count; i++)
        adds_something |=
            !feed->inputs[i].source && sn_recipe_feeds(recipe, &feed->info->inputs[i]);
    return adds_something ? input : NULL;
}

static exit_status dispatch(run_request *request)
{
    const cli_options *options = request->options;
    if (agents_take_run(options))
        return agents_run(options, &request->model);
    const bool has_images = options->operand_count > 1 || options_has(options, "list");
    if (!has_images && !feeds_a_picture(&request->feed))
        return run_tensors(request);

    inherit_open(&request->inherited, options, &request->targets.records);
    exit_status status = plan_set_up_model(options, &request->targets, &request->feed,
                                           &request->inherited, &request->model);
    if (status == EXIT_OK)
        status = engine_check_images(&request->model);
    if (status != EXIT_OK)
        return status;
    if (has_images)
        return run_pictures(request, NULL);
    fed_input *input = picture_for_predictor(request);
    if (!input)
        return run_tensors(request);
    const char *picture = input->source;
    *input = (fed_input){ 0 };
    return run_pictures(request, picture);
}

static exit_status check_model_comes_first(const cli_options *options)
{
    const char *first = options->operands[0];
    if (!sn_path_is_image(first) && !is_folder(first))
        return EXIT_OK;
    for (int i = 1; i < options->operand_count; i++)
        if (has_extension(options->operands[i], ".onnx"))
            return usage_error("the model comes first: sennet run %s %s", options->operands[i],
                               first);
    return EXIT_OK;
}

exit_status command_run(const cli_options *options)
{
    signals_start();
    run_request request = { .options = options };
    exit_status status = check_model_comes_first(options);
    if (status == EXIT_OK)
        status = targets_read(options, &request.targets);
    if (status == EXIT_OK)
        status = engine_open(options, options->operands[0], &request.model);
    if (status == EXIT_OK)
        status = state_check(options, request.model.model);
    if (status == EXIT_OK)
        status = feed_read(options, &request.model, &request.feed);
    if (status == EXIT_OK)
        status = dispatch(&request);
    feed_release(&request.feed);
    engine_close(&request.model);
    inherit_close(&request.inherited);
    targets_release(&request.targets);
    signals_pass_on();
    return status;
}
