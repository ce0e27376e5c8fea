#include "cli/run/station.h"

#include <stdlib.h>
#include <string.h>

#include "cli/agents/agents.h"
#include "cli/run/drawing.h"
#include "cli/run/raw.h"
#include "cli/terminal/print.h"
#include "sennet_task.h"

static exit_status open_first_stage(station *s)
{
    const run_plan *plan = s->plan;
    const sn_model_info *info = plan->feed->info;
    exit_status status = engine_create_worker(plan->model, &plan->worker, &s->first.worker);
    if (status == EXIT_OK)
        status = feed_apply(plan->feed, s->first.worker);
    if (status != EXIT_OK)
        return status;
    const char **given = calloc((size_t)info->input_count, sizeof *given);
    if (!given)
        return report_no_memory();
    sn_predictor_options wanted = {
        .batch = plan->batch,
        .keep_outputs = plan->targets->has_records &&
                        (plan->recipe.task == SN_TASK_RAW || plan->worker.tap_count > 0),
        .given_inputs = given,
    };
    for (int i = 0; i < info->input_count; i++)
        if (plan->feed->inputs[i].tensor)
            given[wanted.given_input_count++] = info->inputs[i].name;
    sn_error error;
    if (sn_predictor_create(plan->model->model, s->first.worker, &plan->recipe, &wanted,
                            &s->first.predictor, &error) != SN_OK)
        status = report_error(&error);
    free(given);
    return status;
}

static exit_status open_second_stage(station *s)
{
    const cli_model *model = &s->plan->second;
    sn_worker_options wanted = engine_worker_options(s->plan->options);
    wanted.threads = s->plan->worker.threads;
    const exit_status status = engine_create_worker(model, &wanted, &s->second.worker);
    sn_error error;
    if (status == EXIT_OK &&
        sn_predictor_create(model->model, s->second.worker, sn_setup_recipe(model->setup), NULL,
                            &s->second.predictor, &error) != SN_OK)
        return report_error(&error);
    return status;
}

exit_status station_open(station *s, run_plan *plan)
{
    *s = (station){
        .plan = plan,
        .slots = calloc((size_t)plan->batch, sizeof(picture_slot)),
        .pixels = calloc((size_t)plan->batch, sizeof(sn_pixels)),
        .results = calloc((size_t)plan->batch, sizeof(sn_result *)),
    };
    if (!s->slots || !s->pixels || !s->results)
        return report_no_memory();
    sn_error error;
    for (int i = 0; i < plan->batch; i++)
        if (sn_image_create(NULL, &s->slots[i].image, &error) != SN_OK)
            return report_error(&error);
    const bool draws = plan->targets->draw_folder || plan->targets->picture;
    if (draws &&
        sn_font_create(options_text(plan->options, "font", NULL), &s->font, &error) != SN_OK)
        return report_error(&error);
    const exit_status status = open_first_stage(s);
    return status == EXIT_OK && plan->second.model ? open_second_stage(s) : status;
}

static void close_stage(stage *closed)
{
    sn_predictor_destroy(closed->predictor);
    sn_worker_destroy(closed->worker);
}

void station_close(station *s)
{
    close_stage(&s->first);
    close_stage(&s->second);
    sn_font_destroy(s->font);
    for (int i = 0; s->slots && i < s->plan->batch; i++)
        sn_image_destroy(s->slots[i].image);
    free(s->slots);
    free(s->pixels);
    free(s->results);
}

void station_cancel(const station *s)
{
    sn_worker_cancel(s->first.worker);
    if (s->second.worker)
        sn_worker_cancel(s->second.worker);
}

static bool decode(const station *s, job *next, picture_slot *slot)
{
    const sn_decode_options *options = &s->plan->decoding;
    if (s->plan->keeps_records && !next->record.is_frame)
        next->mark = input_mark_take(next->record.input);
    const sn_status status =
        next->record.is_frame
            ? sn_image_decode(slot->image, next->frame, next->frame_size, options, &slot->info,
                              &next->failure)
            : sn_image_read(slot->image, next->record.input, options, &slot->info, &next->failure);
    if (status != SN_OK)
        job_fail(next, false);
    slot->job = next;
    return status == SN_OK;
}

/* A picture's size or content can upset a model, but these faults are the same for every one. */
static void fail_in_model(job *failed, const cli_model *model)
{
    const sn_status status = failed->failure.status;
    const bool is_fatal = status == SN_BAD_ARGUMENT || status == SN_BAD_MODEL ||
                          status == SN_BAD_TYPE || status == SN_UNSUPPORTED ||
                          status == SN_CANCELLED;
    if (is_fatal)
        sn_error_prefix(&failed->failure, "%s", model->path);
    else
        sn_fail(&failed->failure, status, SN_MODEL_FAILURE "%s", failed->failure.message);
    job_fail(failed, is_fatal);
}

static void predict_alone(station *s, int index)
{
    job *current = s->slots[index].job;
    sn_worker_reseed(s->first.worker,
                     engine_seed_for_input(s->plan->options, current->place.index));
    if (sn_predictor_run(s->first.predictor, &s->pixels[index], 1, &s->results[index],
                         &current->failure) == SN_OK)
        current->record.result = s->results[index];
    else
        fail_in_model(current, s->plan->model);
}

/* A batch that fails is run again one by one, so that only the picture at fault fails. */
static void predict(station *s, int count)
{
    sn_error error;
    const bool is_done = count > 1 && sn_predictor_run(s->first.predictor, s->pixels, count,
                                                       s->results, &error) == SN_OK;
    for (int i = 0; i < count; i++) {
        if (is_done)
            s->slots[i].job->record.result = s->results[i];
        else
            predict_alone(s, i);
    }
}

/* After --fast-decode, the model saw fewer pixels than the file has. */
static void scale_to_original(sn_result *result, const sn_image_info *info)
{
    const float across = (float)info->width / (float)result->width;
    const float down = (float)info->height / (float)result->height;
    result->width = info->width;
    result->height = info->height;
    for (int i = 0; i < result->detection_count; i++) {
        sn_detection *found = &result->detections[i];
        for (int k = 0; k < 4; k++) {
            found->box[k] *= k % 2 ? down : across;
            found->rotated[k] *= k % 2 ? down : across;
        }
        for (int k = 0; k < found->keypoint_count; k++) {
            found->keypoints[k].x *= across;
            found->keypoints[k].y *= down;
        }
    }
}

static sn_status attach_classes(sn_result *result, sn_detection *found, const sn_result *verdict,
                                sn_error *error)
{
    found->classes = sn_result_allocate(result, verdict->class_count, sizeof(sn_class));
    bool is_whole = found->classes != NULL;
    for (int i = 0; is_whole && i < verdict->class_count; i++) {
        found->classes[i] = verdict->classes[i];
        found->classes[i].label = sn_result_copy_text(result, verdict->classes[i].label);
        is_whole = found->classes[i].label != NULL;
    }
    found->class_count = is_whole ? verdict->class_count : 0;
    return is_whole ? SN_OK : fail_no_memory(error);
}

static bool goes_to_second_stage(const run_plan *plan, const sn_detection *found)
{
    for (int i = 0; i < plan->second_class_count; i++)
        if (plan->second_classes[i] == found->index)
            return true;
    return !plan->second_classes;
}

static sn_status classify_crops(station *s, job *current, sn_pixels pixels)
{
    sn_result *result = current->record.result;
    sn_status status = SN_OK;
    sn_worker_reseed(s->second.worker,
                     engine_seed_for_input(s->plan->options, current->place.index));
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_pixels crop = sn_result_crop(result, i, &pixels, false);
        if (!goes_to_second_stage(s->plan, &result->detections[i]) || !crop.width || !crop.height)
            continue;
        sn_result *verdict;
        status = sn_predictor_run(s->second.predictor, &crop, 1, &verdict, &current->failure);
        if (status != SN_OK)
            break;
        status = attach_classes(result, &result->detections[i], verdict, &current->failure);
        sn_result_destroy(verdict);
    }
    return status;
}

/* Next to classes or boxes only the taps are shown, and a matrix takes one output. */
static void select_outputs(const run_plan *plan, sn_result *result)
{
    int kept = 0;
    for (int i = 0; i < result->output_count; i++) {
        const char *name = result->output_names[i];
        bool is_wanted = result->task == SN_TASK_RAW;
        for (int tap = 0; tap < plan->worker.tap_count; tap++)
            is_wanted = is_wanted || strcmp(name, plan->worker.taps[tap]) == 0;
        for (int earlier = 0; plan->worker.tap_count > 0 && earlier < kept; earlier++)
            is_wanted = is_wanted && strcmp(name, result->output_names[earlier]) != 0;
        if (plan->matrix_output)
            is_wanted = kept == 0 && strcmp(name, plan->matrix_output) == 0;
        if (is_wanted) {
            /* Swapped, as the result frees every tensor in the array. */
            const sn_tensor *dropped = result->outputs[kept];
            result->output_names[kept] = name;
            result->outputs[kept++] = result->outputs[i];
            result->outputs[i] = dropped;
        }
    }
    result->output_count = kept;
}

/* These runs have one picture in a batch, so the worker still holds its values. */
static sn_status save_raw_values(station *s, job *current)
{
    run_plan *plan = s->plan;
    const run_targets *targets = plan->targets;
    sn_status status = SN_OK;
    if (targets->tensors)
        status = raw_save_npz(plan->owner, targets->tensors, s->first.worker, targets->tap_count,
                              &current->failure);
    if (status == SN_OK && targets->record_folder)
        status = raw_record(&plan->layout, &current->place, plan->feed, s->first.predictor,
                            s->first.worker, &current->file_count, &current->failure);
    if (status == SN_OK && options_has(plan->options, "trace")) {
        sn_worker_reseed(s->first.worker,
                         engine_seed_for_input(plan->options, current->place.index));
        status = raw_trace(s->first.worker, &current->failure);
    }
    return status;
}

/* The crops of a model that takes alpha, for a second one that does not. */
static sn_pixels pixels_for_second_stage(const station *s, const picture_slot *slot)
{
    const sn_preprocess *second = &sn_setup_recipe(s->plan->second.setup)->preprocess;
    if (slot->info.has_alpha && second->channels != SN_CHANNELS_RGBA)
        sn_image_flatten(slot->image, s->plan->decoding.alpha);
    return sn_image_pixels(slot->image);
}

/* Drawings and crops have 8 bits. */
static sn_status save_drawings(const station *s, const picture_slot *slot)
{
    const run_targets *targets = s->plan->targets;
    if (!targets->draw_folder && !targets->crops_folder && !targets->picture)
        return SN_OK;
    const bool has_alpha = sn_pixel_channels(sn_image_pixels(slot->image).format) == 4;
    sn_image_narrow(slot->image, has_alpha ? SN_PIXELS_RGBA : SN_PIXELS_RGB);
    const sn_pixels pixels = sn_image_pixels(slot->image);
    return drawing_save(s->plan, slot->job, &pixels, s->font);
}

static void finish(station *s, const picture_slot *slot, const sn_pixels *pixels)
{
    job *current = slot->job;
    if (pixels->width != slot->info.width || pixels->height != slot->info.height)
        scale_to_original(current->record.result, &slot->info);
    select_outputs(s->plan, current->record.result);
    if (s->second.predictor &&
        classify_crops(s, current, pixels_for_second_stage(s, slot)) != SN_OK)
        fail_in_model(current, &s->plan->second);
    else if (save_raw_values(s, current) != SN_OK || save_drawings(s, slot) != SN_OK)
        job_fail(current, true);
    if (s->plan->carries_state && !current->record.error &&
        state_carry(s->plan->options, s->plan->model->model, s->first.worker, &current->failure))
        job_fail(current, true);
}

void station_work(station *s, job *const *jobs, int count)
{
    int decoded = 0;
    for (int i = 0; i < count; i++) {
        if (jobs[i]->is_saved || jobs[i]->record.error || !decode(s, jobs[i], &s->slots[decoded]))
            continue;
        s->pixels[decoded] = sn_image_pixels(s->slots[decoded].image);
        decoded++;
    }
    predict(s, decoded);
    for (int i = 0; i < decoded; i++)
        if (s->slots[i].job->record.result)
            finish(s, &s->slots[i], &s->pixels[i]);
}
