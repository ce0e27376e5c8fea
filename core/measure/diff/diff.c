#include "core/measure/diff/diff.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/measure/compare/ports.h"

void sn_fault_log_add(sn_fault_log *log, const char *sample, const char *description)
{
    if (log->count++ == 0)
        snprintf(log->first, sizeof log->first, "%.600s: %.900s", sample, description);
}

static const sn_model_info *info_of(const sn_diff *diff, int side)
{
    return sn_model_describe(diff->stages[side].model);
}

bool sn_diff_ignores(const sn_diff *diff, const char *name)
{
    for (int i = 0; i < diff->ignored.count; i++)
        if (strcmp(diff->ignored.values[i], name) == 0)
            return true;
    return false;
}

static void add_output(sn_diff *diff, const char *name, int port_a, int port_b)
{
    if (!sn_diff_ignores(diff, name))
        diff->outputs[diff->output_count++] =
            (sn_output_tally){ .name = name, .port = { port_a, port_b }, .cosine = 1 };
}

sn_status sn_diff_open(sn_diff *diff, sn_error *error)
{
    const sn_model_info *a = info_of(diff, SN_SIDE_A), *b = info_of(diff, SN_SIDE_B);
    diff->outputs = sn_arena_array(&diff->arena, (int64_t)a->output_count + b->output_count,
                                   sizeof *diff->outputs);
    for (int s = 0; s < SN_SIDES && diff->keeps_sample; s++)
        diff->kept.inputs[s] =
            sn_arena_array(&diff->arena, info_of(diff, s)->input_count, sizeof(sn_tensor *));
    if (diff->arena.failed)
        return sn_fail_no_memory(error);
    for (int i = 0; i < a->output_count; i++)
        add_output(
            diff, a->outputs[i].name, i,
            sn_port_counterpart(a->outputs, a->output_count, i, b->outputs, b->output_count));
    for (int i = 0; i < b->output_count; i++)
        if (sn_port_counterpart(b->outputs, b->output_count, i, a->outputs, a->output_count) < 0)
            add_output(diff, b->outputs[i].name, -1, i);
    return SN_OK;
}

static void drop_kept_inputs(sn_diff *diff)
{
    for (int s = 0; s < SN_SIDES; s++) {
        for (int i = 0; diff->kept.inputs[s] && i < info_of(diff, s)->input_count; i++) {
            sn_tensor_destroy(diff->kept.inputs[s][i]);
            diff->kept.inputs[s][i] = NULL;
        }
    }
}

void sn_diff_close(sn_diff *diff)
{
    drop_kept_inputs(diff);
    sn_arena_clear(&diff->arena);
}

static bool compare_output(const sn_diff *diff, const sn_stage_worker *stages, const char *sample,
                           sn_output_tally *output)
{
    const sn_tensor *tensors[SN_SIDES] = { NULL, NULL };
    for (int s = 0; s < SN_SIDES; s++)
        if (output->port[s] >= 0)
            tensors[s] = sn_worker_find_output(stages[s].worker,
                                               info_of(diff, s)->outputs[output->port[s]].name);
    if (!tensors[SN_SIDE_A] || !tensors[SN_SIDE_B]) {
        output->is_broken = true;
        sn_fault_log_add(&output->faults, sample, "only one model has it; --ignore leaves it out");
        return false;
    }
    sn_tolerance tolerance = diff->tolerance.tensors;
    if (diff->tolerance.scales_atol)
        tolerance.atol *= sn_tensor_scale(tensors[SN_SIDE_A]);
    const sn_tensor_difference found =
        sn_tensor_compare(tensors[SN_SIDE_B], tensors[SN_SIDE_A], &tolerance);
    if (found.matches && found.count > 0 && found.finite == 0) {
        output->is_broken = true;
        sn_fault_log_add(
            &output->faults, sample,
            "it holds only NaN or infinities in both models; --layers finds where they "
            "start, and --ignore leaves it out");
        return false;
    }
    output->is_float = sn_type_is_float(sn_tensor_type(tensors[SN_SIDE_A]));
    output->has_nonzero |= found.nonzero > 0;
    if (found.matches && !output->has_figures && sn_tensor_find_nonfinite(tensors[SN_SIDE_A]) >= 0)
        diff->messages->warning(
            "output \"%s\" holds NaN or an infinity in both models; --layers finds where "
            "it starts",
            output->name);
    output->is_broken |= !found.comparable || isinf(found.max_absolute);
    if (!found.matches)
        sn_fault_log_add(&output->faults, sample, found.description);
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

static sn_status compare_results(sn_diff *diff, const sn_sample *sample, bool *differs,
                                 sn_error *error)
{
    const sn_result *want = sample->results[SN_SIDE_A], *got = sample->results[SN_SIDE_B];
    if (!want || !got || want->task == SN_TASK_RAW || want->task == SN_TASK_IMAGE)
        return SN_OK;
    sn_result_difference found;
    if (sn_result_compare(got, want, &diff->tolerance, &found, error) != SN_OK)
        return error->status;
    diff->results++;
    diff->classified += want->task == SN_TASK_CLASSIFY;
    diff->top1_agreed += found.top1_agrees;
    diff->lines += want->task == SN_TASK_TEXT;
    diff->equal_lines += want->task == SN_TASK_TEXT && found.matches;
    diff->detected += sn_task_finds_objects(want->task);
    diff->boxes[SN_SIDE_A] += want->detection_count;
    diff->boxes[SN_SIDE_B] += got->detection_count;
    diff->matched_boxes += found.agreeing_boxes;
    diff->results_have_substance |= found.has_substance;
    diff->max_score_difference = fmax(diff->max_score_difference, found.max_score_difference);
    if (!found.matches)
        sn_fault_log_add(&diff->result_faults, sample->name, found.description);
    *differs |= !found.matches;
    return SN_OK;
}

/* Reads the first entry of the batch. Outputs that make no sense as a task are still compared. */
static void read_result(sn_stage_worker *own, sn_result **out)
{
    const sn_recipe *recipe = own->stage->recipe;
    if (recipe->task == SN_TASK_RAW || !recipe->input)
        return;
    const sn_tensor *image =
        sn_stage_input(own, sn_model_find_input(own->stage->model, recipe->input));
    sn_error ignored;
    if (image && sn_tensor_rank(image) == 4)
        sn_stage_read(own, 0, out, &ignored);
}

static sn_status keep_sample(sn_diff *diff, const sn_stage_worker *stages, const sn_sample *sample,
                             sn_error *error)
{
    drop_kept_inputs(diff);
    diff->kept.seed = sn_seed_for_sample(diff->stages[SN_SIDE_A].worker.seed, sample->index);
    diff->kept.name = sn_arena_format(&diff->arena, "%s", sample->name);
    for (int s = 0; s < SN_SIDES; s++) {
        for (int i = 0; i < info_of(diff, s)->input_count; i++) {
            const sn_tensor *input = sn_stage_input(&stages[s], i);
            if (input && sn_tensor_clone(NULL, input, &diff->kept.inputs[s][i], error) != SN_OK)
                return error->status;
        }
    }
    return diff->kept.name ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_diff_add(sn_diff *diff, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    for (int s = 0; s < SN_SIDES && !diff->takes_images; s++)
        read_result(&stages[s], &sample->results[s]);
    bool differs = false;
    diff->samples++;
    for (int i = 0; i < diff->output_count; i++)
        differs |= !compare_output(diff, stages, sample->name, &diff->outputs[i]);
    if (compare_results(diff, sample, &differs, error) != SN_OK)
        return error->status;
    const bool is_better = diff->samples == 1 || (differs && !diff->kept.differs);
    diff->kept.differs |= differs;
    return diff->keeps_sample && is_better ? keep_sample(diff, stages, sample, error) : SN_OK;
}
