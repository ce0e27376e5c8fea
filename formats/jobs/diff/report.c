#include "formats/jobs/diff/report.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"

#define DIFFERENCES_SHOWN 10

/* ---- Outputs and results ---- */

static double share(double part, int64_t whole)
{
    return whole > 0 ? part / (double)whole : 0;
}

static sn_cell figure(const sn_output_tally *output, double value, int decimals)
{
    return output->has_figures ? sn_cell_number(value, decimals) : sn_cell_empty();
}

static void add_overall_figures(const sn_diff *diff, sn_report *report)
{
    sn_output_tally all = { .cosine = 1 };
    for (const sn_output_tally *o = diff->outputs; o < diff->outputs + diff->output_count; o++) {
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

static void add_task_figures(const sn_diff *diff, sn_report *report)
{
    const bool has_substance = diff->results_have_substance;
    sn_cell agreement = sn_cell_empty();
    if (diff->lines > 0 && has_substance)
        agreement = sn_cell_percent(share((double)diff->equal_lines, diff->lines));
    if (diff->classified > 0) {
        if (has_substance)
            agreement = sn_cell_percent(share((double)diff->top1_agreed, diff->classified));
        sn_report_add_fact(report, "top1_agreement", "top-1 agreement", agreement);
    }
    if (diff->detected > 0) {
        const int64_t boxes = diff->boxes[SN_SIDE_A] + diff->boxes[SN_SIDE_B];
        if (boxes > 0)
            agreement = sn_cell_percent(share(2.0 * (double)diff->matched_boxes, boxes));
        sn_report_add_fact(report, "boxes_a", "boxes of A",
                           sn_cell_integer(diff->boxes[SN_SIDE_A]));
        sn_report_add_fact(report, "boxes_b", "boxes of B",
                           sn_cell_integer(diff->boxes[SN_SIDE_B]));
        sn_report_add_fact(report, "matched_boxes", "matched boxes",
                           sn_cell_integer(diff->matched_boxes));
        sn_report_add_fact(report, "box_agreement", "box agreement", agreement);
    }
    if (diff->results > 0)
        sn_report_add_fact(report, "agreement", diff->lines > 0 ? "text agreement" : NULL,
                           agreement);
    if (has_substance && diff->lines == 0)
        sn_report_add_fact(report, "max_score_error", "largest score change",
                           sn_cell_number(diff->max_score_difference, -1));
}

static void add_outputs(const sn_diff *diff, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "output" },
        { "max_abs_error", "max abs" },
        { "mean_abs_error", "mean abs" },
        { "max_rel_error", "max rel" },
        { "cosine", "cosine" },
        { "share_differing", "past tolerance" },
    };
    sn_report_add_table(report, "outputs", "Outputs", columns, SN_COUNT_OF(columns));
    for (const sn_output_tally *o = diff->outputs; o < diff->outputs + diff->output_count; o++) {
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

static void add_verdict(const char *name, const sn_fault_log *log, int64_t samples,
                        sn_report *report)
{
    if (log->count == 0)
        sn_report_add_check(report, (sn_check){ .name = name, .passed = true });
    else if (samples == 1)
        sn_report_add_verdict(report, name, false, "%s", log->first);
    else
        sn_report_add_verdict(report, name, false, "differs on %lld of %lld inputs, first on %s",
                              (long long)log->count, (long long)samples, log->first);
}

/* Integers beside floats are counts, labels and padding, which a dead model gives too. */
static bool saw_only_zeros(const sn_diff *diff)
{
    bool has_floats = false, has_nonzero_float = false, has_nonzero = false;
    for (const sn_output_tally *o = diff->outputs; o < diff->outputs + diff->output_count; o++) {
        if (o->is_broken)
            return false; /* which has failed already, for a better reason */
        has_floats |= o->is_float;
        has_nonzero_float |= o->is_float && o->has_nonzero;
        has_nonzero |= o->has_nonzero;
    }
    return diff->output_count > 0 && !(has_floats ? has_nonzero_float : has_nonzero);
}

/* Equal numbers under other names are other answers. A model without names has the other's. */
static void check_class_names(const sn_stage *stages, sn_report *report)
{
    const sn_recipe *a = stages[SN_SIDE_A].recipe, *b = stages[SN_SIDE_B].recipe;
    int first = -1, count = 0;
    for (int i = 0; i < a->labels.count; i++) {
        const char *own = sn_labels_name(&a->labels, i), *other = sn_labels_name(&b->labels, i);
        if (own && other && strcmp(own, other) != 0 && count++ == 0)
            first = i;
    }
    if (count > 0)
        sn_report_add_verdict(
            report, "class names", false,
            "%d differ: class %d is \"%.100s\" in A and \"%.100s\" in B; --labels FILE "
            "gives both the same names",
            count, first, a->labels.names[first], b->labels.names[first]);
}

void sn_report_add_diff_figures(sn_report *report, const sn_diff *diff)
{
    add_overall_figures(diff, report);
    add_task_figures(diff, report);
}

void sn_report_add_diff(sn_report *report, const sn_diff *diff, sn_diff_gates gates)
{
    sn_report_add_diff_figures(report, diff);
    add_outputs(diff, report);
    for (const sn_output_tally *o = diff->outputs; o < diff->outputs + diff->output_count; o++)
        if (gates.tensors || o->is_broken)
            add_verdict(o->name, &o->faults, diff->samples, report);
    if (saw_only_zeros(diff))
        sn_report_add_verdict(
            report, "something is compared", false,
            "the outputs of A are empty or all 0; give inputs on which it finds something");
    check_class_names(diff->stages, report);

    const bool results_are_all = diff->output_count == 0 && !gates.has_marks;
    /* The tensors are only those of the first models. */
    const int later_stages =
        diff->stages[SN_SIDE_A].recipe->stage_count + diff->stages[SN_SIDE_B].recipe->stage_count;
    const bool judges_stages = gates.tensors && diff->takes_images && later_stages > 0;
    if (!gates.results && !results_are_all && !judges_stages)
        return;
    if (diff->results == 0)
        sn_report_add_verdict(report, "results", false,
                              "there were no classes, boxes or text to compare");
    else if (diff->result_faults.count == 0 && !diff->results_have_substance)
        sn_report_add_verdict(report, "results", false, SN_NOTHING_COMPARED);
    else
        add_verdict("results", &diff->result_faults, diff->results, report);
}

/* ---- Inner tensors ---- */

static sn_cell tensor_name(const sn_diff_layer *entry)
{
    return sn_cell_text(entry ? entry->origin.name : NULL);
}

static void add_table(const sn_layer_search *s, const char *key, const char *label,
                      sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "tensor" },
        { "op", "operator" },
        { "node", NULL },
        { "max_abs_error", "max abs" },
        { "max_rel_error", "max rel" },
        { "cosine", "cosine" },
        { "matches", NULL },
    };
    sn_report_add_table(report, key, label, columns, SN_COUNT_OF(columns));
    int shown = 0;
    for (const sn_diff_layer *entry = s->layers; entry < s->layers + s->count; entry++) {
        if (!entry->is_compared || (label && (entry->matches || shown++ >= DIFFERENCES_SHOWN)))
            continue;
        const sn_cell cells[] = {
            tensor_name(entry),
            sn_cell_text(entry->origin.op),
            sn_cell_text(entry->origin.node),
            sn_cell_number(entry->max_absolute, -1),
            sn_cell_number(entry->max_relative, -1),
            sn_cell_number(entry->cosine, 6),
            sn_cell_flag(entry->matches),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_nonfinite(const sn_layer_search *s, sn_report *report)
{
    const int side = s->first_nonfinite[SN_SIDE_B] ? SN_SIDE_B : SN_SIDE_A;
    const sn_diff_layer *entry = s->first_nonfinite[side];
    char shown[1024] = "none";
    if (entry)
        snprintf(shown, sizeof shown, "%.400s%s (%.100s) in model %c", entry->origin.name,
                 s->nonfinite_at[side].text, entry->origin.op, 'A' + side);
    sn_report_add_fact(report, NULL, "first NaN or infinity", sn_cell_text(shown));
    sn_report_add_fact(report, "first_nonfinite", NULL, tensor_name(entry));
    sn_report_add_fact(report, "first_nonfinite_a", NULL,
                       tensor_name(s->first_nonfinite[SN_SIDE_A]));
    sn_report_add_fact(report, "first_nonfinite_b", NULL,
                       tensor_name(s->first_nonfinite[SN_SIDE_B]));
}

/* Whatever came before it matches, so the value may only have lain halfway between two steps. */
static const char *advice_on(const sn_diff_layer *first)
{
    const bool is_one_step =
        sn_is_word_of(first->origin.op, "QuantizeLinear DynamicQuantizeLinear") &&
        first->max_absolute == 1;
    return is_one_step ? ". Rounding alone can move a quantizer by one step: judge a quantized "
                         "model by its answers, with --min agreement=X"
                       : "";
}

void sn_report_add_layers(sn_report *report, const sn_layer_search *s, bool is_gate)
{
    int compared = 0;
    for (int i = 0; i < s->count; i++)
        compared += s->layers[i].is_compared;
    const sn_diff_layer *first = s->first_difference;
    sn_report_add_fact(report, "layers_input", "layers compared on",
                       sn_cell_text(s->diff->kept.name));
    sn_report_add_fact(report, "layers_compared", "tensors in both", sn_cell_integer(compared));
    sn_report_add_fact(report, "first_difference", NULL, tensor_name(first));
    sn_report_add_fact(report, NULL, "first difference",
                       first ? tensor_name(first) : sn_cell_text("none"));
    sn_report_add_fact(report, "first_difference_node", NULL,
                       sn_cell_text(first ? first->origin.node : NULL));
    sn_report_add_fact(report, "first_inexact",
                       s->first_inexact != first ? "first not identical" : NULL,
                       tensor_name(s->first_inexact));
    add_nonfinite(s, report);
    add_table(s, "layers", NULL, report);
    add_table(s, NULL, "The first tensors that differ", report);

    if (compared == 0)
        sn_report_add_verdict(report, "layers", false, "the models have no tensor name in common");
    else if (is_gate && first)
        sn_report_add_verdict(report, "layers", false, "\"%s\" (%s%s%s) differs first: %s%s",
                              first->origin.name, first->origin.op, *first->origin.node ? " " : "",
                              first->origin.node, s->difference.description, advice_on(first));
    else if (is_gate)
        sn_report_add_verdict(report, "layers", true, "%d tensors match", compared);
}
