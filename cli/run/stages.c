/* The stages of a run, and how its images reach them. */
#include <inttypes.h>
#include <string.h>

#include "cli/common/models.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "core/base/numbers.h"
#include "core/vision/recipe/setup.h"

#define LARGEST_BATCH 4096

/* --dim and --shape can give a dynamic model its image's size, as --size does. */
static sn_status take_size_from_shape(const cli_options *options, const sn_feed *feed,
                                      sn_settings *settings, sn_error *error)
{
    const bool is_shaped = options->shape.count || options->dim.count;
    for (int i = 0; is_shaped && !options_setting(options, "size") && i < feed->info->input_count;
         i++) {
        const sn_port port = sn_feed_settled_port(feed, i);
        const bool is_interleaved = port.dims[1] > 4 && port.dims[3] > 0 && port.dims[3] <= 4;
        const int64_t *size = &port.dims[is_interleaved ? 1 : 2];
        if (port.rank != 4 || feed->inputs[i].tensor || size[0] <= 0 || size[1] <= 0)
            continue;
        char text[48];
        snprintf(text, sizeof text, "%" PRId64 "x%" PRId64, size[1], size[0]);
        return sn_settings_set(settings, "size", text, error);
    }
    return SN_OK;
}

/* Nothing in a map of one channel says that it is a matte, but --cutout does. */
static bool is_taken_for_a_matte(const run_request *run, const sn_settings *settings)
{
    if (!run->options->folders[SN_FOLDER_CUTOUT] || sn_settings_get(settings, "head") ||
        sn_settings_get(settings, "task"))
        return false;
    sn_setup *trial;
    sn_error ignored;
    const sn_setup_options wanted = { .lenient = true,
                                      .limits = engine_load_options(run->options).limits,
                                      .find_model = models_find_stage };
    if (sn_setup_create(run->model.model, run->model.path, settings, &wanted, &trial, &ignored))
        return false;
    const bool is_matte = sn_setup_could_be_matte(trial);
    sn_setup_destroy(trial);
    return is_matte;
}

exit_status run_set_up_model(run_request *run)
{
    const cli_options *options = run->options;
    sn_settings *settings;
    exit_status status = engine_settings(options, &settings);
    const bool wants_raw =
        run->job.to.format == SN_RESULTS_NPY && !options_setting(options, "task");
    sn_error error;
    /* That preset gives the detector's map, in which a later stage would find no lines. */
    const char *preset = options_setting(options, "preset");
    if (status == EXIT_OK && options->then.count > 0 && preset && !strcmp(preset, "ppocr-det") &&
        sn_settings_set(settings, "preset", "ppocr-lines", &error))
        status = report_error(&error);
    if (status == EXIT_OK && ((wants_raw && sn_settings_set(settings, "task", "raw", &error)) ||
                              take_size_from_shape(options, &run->feed, settings, &error)))
        status = report_error(&error);
    if (status == EXIT_OK && is_taken_for_a_matte(run, settings) &&
        sn_settings_set(settings, "head", "matte", &error) != SN_OK)
        status = report_error(&error);
    /* Raw outputs can be saved without knowing what they mean. */
    const sn_setup_options wanted = {
        .may_lack_images = true,
        .lenient = run->job.tensors || options->folders[SN_FOLDER_RECORD] || options->trace ||
                   options->tap.count > 0,
    };
    if (status == EXIT_OK)
        status = engine_set_up_with(options, settings, &wanted, &run->job, &run->model);
    sn_settings_destroy(settings);
    return status;
}

sn_stage run_first_stage(const run_request *run)
{
    sn_stage stage = engine_stage(run->options, &run->model);
    stage.recipe = &run->recipe;
    stage.inputs = run->feed.inputs;
    stage.worker.taps = run->options->tap.values;
    stage.worker.tap_count = run->options->tap.count;
    stage.keeps_outputs = run->job.has_records;
    return stage;
}

/* ---- On images ---- */

static void keep_unsaved_image_raw(run_request *run)
{
    if (run->recipe.task != SN_TASK_IMAGE || run->options->folders[SN_FOLDER_CUTOUT] ||
        run->options->show || run->job.image || run->job.video || run->job.folders[SN_FOLDER_DRAW])
        return;
    if (run->job.has_records)
        print_note("the model makes an image; save it with -o NAME.png or --draw DIR");
    if (run->recipe.tile_width == 0) {
        run->recipe.task = SN_TASK_RAW;
        run->recipe.head = NULL;
    }
}

static exit_status choose_batch(run_request *run)
{
    const cli_options *options = run->options;
    const sn_model_info *info = run->feed.info;
    for (int i = 0; i < info->input_count && options->batch; i++)
        if (run->feed.inputs[i].tensor && info->inputs[i].rank > 0 && info->inputs[i].dims[0] < 0)
            return usage_error("--batch cannot follow the batch of the input '%s', which is the "
                               "same for every image",
                               info->inputs[i].name);
    const sn_port image =
        sn_feed_settled_port(&run->feed, sn_model_find_input(run->model.model, run->recipe.input));
    /* A worker holds the values of one run only. */
    if (image.rank >= 4 && !options->folders[SN_FOLDER_RECORD] && !options->trace)
        run->pipeline.batch = (int)sn_clamp(image.dims[0], 1, LARGEST_BATCH);
    run->pipeline.worker_count = options->trace ? 1 : options->workers;

    if (run->pipeline.sample_count == 1 || run->feed.state_count == 0)
        return EXIT_OK;
    run->pipeline.worker_count = run->pipeline.batch = 1;
    const char *refused = OPTIONS_FIRST_GIVEN(options, &options->resume, &options->retry_failed,
                                              &options->shard, &options->folders[SN_FOLDER_RECORD]);
    if (!refused && !options_setting(options, "tile"))
        return EXIT_OK;
    return usage_error("--%s cannot follow the state that goes from each image to the next through "
                       "'%s'; --no-state turns that off",
                       refused ? refused : "tile", run->feed.states[0].input);
}

/* A tap, else what the recipe names, else the first output that is a vector for each image. */
static const char *choose_matrix_output(const run_request *run)
{
    const sn_model_info *info = run->feed.info;
    const sn_texts *taps = &run->options->tap;
    if (taps->count > 0 || run->recipe.output || info->output_count < 2)
        return taps->count > 0 ? taps->values[taps->count - 1] : run->recipe.output;
    int chosen = 0;
    for (int i = info->output_count - 1; i >= 0; i--)
        chosen = info->outputs[i].rank == 2 ? i : chosen;
    print_guess("the matrix holds the output '%s'; --read-output names another",
                info->outputs[chosen].name);
    return info->outputs[chosen].name;
}

exit_status run_plan_stages(run_request *run)
{
    run->recipe = *sn_setup_recipe(run->model.setup);
    keep_unsaved_image_raw(run);
    if (run->options->fast_decode && run->options->folders[SN_FOLDER_BLUR])
        print_warning("--fast-decode is ignored: --blur writes images at their full size");
    else if (run->options->fast_decode &&
             !sn_recipe_reduce_decoding(&run->recipe, &run->source.decoding[0]))
        print_warning("--fast-decode is ignored: masks, images, tiles and a --fit that goes by "
                      "the image's own size need every pixel");
    const exit_status status = run_plan_videos(run);
    if (status != EXIT_OK)
        return status;
    if (run_check_outputs(run) != EXIT_OK || choose_batch(run) != EXIT_OK)
        return EXIT_USAGE;
    sn_stage *first = &run->pipeline.stages[run->pipeline.stage_count++];
    *first = run_first_stage(run);
    first->worker.single_run =
        run->pipeline.sample_count == 1 && run->recipe.tile_width == 0 && !run->options->trace;
    if (run->job.to.format == SN_RESULTS_NPY)
        first->only_output = choose_matrix_output(run);
    return EXIT_OK;
}
