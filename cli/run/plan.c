#include "cli/run/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/agents/agents.h"
#include "cli/terminal/print.h"
#include "core/vision/image/placement.h"

#define MOST_WORKERS 1024
#define LARGEST_BATCH 4096

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* --dim and --shape can give a dynamic model its picture's size, as --size does. */
static sn_status take_size_from_shape(const cli_options *options, const cli_feed *feed,
                                      sn_settings *settings, sn_error *error)
{
    const bool is_shaped = options_has(options, "shape") || options_has(options, "dim");
    for (int i = 0; is_shaped && !options_has(options, "size") && i < feed->info->input_count;
         i++) {
        const sn_port port = feed_settled_port(options, feed, i);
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

exit_status plan_set_up_model(const cli_options *options, const run_targets *targets,
                              const cli_feed *feed, inheritance *inherited, cli_model *model)
{
    sn_settings *settings;
    exit_status status = engine_settings(options, &settings);
    const bool wants_raw = targets->records.format == SN_RESULTS_NPY;
    sn_error error;
    if (status == EXIT_OK && wants_raw && !options_has(options, "task") &&
        sn_settings_set(settings, "task", "raw", &error) != SN_OK)
        status = report_error(&error);
    if (status == EXIT_OK && take_size_from_shape(options, feed, settings, &error) != SN_OK)
        status = report_error(&error);
    /* Raw outputs can be saved without knowing what they mean. */
    const sn_setup_options wanted = {
        .may_lack_images = true,
        .lenient = targets->tensors || targets->record_folder || options_has(options, "trace") ||
                   options_has(options, "tap"),
    };
    if (status == EXIT_OK)
        status = inherit_set_up(inherited, STAGE_FIRST, options, settings, &wanted, model);
    sn_settings_destroy(settings);
    return status;
}

/* ---- The second stage ---- */

static bool is_about_decoding(const char *setting)
{
    static const char *const names[] = { "alpha", "orientation", "bit-depth", "sample-range",
                                         "bands" };
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(setting, names[i]) == 0)
            return true;
    return false;
}

static exit_status set_up_second(run_plan *plan)
{
    sn_settings *settings;
    sn_error error;
    sn_status status = sn_settings_create(&settings, &error);
    if (status == SN_OK)
        status = sn_settings_set(settings, "task", "classify", &error);
    const char *text;
    for (int i = 0; status == SN_OK && (text = options_nth(plan->options, "then-set", i)); i++) {
        const char *equals = strchr(text, '=');
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
        if (is_about_decoding(name))
            status = sn_fail(&error, SN_BAD_ARGUMENT,
                             "an image is decoded once, for both models; give --%s", name);
        else
            status = sn_settings_set(settings, name, equals ? equals + 1 : NULL, &error);
        if (status != SN_OK)
            sn_error_prefix(&error, "--then-set %s", text);
    }
    const exit_status outcome = status == SN_OK
                                    ? inherit_set_up(plan->inherited, STAGE_SECOND, plan->options,
                                                     settings, NULL, &plan->second)
                                    : report_error(&error);
    sn_settings_destroy(settings);
    sn_setup_note note;
    for (int i = 0; outcome == EXIT_OK && sn_setup_note_at(plan->second.setup, i, &note); i++)
        (note.is_warning ? print_warning : print_guess)(
            "%s, whose flags are given as --then-set NAME=VALUE: %s", plan->second.path, note.text);
    return outcome;
}

static exit_status choose_second_classes(run_plan *plan, const char *list)
{
    name_list names = { 0 };
    plan->second_classes = calloc(strlen(list) + 1, sizeof *plan->second_classes);
    if (!plan->second_classes)
        return report_no_memory();
    exit_status status = names_add_each(&names, list) ? EXIT_OK : report_no_memory();
    for (int64_t i = 0; i < names.count && status == EXIT_OK; i++) {
        const int index = sn_labels_find(&plan->recipe.labels, names_at(&names, i));
        if (index < 0)
            status = usage_error("--then-classes: %s has no class '%s'", plan->model->path,
                                 names_at(&names, i));
        plan->second_classes[plan->second_class_count++] = index;
    }
    names_release(&names);
    return status;
}

static exit_status plan_second_stage(run_plan *plan)
{
    const cli_options *options = plan->options;
    const char *path = options_text(options, "then", NULL);
    if (!path && (options_has(options, "then-set") || options_has(options, "then-classes")))
        return usage_error("--then-set and --then-classes need a second model; add --then MODEL");
    if (!path)
        return EXIT_OK;
    exit_status status = engine_open(options, path, &plan->second);
    if (status == EXIT_OK)
        status = set_up_second(plan);
    if (status == EXIT_OK && options_has(options, "then-classes"))
        status = choose_second_classes(plan, options_text(options, "then-classes", ""));
    return status;
}

/* ---- Pictures in ---- */

static void plan_decoding(run_plan *plan)
{
    const sn_recipe *recipe = &plan->recipe;
    const sn_preprocess *preprocess = &recipe->preprocess;
    plan->decoding = engine_decode_options(plan->options, plan->model, NULL);
    if (!options_has(plan->options, "fast-decode"))
        return;
    if (recipe->task == SN_TASK_SEGMENT || recipe->task == SN_TASK_IMAGE ||
        recipe->tile_width > 0 || sn_preprocess_needs_full_size(preprocess)) {
        print_warning("--fast-decode is ignored: masks, pictures, tiles and a --fit that goes by "
                      "the image's own size need every pixel");
        return;
    }
    const int sides[] = { preprocess->width,          preprocess->height,
                          preprocess->short_side,     preprocess->longest_side,
                          preprocess->resize_width,   preprocess->resize_height,
                          preprocess->cut_from_width, preprocess->cut_from_height };
    int largest = 0;
    for (size_t i = 0; i < sizeof sides / sizeof sides[0]; i++)
        largest = sides[i] > largest ? sides[i] : largest;
    plan->decoding.reduce_to_width = plan->decoding.reduce_to_height = largest;
}

/* ---- Workers ---- */

static bool has_operator(const cli_model *model, const char *prefix)
{
    const sn_model_info *info = model->model ? sn_model_describe(model->model) : NULL;
    for (int i = 0; info && i < info->operator_count; i++)
        if (strncmp(info->operators[i].name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static bool is_random(const run_plan *plan, const cli_model *model)
{
    return !plan->worker.no_noise &&
           (has_operator(model, "Random") || has_operator(model, "Multinomial") ||
            has_operator(model, "Bernoulli"));
}

static exit_status plan_batch(run_plan *plan, const sn_port *picture)
{
    const sn_model_info *info = plan->feed->info;
    /* Random operators draw for a whole batch, and dynamic quantisation scales by one. */
    plan->runs_alone = is_random(plan, plan->model) ||
                       has_operator(plan->model, "DynamicQuantize") ||
                       plan->targets->record_folder || options_has(plan->options, "trace");
    plan->batch = picture->rank >= 4 && picture->dims[0] > 0
                      ? (int)smaller(picture->dims[0], LARGEST_BATCH)
                      : 1;
    for (int i = 0; i < info->input_count && options_has(plan->options, "batch"); i++)
        if (plan->feed->inputs[i].tensor && info->inputs[i].rank > 0 && info->inputs[i].dims[0] < 0)
            return usage_error("--batch cannot follow the batch of the input '%s', which is the "
                               "same for every image",
                               info->inputs[i].name);
    return EXIT_OK;
}

static exit_status plan_state_carrying(run_plan *plan)
{
    static const char *const out_of_order[] = { "resume", "retry-failed", "shard", "tile",
                                                "record" };
    sn_state_pair pair;
    plan->carries_state = intake_size(plan->intake) != 1 &&
                          state_pair_at(plan->options, plan->model->model, 0, &pair);
    plan->runs_alone |= plan->carries_state;
    for (int i = 0; plan->carries_state && i < COUNT_OF(out_of_order); i++)
        if (options_has(plan->options, out_of_order[i]))
            return usage_error("--%s cannot follow the state that goes from each image to the next "
                               "through '%s'; --no-state turns that off",
                               out_of_order[i], pair.input);
    return EXIT_OK;
}

/* Whole images for each worker beat splitting one image, as no thread ever waits for another. */
static void plan_workers(run_plan *plan)
{
    const int threads = plan->worker.threads > 0 ? plan->worker.threads : sn_cpu_count();
    const int64_t size = intake_size(plan->intake);
    const int64_t remaining = size < 0 ? INT64_MAX : size;
    /* A name on stdin is answered at once, without waiting for more to fill a batch. */
    if (plan->runs_alone || plan->intake->kind == INTAKE_LIVE_NAMES)
        plan->batch = 1;
    plan->batch = (int)smaller(plan->batch, size > 0 ? size : plan->batch);
    const int64_t batches = remaining / plan->batch + (remaining % plan->batch != 0);
    const int64_t wanted = options_has(plan->options, "trace") || plan->carries_state
                               ? 1
                               : options_int(plan->options, "workers", threads);
    plan->worker_count = (int)smaller(smaller(wanted, MOST_WORKERS), batches > 0 ? batches : 1);
    plan->worker.threads = threads > plan->worker_count ? threads / plan->worker_count : 1;
    plan->worker.single_run =
        size == 1 && plan->recipe.tile_width == 0 && !options_has(plan->options, "trace");
}

/* A tap, else what the recipe names, else the first output that is a vector for each picture. */
static void choose_matrix_output(run_plan *plan)
{
    const sn_model_info *info = plan->feed->info;
    plan->matrix_output = options_text(plan->options, "tap", plan->recipe.output);
    if (plan->matrix_output || info->output_count < 2)
        return;
    int chosen = 0;
    for (int i = info->output_count - 1; i >= 0; i--)
        chosen = info->outputs[i].rank == 2 ? i : chosen;
    plan->matrix_output = info->outputs[chosen].name;
    print_guess("the matrix holds the output '%s'; --read-output names another",
                plan->matrix_output);
}

static exit_status check_targets(const run_plan *plan)
{
    const run_targets *targets = plan->targets;
    const sn_task task = plan->recipe.task;
    const int64_t size = intake_size(plan->intake);
    if (targets->tensors && size != 1)
        return usage_error("%s holds the outputs of one image; for many, use -o NAME.npy or "
                           "--record DIR",
                           targets->tensors);
    if (targets->picture && size > 1)
        return usage_error("%s holds one picture; for many, use --draw DIR", targets->picture);
    if (plan->recipe.tile_width > 0 &&
        (targets->tensors || targets->record_folder || targets->tap_count > 0))
        return usage_error("--tile runs the model many times, so there is no one set of raw values "
                           "for --tap, --record or .npz");
    if (task == SN_TASK_RAW && (targets->picture || targets->draw_folder))
        return usage_error("raw outputs make no picture; say what they are with --task");
    if (!sn_task_finds_objects(task) &&
        (targets->crops_folder || options_has(plan->options, "then")))
        return usage_error("--crops and --then need a detector, but the task is '%s'",
                           sn_task_name(task));
    return destination_check_task(&targets->records, task);
}

static void keep_unsaved_picture_raw(run_plan *plan)
{
    const run_targets *targets = plan->targets;
    if (plan->recipe.task != SN_TASK_IMAGE || targets->picture || targets->draw_folder)
        return;
    if (targets->has_records)
        print_note("the model makes a picture; save it with -o NAME.png or --draw DIR");
    if (plan->recipe.tile_width == 0) {
        plan->recipe.task = SN_TASK_RAW;
        plan->recipe.head = NULL;
    }
}

exit_status plan_complete(run_plan *plan)
{
    plan->recipe = *sn_setup_recipe(plan->model->setup);
    keep_unsaved_picture_raw(plan);
    plan->keeps_records = !destination_is_stream(&plan->targets->records);
    plan->worker = engine_worker_options(plan->options);
    plan->worker.taps = plan->targets->taps;
    plan->worker.tap_count = plan->targets->tap_count;

    const int input = sn_model_find_input(plan->model->model, plan->recipe.input);
    const sn_port settled = feed_settled_port(plan->options, plan->feed, input);
    plan_decoding(plan);
    exit_status status = check_targets(plan);
    if (status == EXIT_OK)
        status = plan_batch(plan, &settled);
    if (status == EXIT_OK)
        status = plan_state_carrying(plan);
    if (status != EXIT_OK)
        return status;
    plan_workers(plan);
    if (plan->targets->records.format == SN_RESULTS_NPY)
        choose_matrix_output(plan);
    status = plan_second_stage(plan);
    plan->is_random = is_random(plan, plan->model) || is_random(plan, &plan->second);
    return status;
}

void plan_release(run_plan *plan)
{
    layout_close(&plan->layout);
    sn_owner_destroy(plan->owner);
    engine_close(&plan->second);
    free(plan->second_classes);
}
