#include "cli/diff/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/gates/expect.h"
#include "cli/gates/gate.h"
#include "cli/terminal/print.h"

static void add_output(diff_tally *tally, const char *name, int port_a, int port_b)
{
    if (!gate_ignores(tally->options, name))
        tally->outputs[tally->output_count++] =
            (output_tally){ .name = name, .port = { port_a, port_b }, .cosine = 1 };
}

exit_status tally_create(const cli_options *options, const model_pair *pair, diff_tally *out)
{
    const sn_model_info *a = pair->sides[SIDE_A].info, *b = pair->sides[SIDE_B].info;
    *out = (diff_tally){ .options = options };
    out->outputs =
        calloc((size_t)a->output_count + (size_t)b->output_count + 1, sizeof *out->outputs);
    if (!out->outputs)
        return report_no_memory();
    for (int i = 0; i < a->output_count; i++)
        add_output(
            out, a->outputs[i].name, i,
            sn_port_counterpart(a->outputs, a->output_count, i, b->outputs, b->output_count));
    for (int i = 0; i < b->output_count; i++)
        if (sn_port_counterpart(b->outputs, b->output_count, i, a->outputs, a->output_count) < 0)
            add_output(out, b->outputs[i].name, -1, i);
    return EXIT_OK;
}

static bool compare_output(const cli_options *options, const model_pair *pair, const char *sample,
                           output_tally *output)
{
    const sn_tensor *tensors[SIDES];
    for (int s = 0; s < SIDES; s++) {
        const pair_side *side = &pair->sides[s];
        const int port = output->port[s];
        tensors[s] =
            port < 0 ? NULL : sn_worker_find_output(side->worker, side->info->outputs[port].name);
    }
    if (!tensors[SIDE_A] || !tensors[SIDE_B]) {
        output->is_broken = true;
        fault_log_add(&output->faults, sample, "only one model has it; --ignore leaves it out");
        return false;
    }
    const sn_tolerance tolerance = {
        .rtol = options_number(options, "rtol", GATE_RTOL),
        .atol = options_number(options, "atol", GATE_ATOL * sn_tensor_scale(tensors[SIDE_A])),
        .any_numeric_type = true,
    };
    const sn_tensor_difference found =
        sn_tensor_compare(tensors[SIDE_B], tensors[SIDE_A], &tolerance);
    if (found.matches && found.count > 0 && found.finite == 0) {
        output->is_broken = true;
        fault_log_add(&output->faults, sample,
                      "it holds only NaN or infinities in both models; --layers finds where they "
                      "start, and --ignore leaves it out");
        return false;
    }
    output->is_float = sn_type_is_float(sn_tensor_type(tensors[SIDE_A]));
    output->has_nonzero |= found.nonzero > 0;
    if (found.matches && !output->has_figures && sn_tensor_find_nonfinite(tensors[SIDE_A]) >= 0)
        print_warning("output \"%s\" holds NaN or an infinity in both models; --layers finds where "
                      "it starts",
                      output->name);
    output->is_broken |= !found.comparable || isinf(found.max_absolute);
    if (!found.matches)
        fault_log_add(&output->faults, sample, found.description);
    if (found.comparable && found.count > 0) {
        output->has_figures = true;
        output->max_absolute = fmax(output->max_absolute, found.max_absolute);
        output->max_relative = fmax(output->max_relative, found.max_relative);
        output->cosine = fmin(output->cosine, found.cosine);
        output->absolute_sum += found.mean_absolute * (double)found.count;
        output->elements += found.count;
        output->differing += found.differing;
    }
    return found.matches;
}

static sn_status compare_results(diff_tally *tally, const model_pair *pair, const char *sample,
                                 bool *differs, sn_error *error)
{
    const sn_result *want = pair->sides[SIDE_A].result, *got = pair->sides[SIDE_B].result;
    if (!want || !got || want->task == SN_TASK_RAW || want->task == SN_TASK_IMAGE)
        return SN_OK;
    const sn_result_tolerance tolerance =
        result_tolerance(tally->options, sn_setup_recipe(pair->sides[SIDE_A].model.setup));
    sn_result_difference found;
    if (sn_result_compare(got, want, &tolerance, &found, error) != SN_OK)
        return error->status;
    tally->results++;
    tally->classified += want->task == SN_TASK_CLASSIFY;
    tally->top1_agreed += found.top1_agrees;
    tally->lines += want->task == SN_TASK_TEXT;
    tally->equal_lines += want->task == SN_TASK_TEXT && found.matches;
    tally->detected += sn_task_finds_objects(want->task);
    tally->boxes[SIDE_A] += want->detection_count;
    tally->boxes[SIDE_B] += got->detection_count;
    tally->matched_boxes += found.agreeing_boxes;
    tally->results_have_substance |= found.has_substance;
    tally->max_score_difference = fmax(tally->max_score_difference, found.max_score_difference);
    if (!found.matches)
        fault_log_add(&tally->result_faults, sample, found.description);
    *differs |= !found.matches;
    return SN_OK;
}

sn_status tally_add(diff_tally *tally, const model_pair *pair, const char *sample, bool *differs,
                    sn_error *error)
{
    *differs = false;
    tally->samples++;
    for (int i = 0; i < tally->output_count; i++)
        *differs |= !compare_output(tally->options, pair, sample, &tally->outputs[i]);
    return compare_results(tally, pair, sample, differs, error);
}

/* ---- The report ---- */

static bool gates_results(const cli_options *options)
{
    /* With pass marks, --match-iou only says what box_agreement counts. */
    return options_has(options, "score-tolerance") ||
           (options_has(options, "match-iou") && !marks_given(options));
}

bool tally_gates_tensors(const cli_options *options)
{
    return options_has(options, "rtol") || options_has(options, "atol") ||
           !(marks_given(options) || gates_results(options));
}

static double share(double part, int64_t whole)
{
    return whole > 0 ? part / (double)whole : 0;
}

static sn_cell figure(const output_tally *output, double value, int decimals)
{
    return output->has_figures ? sn_cell_number(value, decimals) : sn_cell_empty();
}

static void add_overall_figures(const diff_tally *tally, sn_report *report)
{
    output_tally all = { .cosine = 1 };
    for (const output_tally *o = tally->outputs; o < tally->outputs + tally->output_count; o++) {
        all.has_figures |= o->has_figures;
        all.max_absolute = fmax(all.max_absolute, o->max_absolute);
        all.max_relative = fmax(all.max_relative, o->max_relative);
        all.cosine = fmin(all.cosine, o->cosine);
        all.absolute_sum += o->absolute_sum;
        all.elements += o->elements;
    }
    sn_report_add_fact(report, "max_abs_error", NULL, figure(&all, all.max_absolute, -1));
    sn_report_add_fact(report, "mean_abs_error", NULL,
                       figure(&all, share(all.absolute_sum, all.elements), -1));
    sn_report_add_fact(report, "max_rel_error", NULL, figure(&all, all.max_relative, -1));
    sn_report_add_fact(report, "cosine", NULL, figure(&all, all.cosine, 6));
}

static void add_task_figures(const diff_tally *tally, sn_report *report)
{
    const bool has_substance = tally->results_have_substance;
    sn_cell agreement = sn_cell_empty();
    if (tally->lines > 0 && has_substance)
        agreement = sn_cell_percent(share((double)tally->equal_lines, tally->lines));
    if (tally->classified > 0) {
        if (has_substance)
            agreement = sn_cell_percent(share((double)tally->top1_agreed, tally->classified));
        sn_report_add_fact(report, "top1_agreement", "top-1 agreement", agreement);
    }
    if (tally->detected > 0) {
        const int64_t boxes = tally->boxes[SIDE_A] + tally->boxes[SIDE_B];
        if (boxes > 0)
            agreement = sn_cell_percent(share(2.0 * (double)tally->matched_boxes, boxes));
        sn_report_add_fact(report, "boxes_a", "boxes of A", sn_cell_integer(tally->boxes[SIDE_A]));
        sn_report_add_fact(report, "boxes_b", "boxes of B", sn_cell_integer(tally->boxes[SIDE_B]));
        sn_report_add_fact(report, "matched_boxes", "matched boxes",
                           sn_cell_integer(tally->matched_boxes));
        sn_report_add_fact(report, "box_agreement", "box agreement", agreement);
    }
    if (tally->results > 0)
        sn_report_add_fact(report, "agreement", tally->lines > 0 ? "text agreement" : NULL,
                           agreement);
    if (has_substance && tally->lines == 0)
        sn_report_add_fact(report, "max_score_error", "largest score change",
                           sn_cell_number(tally->max_score_difference, -1));
}

static void add_outputs(const diff_tally *tally, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "output" },
        { "max_abs_error", "max abs" },
        { "mean_abs_error", "mean abs" },
        { "max_rel_error", "max rel" },
        { "cosine", "cosine" },
        { "share_differing", "past tolerance" },
    };
    sn_report_add_table(report, "outputs", "Outputs", columns, COUNT_OF(columns));
    for (const output_tally *o = tally->outputs; o < tally->outputs + tally->output_count; o++) {
        const sn_cell cells[] = {
            sn_cell_text(o->name),
            figure(o, o->max_absolute, -1),
            figure(o, share(o->absolute_sum, o->elements), -1),
            figure(o, o->max_relative, -1),
            figure(o, o->cosine, 6),
            o->has_figures ? sn_cell_percent(share((double)o->differing, o->elements))
                           : sn_cell_empty(),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_verdict(const char *name, const fault_log *log, int64_t samples, sn_report *report)
{
    if (log->count == 0)
        sn_report_add_check(report, (sn_check){ .name = name, .passed = true });
    else if (samples == 1)
        gate_add_check(report, name, false, "%s", log->first);
    else
        gate_add_check(report, name, false, "differs on %lld of %lld inputs, first on %s",
                       (long long)log->count, (long long)samples, log->first);
}

/* Integers beside floats are counts, labels and padding, which a dead model gives too. */
static bool saw_only_zeros(const diff_tally *tally)
{
    bool has_floats = false, has_nonzero_float = false, has_nonzero = false;
    for (const output_tally *o = tally->outputs; o < tally->outputs + tally->output_count; o++) {
        if (o->is_broken)
            return false; /* which has failed already, for a better reason */
        has_floats |= o->is_float;
        has_nonzero_float |= o->is_float && o->has_nonzero;
        has_nonzero |= o->has_nonzero;
    }
    return tally->output_count > 0 && !(has_floats ? has_nonzero_float : has_nonzero);
}

/* Equal numbers under other names are other answers. A model without names has the other's. */
static void check_class_names(const model_pair *pair, sn_report *report)
{
    const sn_recipe *a = sn_setup_recipe(pair->sides[SIDE_A].model.setup);
    const sn_recipe *b = sn_setup_recipe(pair->sides[SIDE_B].model.setup);
    int first = -1, count = 0;
    for (int i = 0; i < a->labels.count; i++) {
        const char *own = sn_labels_name(&a->labels, i), *other = sn_labels_name(&b->labels, i);
        if (own && other && strcmp(own, other) != 0 && count++ == 0)
            first = i;
    }
    if (count > 0)
        gate_add_check(report, "class names", false,
                       "%d differ: class %d is \"%.100s\" in A and \"%.100s\" in B; --labels FILE "
                       "gives both the same names",
                       count, first, a->labels.names[first], b->labels.names[first]);
}

void tally_report(const diff_tally *tally, const model_pair *pair, sn_report *report)
{
    add_overall_figures(tally, report);
    add_task_figures(tally, report);
    add_outputs(tally, report);
    const bool gates_tensors = tally_gates_tensors(tally->options);
    for (const output_tally *o = tally->outputs; o < tally->outputs + tally->output_count; o++)
        if (gates_tensors || o->is_broken)
            add_verdict(o->name, &o->faults, tally->samples, report);
    if (saw_only_zeros(tally))
        gate_add_check(
            report, "something is compared", false,
            "the outputs of A are empty or all 0; give inputs on which it finds something");
    check_class_names(pair, report);

    const bool results_are_all = tally->output_count == 0 && !marks_given(tally->options);
    if (!gates_results(tally->options) && !results_are_all)
        return;
    if (tally->results == 0)
        gate_add_check(report, "results", false, "there were no classes, boxes or text to compare");
    else if (tally->result_faults.count == 0 && !tally->results_have_substance)
        gate_add_check(report, "results", false, NOTHING_COMPARED);
    else
        add_verdict("results", &tally->result_faults, tally->results, report);
}
