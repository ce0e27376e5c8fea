/* sennet eval: the accuracy of a model, or of stored results, on a labelled dataset. */
#include <string.h>
#include <strings.h>

#include "cli/common/gate.h"
#include "cli/terminal/print.h"
#include "cli/terminal/progress.h"
#include "core/measure/evaluation/figures.h"
#include "formats/dataset/load.h"
#include "formats/jobs/eval/eval.h"

/* Of the model, or of its baseline. */
typedef struct {
    const char *path;
    const cli_options *options;
    sn_report *report;
    sn_dataset *dataset;
    sn_evaluation *evaluation;
    cli_model model;
    sn_labels *labels; /* of --labels, for stored results */
    sn_fault_log failures;
} scoring;

/* Having nothing to compare is a failed check, and not a fault. */
static exit_status judge_error(const scoring *s, const sn_error *error)
{
    if (error->status != SN_BAD_VALUE)
        return report_error(error);
    print_error("%s", error->message);
    sn_report_add_verdict(s->report, "something is compared", false, "%s", error->message);
    return EXIT_CHECK_FAILED;
}

static exit_status validate_marks(const cli_options *options, const sn_evaluation *evaluation)
{
    sn_figure figures[SN_MOST_FIGURES];
    const int figure_count = sn_evaluation_figures(evaluation, figures);
    const char *keys[2 * SN_MOST_FIGURES + 3] = { 0 };
    int count = 0;
    for (int i = 0; i < figure_count; i++) {
        keys[count++] = figures[i].key;
        if (options->baseline)
            keys[count++] = figures[i].drop_key;
    }
    keys[count++] = "images";
    keys[count] = options->baseline ? "changed" : NULL;
    for (int i = 0; !options->baseline && i < options->max.count; i++)
        if (strstr(options->max.values[i], "drop="))
            return usage_error("--max %s needs a model to compare with; give --baseline MODEL",
                               options->max.values[i]);
    return marks_validate(options, keys);
}

static sn_orientation given_orientation(const cli_options *options)
{
    const char *given = options_setting(options, "orientation");
    return given && strcasecmp(given, "ignore") == 0 ? SN_ORIENTATION_IGNORE : SN_ORIENTATION_APPLY;
}

static exit_status open_dataset(scoring *s, const char *path)
{
    const sn_dataset_options wanted = {
        .images = s->options->images,
        .split = s->options->split,
        .orientation = given_orientation(s->options),
        .max_depth = s->options->max_depth,
    };
    sn_error error;
    if (sn_dataset_load(path, &wanted, &s->dataset, &error) != SN_OK)
        return report_error(&error);
    for (int i = 0; i < s->dataset->warning_count; i++)
        print_warning("%s: %s", path, s->dataset->warnings[i]);
    return EXIT_OK;
}

/* With no model to run, a setting would do nothing. */
static exit_status refuse_settings(const cli_options *options, const char *path)
{
    for (int i = 0; i < options->given_count; i++) {
        const option_spec *spec = options->given[i].spec;
        const bool is_setting = spec->group == GROUP_IMAGE || spec->group == GROUP_OUTPUT ||
                                spec->group == GROUP_LATER_STAGES;
        if (is_setting && strcmp(spec->name, "labels") != 0)
            return usage_error("--%s is for a model, and %s holds results; `sennet merge` filters "
                               "those",
                               spec->name, path);
    }
    return EXIT_OK;
}

static exit_status read_results(scoring *s)
{
    const char *labels = options_setting(s->options, "labels");
    sn_error error;
    sn_status status = labels ? sn_labels_load(labels, &s->labels, &error) : SN_OK;
    if (status == SN_OK && labels)
        status = sn_evaluation_set_labels(s->evaluation, s->labels, 0, &error);
    if (status == SN_OK)
        status = sn_evaluation_add_file(s->evaluation, s->path, s->options->max_depth, &error);
    return status == SN_OK ? EXIT_OK : judge_error(s, &error);
}

static exit_status set_up(scoring *s)
{
    sn_settings *defaults = NULL;
    sn_error error;
    const sn_status status = sn_eval_defaults(s->dataset, &defaults, &error);
    const sn_setup_options wanted = { .defaults = defaults };
    const exit_status outcome =
        status == SN_OK ? engine_set_up(s->options, &wanted, &s->model) : report_error(&error);
    sn_settings_destroy(defaults);
    return outcome;
}

static void count_image(void *context)
{
    progress *counts = context;
    counts->done++;
    progress_show(counts);
}

static sn_status score_images(scoring *s, const sn_feed *feed, sn_error *error)
{
    progress counts;
    sn_eval_run run = {
        .evaluation = s->evaluation,
        .stage = engine_stage(s->options, &s->model),
        .decoding = engine_decode_options(s->options, &s->model, NULL),
        .workers = s->options->workers,
        .failures = &s->failures,
        .messages = &terminal_messages,
        .count_image = count_image,
        .context = &counts,
    };
    run.stage.inputs = feed->inputs;
    progress_start(&counts, "images", s->dataset->image_count);
    const sn_status status = sn_eval_run_images(&run, error);
    progress_hide(&counts);
    return status;
}

static exit_status open_model(scoring *s)
{
    const char *path = s->path;
    exit_status status = engine_open(s->options, path, &s->model);
    if (status == EXIT_OK)
        status = set_up(s);
    if (status != EXIT_OK)
        return status;
    sn_setup_note note;
    if (path == s->options->baseline && sn_setup_note_at(s->model.setup, 0, &note))
        print_note("for the baseline, %s:", path);
    engine_print_notes(&s->model, true, true);
    sn_error error;
    if (sn_eval_take_model(s->evaluation, s->model.setup, path, &error) != SN_OK)
        return judge_error(s, &error);
    return EXIT_OK;
}

static exit_status run_model(scoring *s)
{
    sn_error error;
    sn_feed feed;
    exit_status status =
        feed_create(s->options, &s->model, &(sn_feed_options){ .with_predictor = true }, &feed);
    if (status == EXIT_OK && score_images(s, &feed, &error) != SN_OK)
        status = report_error(&error);
    sn_feed_release(&feed);
    if (s->failures.count == s->dataset->image_count && !s->options->images)
        print_note("if the images are elsewhere, name their folder with --images");
    return status;
}

static bool write_page(const scoring *s, const char *path)
{
    sn_decode_options decoding =
        engine_decode_options(s->options, s->model.setup ? &s->model : NULL, NULL);
    if (!s->model.setup)
        decoding.orientation = given_orientation(s->options);
    sn_error error;
    sn_atomic_file file;
    sn_status status = gate_open_file(path, &file, &error);
    if (status == SN_OK)
        status = sn_evaluation_write_html(s->evaluation, s->report, &decoding, file.stream, &error);
    return gate_close_file(&file, status, &error);
}

/* Does all that can fail before an image is read. */
static exit_status prepare(scoring *s)
{
    sn_error error;
    if (sn_evaluation_create(s->dataset, &s->evaluation, &error) != SN_OK) {
        sn_error_prefix(&error, "%s", s->options->operands[1]);
        return judge_error(s, &error);
    }
    const exit_status status = validate_marks(s->options, s->evaluation);
    if (status != EXIT_OK)
        return status;
    return sn_file_holds_results(s->path) ? read_results(s) : open_model(s);
}

/* `role` goes before its warnings. */
static exit_status measure(scoring *s, const char *role)
{
    const exit_status status = s->model.setup ? run_model(s) : EXIT_OK;
    if (status != EXIT_OK)
        return status;
    sn_error error;
    const sn_status outcome = sn_evaluation_score(s->evaluation, &error);
    for (int i = 0; i < s->evaluation->warning_count; i++)
        print_warning("%s%s", role, s->evaluation->warnings[i]);
    if (outcome == SN_OK)
        return EXIT_OK;
    sn_error_prefix(&error, "%s", s->path);
    return judge_error(s, &error);
}

static exit_status conclude(scoring *s, const scoring *baseline)
{
    if (s->model.setup && s->dataset->has_boxes) {
        const sn_recipe *recipe = sn_setup_recipe(s->model.setup);
        sn_report_add_fact(s->report, "conf", NULL, sn_cell_number(recipe->conf, -1));
        sn_report_add_fact(s->report, "iou", NULL, sn_cell_number(recipe->iou, -1));
    }
    if (baseline->path)
        sn_evaluation_check_baseline(s->evaluation, baseline->evaluation);
    sn_evaluation_summarize(s->evaluation, baseline->evaluation, s->report);
    marks_apply(s->options, s->report);
    const char *doubt = s->evaluation->doubt;
    if (doubt && marks_given(s->options))
        sn_report_add_verdict(s->report, "like is compared with like", false, "%s", doubt);
    else if (doubt)
        print_warning("%s", doubt);
    exit_status status = EXIT_OK;
    const sn_fault_log *failures = s->failures.count > 0 ? &s->failures : &baseline->failures;
    if (failures->count > 0)
        status = gate_add_failed_inputs(s->report, failures);
    const char *page = s->options->html;
    return page && !write_page(s, page) ? EXIT_CANNOT_RUN : status;
}

static void release(scoring *s)
{
    sn_evaluation_destroy(s->evaluation);
    sn_labels_destroy(s->labels);
    engine_close(&s->model);
}

static exit_status evaluate(const cli_options *options, sn_report *report)
{
    const char *subject = options->operands[0], *dataset = options->operands[1];
    const bool is_stored = sn_file_holds_results(subject);
    sn_report_add_fact(report, is_stored ? "results" : "model", is_stored ? "results" : "model",
                       sn_cell_text(subject));
    if (options->baseline)
        sn_report_add_fact(report, "baseline", "baseline", sn_cell_text(options->baseline));
    sn_report_add_fact(report, "dataset", "dataset", sn_cell_text(dataset));
    const bool has_model =
        !is_stored || (options->baseline && !sn_file_holds_results(options->baseline));

    scoring s = { .path = subject, .options = options, .report = report };
    exit_status status = has_model ? EXIT_OK : refuse_settings(options, subject);
    if (status == EXIT_OK)
        status = open_dataset(&s, dataset);
    scoring baseline = s;
    baseline.path = options->baseline;
    if (status == EXIT_OK)
        status = prepare(&s);
    if (status == EXIT_OK && baseline.path)
        status = prepare(&baseline);
    if (status == EXIT_OK)
        status = measure(&s, "");
    if (status == EXIT_OK && baseline.path)
        status = measure(&baseline, "the baseline: ");
    if (status == EXIT_OK)
        status = conclude(&s, &baseline);
    release(&s);
    release(&baseline);
    sn_dataset_destroy(s.dataset);
    return status;
}

exit_status command_eval(const cli_options *options)
{
    return gate_run(options, options->operands[0], evaluate);
}
