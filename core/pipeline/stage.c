#include "core/pipeline/stage.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/vision/chain/chain.h"
#include "core/vision/task/colors.h"

static bool model_has_operator(const sn_model *model, const char *prefix)
{
    const sn_model_info *info = sn_model_describe(model);
    for (int i = 0; i < info->operator_count; i++)
        if (strncmp(info->operators[i].name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static bool has_operator(const sn_stage *stage, const char *prefix)
{
    for (int i = 0; stage->recipe && i < stage->recipe->stage_count; i++)
        if (model_has_operator(stage->recipe->stages[i].model, prefix))
            return true;
    return model_has_operator(stage->model, prefix);
}

bool sn_stage_is_random(const sn_stage *stage)
{
    return !stage->worker.no_noise &&
           (has_operator(stage, "Random") || has_operator(stage, "Multinomial") ||
            has_operator(stage, "Bernoulli"));
}

/* Random operators draw for a whole batch, and dynamic quantization scales by one. */
bool sn_stage_runs_alone(const sn_stage *stage)
{
    return sn_stage_is_random(stage) || has_operator(stage, "DynamicQuantize");
}

uint64_t sn_seed_for_sample(uint64_t seed, int64_t index)
{
    /* An odd multiplier keeps neighbouring seeds from sharing their samples' streams. */
    return seed ^ ((uint64_t)index * 0xd1342543de82ef95U);
}

/* ---- Opening ---- */

static sn_status set_inputs(const sn_stage_worker *own, sn_error *error)
{
    const sn_model_info *info = sn_model_describe(own->stage->model);
    for (int i = 0; own->stage->inputs && i < info->input_count; i++) {
        const sn_fed_input *input = &own->stage->inputs[i];
        if (sn_worker_set_input(own->worker, info->inputs[i].name, input->tensor, error) != SN_OK)
            return input->source ? sn_error_prefix(error, "%s", input->source) : error->status;
    }
    return SN_OK;
}

static sn_status create_predictor(sn_stage_worker *own, int batch, sn_error *error)
{
    const sn_stage *stage = own->stage;
    const sn_model_info *info = sn_model_describe(stage->model);
    const char **given = calloc((size_t)info->input_count + 1, sizeof *given);
    if (!given)
        return sn_fail_no_memory(error);
    sn_worker_options later = stage->worker;
    later.threads = sn_worker_describe(own->worker).threads;
    sn_predictor_options wanted = {
        .batch = batch,
        .keep_outputs = stage->keeps_outputs &&
                        (stage->recipe->task == SN_TASK_RAW || stage->worker.tap_count > 0),
        .given_inputs = given,
        .later_workers = &later,
    };
    for (int i = 0; stage->inputs && i < info->input_count; i++)
        if (stage->inputs[i].tensor)
            given[wanted.given_input_count++] = info->inputs[i].name;
    const sn_status status = sn_predictor_create(stage->model, own->worker, stage->recipe, &wanted,
                                                 &own->predictor, error);
    free(given);
    return status;
}

sn_status sn_stage_open(sn_stage_worker *own, const sn_stage *stage, int threads, int batch,
                        sn_error *error)
{
    *own = (sn_stage_worker){ .stage = stage };
    sn_worker_options wanted = stage->worker;
    wanted.threads = threads;
    if (sn_worker_create(stage->model, &wanted, &own->worker, error) != SN_OK)
        return sn_error_prefix(error, "%s", stage->path);
    if (batch == 0)
        return SN_OK;
    own->colors = calloc((size_t)batch, sizeof(sn_color_transform *));
    if (!own->colors)
        return sn_fail_no_memory(error);
    if (set_inputs(own, error) != SN_OK)
        return error->status;
    return create_predictor(own, batch, error);
}

void sn_stage_close(sn_stage_worker *own)
{
    free(own->colors);
    sn_predictor_destroy(own->predictor);
    sn_worker_destroy(own->worker);
}

void sn_stage_cancel(const sn_stage_worker *own)
{
    sn_worker_cancel(own->worker);
    for (int i = 0; sn_predictor_later_worker(own->predictor, i); i++)
        sn_worker_cancel(sn_predictor_later_worker(own->predictor, i));
}

static void reseed(const sn_stage_worker *own, const sn_sample *sample)
{
    const uint64_t seed =
        sn_seed_for_sample(own->stage->worker.seed + (uint64_t)sample->part, sample->index);
    sn_worker_reseed(own->worker, seed);
    for (int i = 0; sn_predictor_later_worker(own->predictor, i); i++)
        sn_worker_reseed(sn_predictor_later_worker(own->predictor, i), seed);
}

/* A run that succeeds may have left a message too. */
static bool settle(const sn_stage_worker *own, sn_sample *sample, sn_status status)
{
    sample->failure.status = status;
    sample->failed_stage = status == SN_OK ? NULL : own->stage;
    return status == SN_OK;
}

/* ---- Whole images ---- */

static void scale_detections(sn_detection *all, int count, float across, float down)
{
    for (sn_detection *found = all; count-- > 0; found++) {
        for (int k = 0; k < 4; k++) {
            found->box[k] *= k % 2 ? down : across;
            found->rotated[k] *= k % 2 ? down : across;
        }
        for (int k = 0; k < found->keypoint_count; k++) {
            found->keypoints[k].x *= across;
            found->keypoints[k].y *= down;
        }
        for (int k = 0; k < found->corner_count; k++) {
            found->polygon[k].x *= across;
            found->polygon[k].y *= down;
        }
        scale_detections(found->detections, found->detection_count, across, down);
    }
}

/* A source may have decoded fewer pixels than the file has. */
static void scale_to_original(sn_result *result, const sn_sample *sample)
{
    scale_detections(result->detections, result->detection_count,
                     (float)sample->width / (float)result->width,
                     (float)sample->height / (float)result->height);
    result->width = sample->width;
    result->height = sample->height;
}

static void select_outputs(const sn_stage *stage, sn_result *result)
{
    const sn_worker_options *worker = &stage->worker;
    int kept = 0;
    for (int i = 0; i < result->output_count; i++) {
        const char *name = result->output_names[i];
        bool is_wanted = result->task == SN_TASK_RAW;
        for (int tap = 0; tap < worker->tap_count; tap++)
            is_wanted = is_wanted || strcmp(name, worker->taps[tap]) == 0;
        for (int earlier = 0; worker->tap_count > 0 && earlier < kept; earlier++)
            is_wanted = is_wanted && strcmp(name, result->output_names[earlier]) != 0;
        if (stage->only_output)
            is_wanted = kept == 0 && strcmp(name, stage->only_output) == 0;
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

void sn_stage_run_images(sn_stage_worker *own, int number, sn_sample *const *samples, int count,
                         sn_pixels *pixels, sn_result **results)
{
    for (int i = 0; i < count; i++) {
        pixels[i] = sn_image_pixels(samples[i]->image);
        if (sn_image_pending_colors(samples[i]->image) &&
            !sn_predictor_converts_colors(own->predictor, &pixels[i]))
            sn_image_convert_colors(samples[i]->image);
        own->colors[i] = sn_image_pending_colors(samples[i]->image);
    }
    /* A batch that fails is run again one by one, so that only the image at fault fails. */
    sn_error ignored;
    const bool is_done =
        count > 1 && sn_predictor_run_with_colors(own->predictor, pixels, own->colors, count,
                                                  results, &ignored) == SN_OK;
    for (int i = 0; i < count; i++) {
        sn_sample *sample = samples[i];
        reseed(own, sample);
        const sn_status status =
            is_done ? SN_OK
                    : sn_predictor_run_with_colors(own->predictor, &pixels[i], &own->colors[i], 1,
                                                   &results[i], &sample->failure);
        if (!settle(own, sample, status))
            continue;
        if (pixels[i].width != sample->width || pixels[i].height != sample->height)
            scale_to_original(results[i], sample);
        select_outputs(own->stage, results[i]);
        sample->results[number] = results[i];
    }
}

/* ---- Tensors ---- */

void sn_stage_run_tensors(sn_stage_worker *own, sn_sample *sample)
{
    const sn_stage *stage = own->stage;
    reseed(own, sample);
    if (set_inputs(own, &sample->failure) == SN_OK)
        settle(own, sample,
               (stage->run ? stage->run : sn_worker_run)(own->worker, &sample->failure));
}

const sn_tensor *sn_stage_input(const sn_stage_worker *own, int index)
{
    const sn_stage *stage = own->stage;
    const sn_tensor *given = stage->inputs ? stage->inputs[index].tensor : NULL;
    if (given || !own->predictor)
        return given;
    return sn_predictor_input(own->predictor, sn_model_describe(stage->model)->inputs[index].name);
}

bool sn_stage_repeats_output(const sn_stage_worker *own, int index)
{
    const char *name = sn_worker_output_name(own->worker, index);
    return index >= sn_worker_output_count(own->worker) - own->stage->worker.tap_count &&
           sn_worker_find_output(own->worker, name) != sn_worker_output(own->worker, index);
}

sn_status sn_stage_read_raw(const sn_stage_worker *own, sn_result **out, sn_error *error)
{
    sn_status status = sn_result_create(SN_TASK_RAW, 0, 0, out, error);
    for (int i = 0; status == SN_OK && i < sn_worker_output_count(own->worker); i++)
        if (!sn_stage_repeats_output(own, i))
            status = sn_result_add_output(*out, sn_worker_output_name(own->worker, i),
                                          sn_worker_output(own->worker, i), error);
    return status;
}

/* The tensor that stands for the image, or NULL. */
static const sn_tensor *fed_image(const sn_stage *stage)
{
    const char *input = stage->recipe->input;
    return input ? stage->inputs[sn_model_find_input(stage->model, input)].tensor : NULL;
}

int sn_stage_count_entries(const sn_stage_worker *own)
{
    const sn_tensor *image = fed_image(own->stage);
    const sn_tensor *batched = image ? image : sn_worker_output(own->worker, 0);
    return sn_tensor_rank(batched) >= (image ? 4 : 2) ? (int)sn_tensor_dims(batched)[0] : 1;
}

sn_status sn_stage_read(sn_stage_worker *own, int entry, sn_result **out, sn_error *error)
{
    const sn_recipe *recipe = own->stage->recipe;
    const sn_tensor *image = fed_image(own->stage);
    const int height_axis =
        image ? sn_tensor_rank(image) - (recipe->preprocess.layout == SN_IMAGE_NCHW ? 2 : 3) : -1;
    const int64_t no_size[2] = { 0 };
    const int64_t *size = height_axis >= 0 ? sn_tensor_dims(image) + height_axis : no_size;
    *out = NULL;
    if (!own->predictor && create_predictor(own, 1, error) != SN_OK)
        return error->status;
    return sn_predictor_read(own->predictor, entry, sn_stage_count_entries(own), (int)size[1],
                             (int)size[0], out, error);
}
