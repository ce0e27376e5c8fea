/* What detector.js calls: a YOLOv8-style detector that runs a little at a time, and padded NMS. */
#include "sennet_load.h"
#include "sennet_nms.h"
#include "sennet_task.h"

#include <emscripten.h>
#include <stdlib.h>

typedef struct {
    sn_model *model;
    sn_worker *worker;
    sn_predictor *predictor;
    sn_tensor *input;
    sn_recipe recipe;
    sn_placement placement;
    sn_result *result;
    sn_error error;
} detector;

/* JavaScript is the only caller, so there is no header. */
#pragma clang diagnostic ignored "-Wmissing-prototypes"

EMSCRIPTEN_KEEPALIVE detector *detector_create(void)
{
    return calloc(1, sizeof(detector));
}

EMSCRIPTEN_KEEPALIVE void detector_destroy(detector *d)
{
    sn_result_destroy(d->result);
    sn_predictor_destroy(d->predictor);
    sn_worker_destroy(d->worker);
    sn_tensor_destroy(d->input);
    sn_model_destroy(d->model);
    free(d);
}

EMSCRIPTEN_KEEPALIVE const char *detector_error(const detector *d)
{
    return d->error.message;
}

static sn_recipe yolo_recipe(const sn_port *input)
{
    return (sn_recipe){
        .task = SN_TASK_DETECT,
        .head = "yolov8",
        .input = input->name,
        .preprocess = { .width = (int)input->dims[3],
                        .height = (int)input->dims[2],
                        .fit = SN_FIT_LETTERBOX,
                        .pad = 114 },
        .conf = 0.25f,
        .iou = 0.7f,
        .max_detections = 300,
        .nms = true,
    };
}

/* `bytes` must outlive the detector. */
EMSCRIPTEN_KEEPALIVE sn_status detector_load(detector *d, const void *bytes, size_t size)
{
    sn_status status = sn_model_load_memory(bytes, size, NULL, &d->model, &d->error);
    if (status != SN_OK)
        return status;
    const sn_model_info *info = sn_model_describe(d->model);
    const sn_port *input = info->inputs;
    if (info->input_count != 1 || input->rank != 4 || input->dims[2] < 1 || input->dims[3] < 1)
        return sn_fail(&d->error, SN_UNSUPPORTED, "the model must take one image of a fixed size");

    d->recipe = yolo_recipe(input);
    const int64_t dims[] = { 1, 3, input->dims[2], input->dims[3] };
    status = sn_tensor_create(NULL, input->type, 4, dims, &d->input, &d->error);
    if (status == SN_OK)
        status = sn_worker_create(d->model, NULL, &d->worker, &d->error);
    if (status != SN_OK)
        return status;
    return sn_predictor_create(d->model, d->worker, &d->recipe, NULL, &d->predictor, &d->error);
}

EMSCRIPTEN_KEEPALIVE const char *detector_names(const detector *d)
{
    return sn_model_metadata(d->model, "names");
}

EMSCRIPTEN_KEEPALIVE sn_status detector_start(detector *d, void *rgba, int width, int height)
{
    const sn_pixels pixels = { rgba, width, height, SN_PIXELS_RGBA, 0 };
    sn_status status = sn_pixels_to_tensor(NULL, &pixels, &d->recipe.preprocess, d->input, 0,
                                           &d->placement, &d->error);
    if (status == SN_OK)
        status = sn_worker_set_input(d->worker, d->recipe.input, d->input, &d->error);
    return status == SN_OK ? sn_worker_start(d->worker, &d->error) : status;
}

/* Runs for about `seconds`, and reads the detections if that ends the run. */
EMSCRIPTEN_KEEPALIVE sn_status detector_advance(detector *d, double seconds)
{
    const sn_status status = sn_worker_advance(d->worker, seconds, &d->error);
    if (status != SN_OK || sn_worker_is_running(d->worker))
        return status;
    sn_result_destroy(d->result);
    d->result = NULL;
    return sn_predictor_read(d->predictor, 0, 1, d->placement.width, d->placement.height,
                             &d->result, &d->error);
}

EMSCRIPTEN_KEEPALIVE bool detector_is_running(const detector *d)
{
    return sn_worker_is_running(d->worker);
}

EMSCRIPTEN_KEEPALIVE double detector_progress(const detector *d)
{
    return sn_worker_progress(d->worker);
}

EMSCRIPTEN_KEEPALIVE int detector_count(const detector *d)
{
    return d->result->detection_count;
}

/* Writes six floats for each detection: its corners in the picture, its score and its class. */
EMSCRIPTEN_KEEPALIVE void detector_read(const detector *d, float (*rows)[6])
{
    for (int i = 0; i < d->result->detection_count; i++) {
        const sn_detection *found = &d->result->detections[i];
        for (int at = 0; at < 4; at += 2) {
            const sn_point corner = { found->box[at], found->box[at + 1] };
            const sn_point in_picture = sn_placement_to_image(&d->placement, corner);
            rows[i][at] = in_picture.x;
            rows[i][at + 1] = in_picture.y;
        }
        rows[i][4] = found->score;
        rows[i][5] = (float)found->index;
    }
}

/* For one image. Fills `indices` and returns how many of them are valid, or -1. */
EMSCRIPTEN_KEEPALIVE int nms_padded(const float *boxes, const float *scores, int count,
                                    float iou_threshold, int32_t *indices, int max_output_size)
{
    const sn_nms_batch batch = { .batch = 1, .count = count, .boxes = boxes, .scores = scores };
    const sn_nms_padded_options options = { .max_output_size = max_output_size,
                                            .iou_threshold = iou_threshold };
    int32_t valid = 0;
    sn_error error;
    return sn_nms_padded(&batch, &options, indices, &valid, &error) == SN_OK ? valid : -1;
}
