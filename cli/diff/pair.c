#include "cli/diff/pair.h"

#include <stdlib.h>

#include "cli/terminal/print.h"
#include "formats/jobs/diff/counterpart.h"

/* What the second model could not take from the first. */
static void print_own_guesses(const cli_model *model)
{
    sn_setup_note note;
    for (int i = 0; sn_setup_note_at(model->setup, i, &note); i++)
        if (!note.is_warning)
            print_guess("%s: %s", model->path, note.text);
}

static exit_status set_up(const cli_options *options, model_pair *pair)
{
    sn_setup_options wanted = { .lenient = true, .limits = pair->sides[SN_SIDE_A].wanted.limits };
    exit_status status = engine_set_up(options, &wanted, &pair->sides[SN_SIDE_A].model);
    if (status == EXIT_OK && pair->feeds_images)
        status = engine_check_images(&pair->sides[SN_SIDE_A].model);
    if (status != EXIT_OK)
        return status;
    engine_print_notes(&pair->sides[SN_SIDE_A].model, pair->feeds_images, pair->feeds_images);

    sn_settings *inherited = NULL;
    sn_error error;
    if (sn_settings_for_counterpart(pair->sides[SN_SIDE_A].model.setup, pair->sides[SN_SIDE_B].info,
                                    &inherited, &error) != SN_OK)
        status = report_error(&error);
    wanted.defaults = inherited;
    if (status == EXIT_OK)
        status = engine_set_up(options, &wanted, &pair->sides[SN_SIDE_B].model);
    if (status == EXIT_OK && pair->feeds_images)
        status = engine_check_images(&pair->sides[SN_SIDE_B].model);
    if (status == EXIT_OK && pair->feeds_images)
        print_own_guesses(&pair->sides[SN_SIDE_B].model);
    sn_settings_destroy(inherited);
    return status;
}

static exit_status open_side(const cli_options *options, const char *path, pair_side *side)
{
    const exit_status status = engine_open(options, path, &side->model);
    if (status != EXIT_OK)
        return status;
    side->info = sn_model_describe(side->model.model);
    side->inputs = calloc((size_t)side->info->input_count + 1, sizeof *side->inputs);
    return side->inputs ? EXIT_OK : report_no_memory();
}

exit_status pair_open(const cli_options *options, const char *const paths[SN_SIDES],
                      bool feeds_images, model_pair *out)
{
    *out = (model_pair){ .feeds_images = feeds_images };
    pair_side *a = &out->sides[SN_SIDE_A], *b = &out->sides[SN_SIDE_B];
    a->wanted = b->wanted = engine_worker_options(options);
    /* One model on one backend would only be compared with itself. */
    sn_backend fallback = a->wanted.backend;
    if (!paths[SN_SIDE_B])
        fallback = fallback == SN_BACKEND_REFERENCE ? SN_BACKEND_SIMD : SN_BACKEND_REFERENCE;
    b->wanted.backend =
        (sn_backend)(options->backend_b.word ? options->backend_b.index : (int)fallback);

    exit_status status = open_side(options, paths[SN_SIDE_A], a);
    if (status == EXIT_OK)
        status = open_side(options, paths[SN_SIDE_B] ? paths[SN_SIDE_B] : paths[SN_SIDE_A], b);
    if (status == EXIT_OK)
        status = set_up(options, out);
    const sn_feed_options fed = { .fill = SN_FILL_RANDOM, .with_predictor = feeds_images };
    if (status == EXIT_OK)
        status = feed_create(options, &a->model, &fed, &out->feed);
    for (pair_side *side = a; side <= b && status == EXIT_OK && feeds_images; side++)
        if (!sn_setup_recipe(side->model.setup)->input)
            status = usage_error("%s takes no image; give its inputs with -i", side->model.path);
    return status;
}

void pair_close(model_pair *pair)
{
    sn_feed_release(&pair->feed);
    for (pair_side *side = pair->sides; side < pair->sides + SN_SIDES; side++) {
        for (int i = 0; side->inputs && i < side->info->input_count; i++)
            sn_tensor_destroy(side->inputs[i].tensor);
        free(side->inputs);
        engine_close(&side->model);
    }
}

sn_status pair_feed(model_pair *pair, sn_error *error)
{
    const sn_model_info *first = pair->feed.info;
    for (pair_side *side = pair->sides; side < pair->sides + SN_SIDES; side++) {
        const sn_model_info *info = side->info;
        for (int i = 0; i < info->input_count; i++) {
            const int source = sn_port_counterpart(info->inputs, info->input_count, i,
                                                   first->inputs, first->input_count);
            const sn_tensor *tensor = source >= 0 ? pair->feed.inputs[source].tensor : NULL;
            sn_tensor_destroy(side->inputs[i].tensor);
            /* A tensor that does not fit is then blamed on the model. */
            side->inputs[i] = (sn_fed_input){ .source = side->model.path };
            if (tensor &&
                sn_tensor_clone_as(tensor, info->inputs[i].type, &side->inputs[i].tensor, error))
                return error->status;
        }
    }
    return SN_OK;
}
