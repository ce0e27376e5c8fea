/* sennet diff: two models, or one model on two backends, on the same inputs. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/common/sources.h"
#include "cli/diff/tally.h"
#include "cli/gates/gate.h"
#include "cli/terminal/print.h"

typedef struct {
    const cli_options *options;
    model_pair pair;
    diff_tally tally;
    pair_sample kept; /* for --layers: the first sample that differs, or else the first */
    bool kept_differs;
    fault_log unreadable;
} comparison;

static exit_status compare_sample(comparison *c, const char *name, const sn_pixels *images)
{
    const uint64_t seed = engine_seed_for_input(c->options, c->tally.samples);
    bool differs = false;
    exit_status status = pair_run(&c->pair, images, seed);
    if (status == EXIT_OK)
        status = tally_add(&c->tally, &c->pair, name, &differs);
    const bool is_better = c->tally.samples == 1 || (differs && !c->kept_differs);
    if (status != EXIT_OK || !is_better || !options_has(c->options, "layers"))
        return status;
    c->kept_differs = differs;
    return sample_capture(&c->kept, &c->pair, name, seed);
}

static bool decode_alike(const sn_decode_options *a, const sn_decode_options *b)
{
    return a->keep_alpha == b->keep_alpha && a->keep_depth == b->keep_depth &&
           a->orientation == b->orientation && memcmp(&a->alpha, &b->alpha, sizeof a->alpha) == 0 &&
           memcmp(a->bands, b->bands, sizeof a->bands) == 0 &&
           a->sample_range[0] == b->sample_range[0] && a->sample_range[1] == b->sample_range[1];
}

/* Each model gets the pixels that `run` would give it. */
static exit_status compare_on_image(comparison *c, const char *name,
                                    const sn_decode_options decoding[SIDES],
                                    sn_image *const images[SIDES])
{
    sn_pixels pixels[SIDES];
    for (int s = 0; s < SIDES; s++) {
        const bool is_shared = s == SIDE_B && decode_alike(&decoding[SIDE_A], &decoding[SIDE_B]);
        sn_error error;
        if (!is_shared && sn_image_read(images[s], name, &decoding[s], NULL, &error) != SN_OK) {
            print_error("%s: %s", name, error.message);
            fault_log_add(&c->unreadable, name, error.message);
            return EXIT_OK;
        }
        pixels[s] = sn_image_pixels(images[is_shared ? SIDE_A : s]);
    }
    return compare_sample(c, name, pixels);
}

static exit_status compare_on_pictures(comparison *c, const name_list *names)
{
    sn_decode_options decoding[SIDES];
    sn_image *images[SIDES] = { NULL };
    exit_status status = EXIT_OK;
    for (int s = 0; s < SIDES && status == EXIT_OK; s++) {
        decoding[s] = engine_decode_options(c->options, &c->pair.sides[s].model, NULL);
        sn_error error;
        if (sn_image_create(NULL, &images[s], &error) != SN_OK)
            status = report_error(&error);
    }
    for (int64_t i = 0; i < names->count && status == EXIT_OK; i++)
        status = compare_on_image(c, names_at(names, i), decoding, images);
    for (int s = 0; s < SIDES; s++)
        sn_image_destroy(images[s]);
    return status;
}

static exit_status compare_on_tensors(comparison *c)
{
    const int samples = options_int(c->options, "samples", 1);
    const bool is_random =
        !options_has(c->options, "fill") || options_is(c->options, "fill", "random");
    exit_status status = EXIT_OK;
    for (int i = 0; i < samples && status == EXIT_OK; i++) {
        char name[64];
        const uint64_t seed = options_uint64(c->options, "seed", 0) + (uint64_t)i;
        if (i > 0 && is_random)
            feed_randomise(&c->pair.feed, seed);
        if (options_has(c->options, "input") || !is_random)
            snprintf(name, sizeof name, "the given input");
        else
            snprintf(name, sizeof name, "random input, seed %llu", (unsigned long long)seed);
        status = compare_sample(c, name, NULL);
    }
    return status;
}

static void add_models(const model_pair *pair, sn_report *report)
{
    static const char *const names[SIDES][4] = {
        { "model_a", "model A", "backend_a", "backend A" },
        { "model_b", "model B", "backend_b", "backend B" },
    };
    for (int s = 0; s < SIDES; s++) {
        const sn_backend backend = sn_worker_describe(pair->sides[s].worker).backend;
        sn_report_add_fact(report, names[s][0], names[s][1],
                           sn_cell_text(pair->sides[s].model.path));
        sn_report_add_fact(report, names[s][2], names[s][3], sn_cell_text(backend_name(backend)));
    }
}

static exit_status conclude(const comparison *c, sn_report *report)
{
    add_models(&c->pair, report);
    sn_report_add_fact(report, "samples", "inputs compared", sn_cell_integer(c->tally.samples));
    exit_status status = EXIT_OK;
    if (c->tally.samples == 0) {
        gate_add_check(report, "inputs", false, "there was no picture to compare on");
    } else {
        tally_report(&c->tally, &c->pair, report);
        if (options_has(c->options, "layers"))
            status = compare_layers(c->options, &c->pair, &c->kept, tally_gates_tensors(c->options),
                                    report);
        marks_apply(c->options, report);
    }
    if (status != EXIT_OK || c->unreadable.count == 0)
        return status;
    return gate_add_failed_inputs(report, &c->unreadable);
}

static bool names_pictures(const char *operand)
{
    return sn_path_is_image(operand) || is_folder(operand);
}

static exit_status diff(const cli_options *options, sn_report *report)
{
    static const char *const figures[] = {
        "cosine",          "max_abs_error",  "mean_abs_error",
        "max_rel_error",   "top1_agreement", "box_agreement",
        "max_score_error", "agreement",      NULL,
    };
    const int models = options->operand_count > 1 && !names_pictures(options->operands[1]) ? 2 : 1;
    const char *const paths[SIDES] = { options->operands[0],
                                       models == 2 ? options->operands[1] : NULL };
    const bool feeds_pictures = options->operand_count > models || options_has(options, "list");
    comparison c = { .options = options };
    name_list names = { 0 };

    exit_status status = marks_validate(options, figures);
    if (status == EXIT_OK && feeds_pictures)
        status = sources_collect(options, models, NULL, &names);
    if (status == EXIT_OK)
        status = pair_open(options, paths, feeds_pictures, &c.pair);
    if (status == EXIT_OK)
        status = tally_create(options, &c.pair, &c.tally);
    if (status == EXIT_OK)
        status = feeds_pictures ? compare_on_pictures(&c, &names) : compare_on_tensors(&c);
    if (status == EXIT_OK)
        status = conclude(&c, report);

    free(c.tally.outputs);
    sample_release(&c.kept, &c.pair);
    pair_close(&c.pair);
    names_release(&names);
    return status;
}

exit_status command_diff(const cli_options *options)
{
    return gate_run(options, options->operands[0], diff);
}
