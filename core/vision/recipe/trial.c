/* Learning the shapes of a model's outputs for one image. */
#include "core/vision/recipe/setup.h"
#include "core/vision/task/inputs.h"

/* Sides to try where nothing gives one: the cheapest first, and some models need larger. */
static const int open_sides[] = { 224, 256, 640 };

static void describe_input(sn_setup *setup, const sn_preprocess *preprocess, int open_side)
{
    setup->outputs.input_width = preprocess->width > 0 ? preprocess->width : open_side;
    setup->outputs.input_height = preprocess->height > 0 ? preprocess->height : open_side;
    setup->outputs.input_channels = sn_channels_count(preprocess->channels);
}

bool sn_declare_outputs(sn_setup *setup)
{
    const sn_preprocess preprocess = sn_setup_draft(setup).preprocess;
    const sn_port *input = setup->input;
    sn_image_axes axes = { -1, -1, -1, -1 };
    describe_input(setup, &preprocess, open_sides[0]);
    if (input)
        sn_find_image_axes(input, preprocess.layout, setup->outputs.input_channels, &axes);
    const int64_t batch = input ? sn_axis_size(input, axes.batch) : 1;
    for (int i = 0; i < setup->outputs.count; i++) {
        sn_output *output = &setup->outputs.items[i];
        if (output->rank > 0 && (output->dims[0] < 0 || output->dims[0] == batch))
            output->dims[0] = 1;
    }
    const bool has_fixed_size =
        input && sn_axis_size(input, axes.width) >= 0 && sn_axis_size(input, axes.height) >= 0;
    return has_fixed_size && sn_outputs_have_shapes(&setup->outputs);
}

static bool run_blank(sn_setup *setup, sn_worker *worker, sn_recipe recipe)
{
    uint8_t grey[] = { 114, 114, 114 };
    const sn_pixels blank = { .data = grey, .width = 1, .height = 1, .format = SN_PIXELS_RGB };
    const sn_predictor_options options = { .keep_outputs = true };
    sn_predictor *predictor = NULL;
    sn_result *result = NULL;
    sn_error error;
    if (sn_predictor_create(setup->model, worker, &recipe, &options, &predictor, &error) == SN_OK &&
        sn_predictor_run(predictor, &blank, 1, &result, &error) == SN_OK) {
        for (int i = 0; i < setup->outputs.count; i++) {
            sn_output_bind(&setup->outputs.items[i], result->outputs[i], 0, 1);
            setup->outputs.items[i].tensor = NULL;
        }
    }
    const bool has_run = result != NULL;
    sn_result_destroy(result);
    sn_predictor_destroy(predictor);
    return has_run;
}

/* Thresholds are only fed to a known detector, so the trial gives them zeros. */
static bool feed_thresholds(const sn_setup *setup, sn_worker *worker, sn_recipe recipe,
                            sn_tensor **zeros)
{
    const sn_model_info *info = sn_model_describe(setup->model);
    const int64_t dims[] = { 1 };
    sn_error error;
    recipe.task = SN_TASK_DETECT;
    for (int i = 0; i < info->input_count; i++) {
        const sn_port *port = &info->inputs[i];
        if (sn_input_role_of(&recipe, port) >= SN_ROLE_CONF &&
            (sn_tensor_create(NULL, port->type, port->rank, dims, &zeros[i], &error) != SN_OK ||
             sn_worker_set_input(worker, port->name, zeros[i], &error) != SN_OK))
            return false;
    }
    return true;
}

static bool try_sizes(sn_setup *setup, sn_worker *worker, sn_recipe recipe)
{
    const sn_preprocess asked = recipe.preprocess;
    const int attempts = asked.width > 0 && asked.height > 0 ? 1 : SN_COUNT_OF(open_sides);
    for (int i = 0; i < attempts; i++) {
        describe_input(setup, &asked, open_sides[i]);
        recipe.preprocess = (sn_preprocess){ .width = setup->outputs.input_width,
                                             .height = setup->outputs.input_height,
                                             .layout = asked.layout,
                                             .channels = asked.channels };
        if (run_blank(setup, worker, recipe))
            return true;
    }
    return false;
}

bool sn_try_model(sn_setup *setup, const sn_limits *limits)
{
    const sn_worker_options options = { .threads = 1, .single_run = true, .limits = *limits };
    const int input_count = sn_model_describe(setup->model)->input_count;
    const sn_recipe draft = sn_setup_draft(setup);
    const sn_recipe recipe = { .input = draft.input, .preprocess = draft.preprocess };
    sn_tensor **zeros = sn_arena_array(&setup->arena, input_count, sizeof *zeros);
    sn_worker *worker = NULL;
    sn_error error;
    const bool has_run = zeros && setup->input &&
                         sn_worker_create(setup->model, &options, &worker, &error) == SN_OK &&
                         feed_thresholds(setup, worker, recipe, zeros) &&
                         try_sizes(setup, worker, recipe);
    sn_worker_destroy(worker);
    for (int i = 0; zeros && i < input_count; i++)
        sn_tensor_destroy(zeros[i]);
    return has_run;
}
