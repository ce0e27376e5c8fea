#include "core/vision/task/inputs.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/runtime/worker.h"
#include "core/engine/tensor/tensor.h"
#include "core/vision/image/resize.h"

bool sn_find_image_axes(const sn_port *port, sn_image_layout layout, int channels,
                        sn_image_axes *out)
{
    const bool last = layout == SN_IMAGE_NHWC;
    if (port->rank == 4 || port->rank < 0)
        *out = last ? (sn_image_axes){ 0, 3, 1, 2 } : (sn_image_axes){ 0, 1, 2, 3 };
    else if (port->rank == 3 && channels == 1 && port->dims[last ? 2 : 0] != 1)
        *out = (sn_image_axes){ 0, -1, 1, 2 };
    else if (port->rank == 3)
        *out = last ? (sn_image_axes){ -1, 2, 0, 1 } : (sn_image_axes){ -1, 0, 1, 2 };
    else if (port->rank == 2 && channels == 1)
        *out = (sn_image_axes){ -1, -1, 0, 1 };
    else
        return false;
    return true;
}

static bool holds_one_number(const sn_port *port)
{
    return port->rank == 0 || (port->rank == 1 && port->dims[0] <= 1);
}

static sn_input_role threshold_role(const char *name)
{
    const bool is_threshold = strcasestr(name, "thr") != NULL;
    if (is_threshold && (strcasestr(name, "iou") || strcasestr(name, "nms")))
        return SN_ROLE_IOU;
    if (is_threshold && (strcasestr(name, "conf") || strcasestr(name, "score")))
        return SN_ROLE_CONF;
    if (strcasestr(name, "max_det") || strcasestr(name, "max_output"))
        return SN_ROLE_MAX_DETECTIONS;
    return SN_ROLE_NONE;
}

sn_input_role sn_input_role_of(const sn_recipe *recipe, const sn_port *input)
{
    if (!recipe->input)
        return SN_ROLE_NONE;
    if (strcmp(input->name, recipe->input) == 0)
        return SN_ROLE_IMAGE;
    const bool is_numeric =
        sn_type_is_float(input->type) || sn_type_is_integer(input->type) || input->type == SN_BOOL;
    if (input->has_default || input->is_sequence || !is_numeric)
        return SN_ROLE_NONE;
    const bool is_pair = input->rank == 2 && (input->dims[1] == 2 || input->dims[1] < 0);
    if (is_pair && strcmp(input->name, "orig_target_sizes") == 0)
        return SN_ROLE_TARGET_SIZE;
    if (is_pair && strcmp(input->name, "im_shape") == 0)
        return SN_ROLE_TENSOR_SIZE;
    if (is_pair && strcmp(input->name, "scale_factor") == 0)
        return SN_ROLE_SCALE_FACTOR;
    if (input->rank == 3 && strcmp(input->name, "pixel_mask") == 0)
        return SN_ROLE_PIXEL_MASK;
    const bool has_thresholds = sn_task_finds_objects(recipe->task) && holds_one_number(input);
    return has_thresholds ? threshold_role(input->name) : SN_ROLE_NONE;
}

bool sn_recipe_feeds(const sn_recipe *recipe, const sn_port *input)
{
    return sn_input_role_of(recipe, input) != SN_ROLE_NONE;
}

sn_point sn_target_size(const sn_recipe *recipe, const sn_placement *placement)
{
    /* The image's own size is only right if it fills the tensor. */
    if (recipe->preprocess.fit == SN_FIT_STRETCH)
        return (sn_point){ (float)placement->image_width, (float)placement->image_height };
    return (sn_point){ (float)placement->width, (float)placement->height };
}

static sn_status reshape(sn_predictor_feed *feed, int rank, const int64_t *dims, sn_worker *worker,
                         sn_error *error)
{
    const sn_tensor *old = feed->tensor;
    if (old && old->rank == rank && memcmp(old->dims, dims, (size_t)rank * sizeof *dims) == 0)
        return SN_OK;
    sn_status status = sn_worker_set_input(worker, feed->port->name, NULL, error);
    if (status != SN_OK)
        return status;
    sn_tensor_destroy(feed->tensor);
    feed->tensor = NULL;
    const sn_type type = feed->port->type != SN_NONE ? feed->port->type : SN_FLOAT32;
    status = sn_worker_check_size(worker, type, rank, dims, error);
    if (status == SN_OK)
        return sn_tensor_create(NULL, type, rank, dims, &feed->tensor, error);
    sn_error_prefix(error, "input \"%s\"", feed->port->name);
    return status;
}

static sn_status feed_images(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                             sn_error *error)
{
    const sn_preprocess *recipe = &batch->recipe->preprocess;
    const int channels = sn_channels_count(recipe->channels);
    sn_image_axes axes;
    if (!sn_find_image_axes(feed->port, recipe->layout, channels, &axes))
        return sn_fail(error, SN_BAD_ARGUMENT, "input \"%s\" cannot take an image",
                       feed->port->name);
    int64_t dims[4] = { 0 };
    dims[axes.height] = batch->placements[0].height;
    dims[axes.width] = batch->placements[0].width;
    if (axes.channel >= 0)
        dims[axes.channel] = channels;
    if (axes.batch >= 0)
        dims[axes.batch] = batch->slots;
    sn_status status =
        reshape(feed, feed->port->rank < 0 ? 4 : feed->port->rank, dims, worker, error);
    if (status != SN_OK)
        return status;

    /* The same elements with all four axes, whichever of them the input leaves out. */
    sn_tensor whole = *feed->tensor;
    const bool last = recipe->layout == SN_IMAGE_NHWC;
    whole.rank = 4;
    whole.dims[0] = batch->slots;
    whole.dims[last ? 3 : 1] = channels;
    whole.dims[last ? 1 : 2] = batch->placements[0].height;
    whole.dims[last ? 2 : 3] = batch->placements[0].width;
    const sn_row_kernels *kernels = sn_row_kernels_for(worker->engine.cpu.target.features);
    for (int i = 0; status == SN_OK && i < batch->count; i++)
        status = sn_pixels_to_tensor_on(kernels, NULL, &batch->images[i],
                                        batch->colors ? batch->colors[i] : NULL, recipe, &whole, i,
                                        NULL, error);
    const size_t entry = sn_byte_size(&whole) / (size_t)batch->slots;
    for (int i = batch->count; i < batch->slots; i++)
        memcpy((char *)whole.data + i * entry, (char *)whole.data + (i - 1) * entry, entry);
    return status;
}

static const sn_placement *placement_of(const sn_batch *batch, int slot)
{
    return &batch->placements[sn_min(slot, batch->count - 1)];
}

static sn_status feed_pairs(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                            sn_error *error)
{
    const int64_t dims[] = { batch->slots, 2 };
    const sn_status status = reshape(feed, 2, dims, worker, error);
    for (int slot = 0; status == SN_OK && slot < batch->slots; slot++) {
        const sn_placement *placement = placement_of(batch, slot);
        sn_point pair = { 1, 1 };
        if (feed->role == SN_ROLE_TARGET_SIZE)
            pair = sn_target_size(batch->recipe, placement);
        else if (feed->role == SN_ROLE_TENSOR_SIZE)
            pair = (sn_point){ (float)placement->height, (float)placement->width };
        const float values[] = { pair.x, pair.y };
        sn_tensor_write_floats(feed->tensor, 2 * slot, 2, values);
    }
    return status;
}

static void write_run(sn_tensor *tensor, int64_t first, int64_t count, float value)
{
    float values[256];
    for (int i = 0; i < SN_COUNT_OF(values); i++)
        values[i] = value;
    for (int64_t done = 0; done < count; done += SN_COUNT_OF(values))
        sn_tensor_write_floats(tensor, first + done, sn_min(SN_COUNT_OF(values), count - done),
                               values);
}

static void mask_padding(sn_tensor *mask, int slot, const sn_placement *placement)
{
    const int64_t width = placement->width;
    for (int64_t y = 0; y < placement->height; y++) {
        const int64_t kept = y < placement->resized_height ? placement->resized_width : 0;
        write_run(mask, (slot * (int64_t)placement->height + y) * width + kept, width - kept, 0);
    }
}

/* Ones, with zeros over the padding of SN_FIT_PAD. A detector gets all ones, so that its fractions
 * are of the whole tensor, however it was trained. */
static sn_status feed_pixel_mask(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                                 sn_error *error)
{
    const sn_recipe *recipe = batch->recipe;
    const int64_t *declared = feed->port->dims;
    const int width = batch->placements->width, height = batch->placements->height;
    const int64_t dims[] = { batch->slots, declared[1] >= 0 ? declared[1] : height,
                             declared[2] >= 0 ? declared[2] : width };
    const sn_status status = reshape(feed, 3, dims, worker, error);
    if (status != SN_OK)
        return status;
    write_run(feed->tensor, 0, sn_count(feed->tensor), 1);
    const bool masks = recipe->preprocess.fit == SN_FIT_PAD && recipe->task != SN_TASK_DETECT &&
                       recipe->preprocess.border == SN_BORDER_NONE && dims[1] == height &&
                       dims[2] == width;
    for (int slot = 0; masks && slot < batch->slots; slot++)
        mask_padding(feed->tensor, slot, placement_of(batch, slot));
    return SN_OK;
}

static sn_status feed_number(sn_predictor_feed *feed, double value, sn_worker *worker,
                             sn_error *error)
{
    const int64_t dims[] = { 1 };
    const sn_status status = reshape(feed, feed->port->rank, dims, worker, error);
    if (status == SN_OK)
        sn_tensor_write_doubles(feed->tensor, 0, 1, &value);
    return status;
}

static sn_status fill(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                      sn_error *error)
{
    switch (feed->role) {
    case SN_ROLE_IMAGE:
        return feed_images(feed, batch, worker, error);
    case SN_ROLE_PIXEL_MASK:
        return feed_pixel_mask(feed, batch, worker, error);
    case SN_ROLE_CONF:
        return feed_number(feed, batch->recipe->conf, worker, error);
    case SN_ROLE_IOU:
        return feed_number(feed, batch->recipe->iou, worker, error);
    case SN_ROLE_MAX_DETECTIONS:
        return feed_number(
            feed, batch->recipe->max_detections > 0 ? batch->recipe->max_detections : INT32_MAX,
            worker, error);
    default:
        return feed_pairs(feed, batch, worker, error);
    }
}

sn_status sn_input_feed_batch(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                              sn_error *error)
{
    const sn_status status = fill(feed, batch, worker, error);
    return status == SN_OK ? sn_worker_set_input(worker, feed->port->name, feed->tensor, error)
                           : status;
}

/* Most networks halve an image five times and then join the scales, which only works if no
 * halving leaves a remainder. Their declared shapes do not say so. */
void sn_input_explain_bad_shape(const sn_predictor_feed *feed, const sn_batch *batch,
                                sn_error *error)
{
    const int usual_stride = 32;
    const sn_preprocess *preprocess = &batch->recipe->preprocess;
    const int width = batch->placements->width, height = batch->placements->height;
    sn_image_axes axes;
    if (feed->role != SN_ROLE_IMAGE ||
        !sn_find_image_axes(feed->port, preprocess->layout, sn_channels_count(preprocess->channels),
                            &axes))
        return;
    const bool odd_width = sn_axis_size(feed->port, axes.width) < 0 && width % usual_stride != 0;
    const bool odd_height = sn_axis_size(feed->port, axes.height) < 0 && height % usual_stride != 0;
    if (!odd_width && !odd_height)
        return;
    const sn_error cause = *error;
    sn_fail(error, cause.status,
            "%s; the image went in at %dx%d, and many models need multiples of %d: give such a "
            "--size, or in its place --fit none --stride %d",
            cause.message, width, height, usual_stride, usual_stride);
}
