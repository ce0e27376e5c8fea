#include "cli/diff/pair.h"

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
    cli_model *a = &pair->sides[SN_SIDE_A].model, *b = &pair->sides[SN_SIDE_B].model;
    sn_setup_options wanted = { .lenient = true };
    exit_status status = engine_set_up(options, &wanted, a);
    if (status == EXIT_OK && pair->feeds_images)
        status = engine_check_images(a);
    if (status != EXIT_OK)
        return status;
    engine_print_notes(a, pair->feeds_images, pair->feeds_images);

    sn_settings *inherited = NULL;
    sn_error error;
    if (sn_settings_for_counterpart(a->setup, sn_model_describe(b->model), &inherited, &error) !=
        SN_OK)
        status = report_error(&error);
    wanted.defaults = inherited;
    if (status == EXIT_OK)
        status = engine_set_up(options, &wanted, b);
    if (status == EXIT_OK && pair->feeds_images)
        status = engine_check_images(b);
    if (status == EXIT_OK && pair->feeds_images)
        print_own_guesses(b);
    sn_settings_destroy(inherited);
    return status;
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

    exit_status status = engine_open(options, paths[SN_SIDE_A], &a->model);
    if (status == EXIT_OK)
        status =
            engine_open(options, paths[SN_SIDE_B] ? paths[SN_SIDE_B] : paths[SN_SIDE_A], &b->model);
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
    for (int s = 0; s < SN_SIDES; s++)
        engine_close(&pair->sides[s].model);
}
