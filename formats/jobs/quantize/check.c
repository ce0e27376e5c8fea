/* Holds a quantized model to the float one, as `diff` would, on inputs that did not calibrate it.
 */
#include <inttypes.h>
#include <math.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/graph/model.h"
#include "formats/jobs/diff/report.h"
#include "formats/jobs/quantize/parts.h"

/* Layers go back to float while the drift is past its aim, as long as that costs little. A model is
 * refused past the limit, unless the user has marks of their own. */
static const struct {
    const char *label;
    double aim, limit;
} drifts[] = {
    [SN_DRIFT_OF_CLASSES] = { "drift of the top class", 0.03, 0.06 },
    [SN_DRIFT_OF_OBJECTS] = { "drift of the detections", 0.08, 0.2 },
    [SN_DRIFT_OF_OUTPUTS] = { "drift of the outputs", 0.04, 0.14 },
};

/* One in this many top classes may change, and one in any case. */
enum { ONE_CHANGED_IN = 10 };

const char *const sn_quantize_figures[] = {
    "agreement",     "top1_agreement", "box_agreement", "drift",           "cosine",
    "max_abs_error", "mean_abs_error", "max_rel_error", "max_score_error", NULL,
};

typedef struct {
    sn_quantize_job *job;
    sn_drift drift;
    bool has_scores; /* some detection is less than certain */
    /* The boxes and scores that the graph's own NonMaxSuppression chooses from. */
    const char **candidates;
    int candidate_count;
    sn_drift drift_of_candidates;
} comparison;

static bool is_suppression(const sn_node *node)
{
    return sn_is_word_of(node->op->name, "NonMaxSuppression");
}

/* Only past the last layer, as candidates tell nothing of one that follows them. */
static void list_candidates(comparison *c)
{
    enum { BOXES_AND_SCORES = 2 };
    const sn_graph *graph = c->job->model->graph;
    for (const sn_node *node = graph->last; node && !sn_is_word_of(node->op->name, SN_LAYER_OPS);
         node = node->previous)
        for (int i = 0; i < BOXES_AND_SCORES && is_suppression(node); i++) {
            const char **names = sn_arena_grow(&c->drift_of_candidates.arena, (void *)c->candidates,
                                               c->candidate_count, sizeof *names);
            if (!names)
                return;
            names[c->candidate_count++] = node->in[i]->name;
            c->candidates = names;
        }
}

static sn_status add_value(sn_drift *drift, int index, const char *name,
                           const sn_stage_worker *stages, sn_error *error)
{
    return sn_drift_add_output(drift, index, sn_worker_find_output(stages[SN_SIDE_B].worker, name),
                               sn_worker_find_output(stages[SN_SIDE_A].worker, name), error);
}

static sn_status compare(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    comparison *c = context;
    const sn_diff *diff = &c->job->diff;
    sn_status status = sn_diff_add(&c->job->diff, stages, sample, error);
    for (int i = 0; i < diff->output_count && status == SN_OK; i++)
        status = add_value(&c->drift, i, diff->outputs[i].name, stages, error);
    for (int i = 0; i < c->candidate_count && status == SN_OK; i++)
        status = add_value(&c->drift_of_candidates, i, c->candidates[i], stages, error);
    const sn_result *want = sample->results[SN_SIDE_A], *got = sample->results[SN_SIDE_B];
    if (status == SN_OK && want && got)
        status = sn_drift_add_results(&c->drift, got, want, stages->stage->recipe->conf, error);
    for (int i = 0; want && i < want->detection_count; i++)
        c->has_scores |= want->detections[i].score < 1;
    return status;
}

/* In a graph's final list, an object whose score crosses the threshold by a hair is a whole row
 * more or less. Where there are too few objects, or no scores to weigh them by, that says little of
 * the model, and its candidates may speak for it instead. */
static void settle_drift(const comparison *c)
{
    sn_quantize_job *job = c->job;
    sn_drift_kind kind;
    const double of_candidates = sn_drift_measure(&c->drift_of_candidates, &kind);
    job->drift = sn_drift_measure(&c->drift, &job->drift_kind);
    if (isnan(of_candidates) || (job->drift_kind == SN_DRIFT_OF_OBJECTS && c->has_scores) ||
        job->drift / drifts[job->drift_kind].limit <= of_candidates / drifts[kind].limit)
        return;
    job->drift = of_candidates;
    job->drift_kind = kind;
}

static sn_status measure(sn_quantize_job *job, sn_model *model, sn_error *error)
{
    comparison c = { .job = job };
    sn_diff_close(&job->diff);
    const sn_stage models[SN_SIDES] = { { .model = job->model }, { .model = model } };
    job->diff = (sn_diff){ .stages = models,
                           .tolerance = job->tolerance,
                           .ignored = job->ignored,
                           .takes_images = job->takes_images,
                           .messages = job->messages };
    job->faults = (sn_fault_log){ 0 };
    sn_input_pass pass = { "checking", job->worker, model, &c, compare };
    pass.worker.no_noise = true;
    if (job->takes_images && sn_task_finds_objects(sn_setup_recipe(job->setup)->task))
        list_candidates(&c);
    pass.worker.taps = c.candidates;
    pass.worker.tap_count = c.candidate_count;
    sn_status status = c.drift_of_candidates.arena.failed ? sn_fail_no_memory(error)
                                                          : sn_diff_open(&job->diff, error);
    if (status == SN_OK)
        status = sn_quantize_pass(job, &job->check, &pass, error);
    job->diff.stages = NULL; /* its figures outlive the model */
    settle_drift(&c);
    sn_arena_clear(&c.drift_of_candidates.arena);
    sn_arena_clear(&c.drift.arena);
    return status;
}

static void add_default_marks(const sn_quantize_job *job, sn_report *report)
{
    const sn_diff *diff = &job->diff;
    const double limit = drifts[job->drift_kind].limit;
    const sn_phrase name = sn_phrase_format("drift <= %g%%", 100 * limit);
    if (isnan(job->drift))
        sn_report_add_verdict(
            report, name.text, false,
            "the float model's outputs never vary, so nothing can be proved; check the "
            "inputs and their settings");
    else
        sn_report_add_verdict(report, name.text, job->drift <= limit, "drift is %.1f%%",
                              100 * job->drift);

    const int64_t changed = diff->classified - diff->top1_agreed;
    const int64_t allowed = sn_max(diff->classified / ONE_CHANGED_IN, 1);
    if (diff->classified > 0 && diff->results_have_substance)
        sn_report_add_verdict(
            report, sn_phrase_format("changed top classes <= %" PRId64, allowed).text,
            changed <= allowed, "%" PRId64 " of %" PRId64 " changed", changed, diff->classified);
}

void sn_quantize_report_check(const sn_quantize_job *job, sn_report *report)
{
    const bool has_drift = !isnan(job->drift);
    sn_report_add_diff_figures(report, &job->diff);
    sn_report_add_fact(report, "drift", drifts[job->drift_kind].label,
                       has_drift ? sn_cell_percent(job->drift) : sn_cell_empty());
    sn_marks_apply(job->minimums, true, report);
    sn_marks_apply(job->maximums, false, report);
    if (job->minimums.count + job->maximums.count == 0)
        add_default_marks(job, report);
    if (job->faults.count > 0)
        sn_report_add_verdict(report, "the int8 model answers", false,
                              "it failed on %" PRId64 ", such as %s", job->faults.count,
                              job->faults.first);
}

sn_status sn_quantize_judge(void *context, sn_model *model, sn_verdict *out, sn_error *error)
{
    sn_quantize_job *job = context;
    if (measure(job, model, error) != SN_OK)
        return error->status;
    sn_report report = { 0 };
    sn_quantize_report_check(job, &report);
    *out = (sn_verdict){
        .passes = report.failed_count == 0,
        .excess = job->drift / drifts[job->drift_kind].aim,
        .is_final = job->faults.count == 0 &&
                    (isnan(job->drift) || !sn_marks_are_measured(job->minimums, &report) ||
                     !sn_marks_are_measured(job->maximums, &report)),
    };
    sn_arena_clear(&report.arena);
    return SN_OK;
}
