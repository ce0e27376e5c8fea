/* Which of a model's inputs a predictor feeds, and how many images go into one run. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/task/predictor.h"

/* Callers keep a record for each image of a batch, whatever the size of its tensor. */
enum { LARGEST_FIXED_BATCH = 1 << 16 };

static bool is_given(const sn_predictor_options *options, const char *name)
{
    for (int i = 0; i < options->given_input_count; i++)
        if (strcmp(options->given_inputs[i], name) == 0)
            return true;
    return false;
}

/* Whether an image's result could depend on the others in its batch, or on its place there. */
static bool mixes_its_batch(const sn_predictor *predictor)
{
    static const char *const mixers[] = {
        "DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM", "Bernoulli",
        "RandomNormalLike",      "RandomUniformLike",     "Multinomial",
    };
    for (int i = 0; i < SN_COUNT_OF(mixers); i++)
        if (sn_model_uses(predictor->outputs.model, mixers[i]))
            return true;
    return predictor->head && (predictor->head->flags & SN_HEAD_NO_BATCH);
}

/* Whether the model's other ports grow with an open batch too. */
static bool batch_is_open_throughout(const sn_predictor *predictor,
                                     const sn_predictor_options *options)
{
    const sn_model *model = predictor->outputs.model;
    const sn_model_info *info = sn_model_describe(model);
    for (int i = 0; i < info->input_count; i++) {
        const sn_port *port = &info->inputs[i];
        const bool is_fed =
            sn_recipe_feeds(&predictor->recipe, port) && !is_given(options, port->name);
        if (!is_fed && !port->has_default && port->rank != 0)
            return false;
    }
    for (int i = 0; i < info->output_count; i++) {
        const sn_port *port = &info->outputs[i];
        if (port->is_sequence || port->rank == 0 || (port->rank > 0 && port->dims[0] >= 0))
            return false;
    }
    return !sn_model_uses(model, "NonMaxSuppression");
}

static void choose_batch(sn_predictor *predictor, const sn_port *image,
                         const sn_predictor_options *options)
{
    const sn_preprocess *preprocess = &predictor->recipe.preprocess;
    sn_image_axes axes;
    predictor->batch = 1;
    if (!sn_find_image_axes(image, preprocess->layout, sn_channels_count(preprocess->channels),
                            &axes))
        return;
    const int64_t declared = sn_axis_size(image, axes.batch);
    predictor->fixed_slots = (int)sn_clamp(declared, 0, INT32_MAX);
    if (mixes_its_batch(predictor))
        return;
    if (declared > 0)
        predictor->batch = predictor->fixed_slots;
    else if (options->batch > 1 && batch_is_open_throughout(predictor, options))
        predictor->batch = options->batch;
}

sn_status sn_plan_feeds(sn_predictor *predictor, const sn_predictor_options *options,
                        sn_error *error)
{
    const sn_model_info *info = sn_model_describe(predictor->outputs.model);
    predictor->batch = 1;
    predictor->feeds =
        sn_arena_array(&predictor->arena, info->input_count, sizeof(sn_predictor_feed));
    for (int i = 0; predictor->feeds && i < info->input_count; i++) {
        const sn_port *port = &info->inputs[i];
        const sn_input_role role = sn_input_role_of(&predictor->recipe, port);
        if (role == SN_ROLE_IMAGE)
            choose_batch(predictor, port, options);
        if (role == SN_ROLE_IMAGE || (role != SN_ROLE_NONE && !is_given(options, port->name)))
            predictor->feeds[predictor->feed_count++] =
                (sn_predictor_feed){ .port = port, .role = role };
        else if (role == SN_ROLE_TARGET_SIZE)
            predictor->target_size_is_given = true;
    }
    if (predictor->fixed_slots > LARGEST_FIXED_BATCH)
        return sn_fail(error, SN_LIMIT,
                       "the model takes a fixed batch of more than %d images; export it with a "
                       "smaller or an open batch",
                       LARGEST_FIXED_BATCH);
    predictor->placements =
        sn_arena_array(&predictor->arena, predictor->batch, sizeof(sn_placement));
    return predictor->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}
