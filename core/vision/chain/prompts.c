#include "core/vision/chain/prompts.h"

#include <string.h>

#include "core/base/phrase.h"
#include "core/engine/runtime/worker.h"
#include "core/engine/tensor/tensor.h"
#include "core/vision/heads/head.h"
#include "core/vision/task/result.h"

#define MOST_INPUTS 16
#define MASK_INPUT_SIDE 256

enum { PADDING_LABEL = -1, POINT_LABEL = 1, TOP_LEFT_LABEL = 2, BOTTOM_RIGHT_LABEL = 3 };

/* The inputs go by the names of transformers' export and of Meta's. */
#define POINTS "input_points point_coords"
#define LABELS "input_labels point_labels"
#define BOXES "input_boxes"

typedef struct {
    sn_reading *reading;
    const sn_model_info *info;
    sn_worker *worker;
    sn_tensor *tensors[MOST_INPUTS]; /* those made here, by input */
} decoding;

/* What the decoder is told of one prompt, in pixels of the encoder's input. */
typedef struct {
    int point_count, box_count;
    float points[4], labels[2], box[4];
} question;

static const sn_port *find_input(const sn_model_info *info, const char *names)
{
    for (int i = 0; i < info->input_count; i++)
        if (sn_is_word_of(info->inputs[i].name, names))
            return &info->inputs[i];
    return NULL;
}

bool sn_model_takes_prompts(const sn_model *model)
{
    return find_input(sn_model_describe(model), POINTS " " BOXES) != NULL;
}

/* ---- Feeding ---- */

/* The last sizes are `inner` and `last`, or `last` alone if `inner` is -1. Any before them are 1.
 * NULL `values` are zeros. */
static sn_status feed(decoding *d, const sn_port *port, int64_t inner, int64_t last,
                      const float *values)
{
    sn_error *error = d->reading->error;
    sn_tensor **tensor = &d->tensors[port - d->info->inputs];
    const int rank = (int)sn_max(port->rank, inner < 0 ? 1 : 2);
    int64_t dims[SN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis == rank - 1 ? last : axis == rank - 2 && inner >= 0 ? inner : 1;
    sn_worker_set_input(d->worker, port->name, NULL, error);
    sn_tensor_destroy(*tensor);
    *tensor = NULL;
    if (sn_worker_check_size(d->worker, port->type, rank, dims, error) ||
        sn_tensor_create(NULL, port->type, rank, dims, tensor, error))
        return error->status;
    if (values)
        sn_tensor_write_floats(*tensor, 0, sn_count(*tensor), values);
    return sn_worker_set_input(d->worker, port->name, *tensor, error);
}

/* By its name, or as the only output. */
static const sn_tensor *find_encoded(const sn_outputs *encoded, const sn_port *port)
{
    for (int i = 0; i < encoded->count; i++)
        if (strcmp(encoded->items[i].name, port->name) == 0)
            return encoded->items[i].tensor;
    const bool is_embedding = strstr(port->name, "embed") && !strstr(port->name, "position");
    return encoded->count == 1 && is_embedding ? encoded->items[0].tensor : NULL;
}

static sn_status feed_image_input(decoding *d, const sn_port *port)
{
    const sn_placement *placement = &d->reading->placement;
    sn_error *error = d->reading->error;
    const sn_tensor *encoded = find_encoded(d->reading->outputs, port);
    if (encoded)
        return sn_worker_set_input(d->worker, port->name, encoded, error);
    /* With this size, a mask that the graph enlarges still covers the encoder's input. */
    if (strcmp(port->name, "orig_im_size") == 0)
        return feed(d, port, -1, 2, (float[]){ (float)placement->height, (float)placement->width });
    if (strcmp(port->name, "has_mask_input") == 0)
        return feed(d, port, -1, 1, NULL);
    if (strcmp(port->name, "mask_input") == 0) {
        const int64_t declared = port->rank == 4 ? port->dims[3] : -1;
        const int64_t side = declared > 0 ? declared : MASK_INPUT_SIDE;
        return feed(d, port, side, side, NULL);
    }
    if (port->has_default || sn_is_word_of(port->name, POINTS " " LABELS " " BOXES))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "the encoder has no output for the input \"%s\"; give the encoder that was "
                   "exported with this decoder",
                   port->name);
}

static sn_status ask(decoding *d, const question *q)
{
    const sn_port *points = find_input(d->info, POINTS), *labels = find_input(d->info, LABELS);
    const sn_port *boxes = find_input(d->info, BOXES);
    sn_error *error = d->reading->error;
    if ((points && feed(d, points, q->point_count, 2, q->points)) ||
        (labels && feed(d, labels, -1, q->point_count, q->labels)) ||
        (boxes && feed(d, boxes, q->box_count, 4, q->box)))
        return error->status;
    return sn_worker_run(d->worker, error);
}

static question phrase(const decoding *d, const sn_prompt *prompt)
{
    const sn_placement *placement = &d->reading->placement;
    const float *at = prompt->at;
    const sn_point a = sn_placement_to_tensor(placement, (sn_point){ at[0], at[1] });
    const sn_point b = sn_placement_to_tensor(placement, (sn_point){ at[2], at[3] });
    if (prompt->is_box && find_input(d->info, BOXES))
        return (question){ .box_count = 1, .box = { a.x, a.y, b.x, b.y } };
    if (prompt->is_box)
        return (question){ .point_count = 2,
                           .points = { a.x, a.y, b.x, b.y },
                           .labels = { TOP_LEFT_LABEL, BOTTOM_RIGHT_LABEL } };
    /* A point without a box needs one of padding after it. Only Meta's first export leaves that to
     * its caller. */
    const bool pads =
        find_input(d->info, "point_coords") && !find_input(d->info, "high_res_feats_0");
    return (question){ .point_count = pads ? 2 : 1,
                       .points = { a.x, a.y },
                       .labels = { POINT_LABEL, PADDING_LABEL } };
}

/* ---- Reading ---- */

typedef struct {
    const sn_tensor *scores, *masks;
} answer;

/* Of two outputs of masks, the smaller is the network's own. False, with the error, if there are
 * none. */
static bool find_answer(const decoding *d, answer *out)
{
    *out = (answer){ 0 };
    for (int i = 0; i < d->info->output_count; i++) {
        const sn_tensor *output = sn_worker_output(d->worker, i);
        const char *name = d->info->outputs[i].name;
        if (!sn_type_is_float(output->type) || sn_count(output) == 0)
            continue;
        if (output->rank >= 4 && (!out->masks || sn_count(output) < sn_count(out->masks)))
            out->masks = output;
        else if (output->rank < 4 && (!out->scores || strstr(name, "iou")))
            out->scores = output;
    }
    if (out->masks && out->scores &&
        sn_count(out->scores) == out->masks->dims[out->masks->rank - 3])
        return true;
    sn_fail(d->reading->error, SN_BAD_ARGUMENT,
            "a decoder must give masks, as [1,N,H,W], and a score for each");
    return false;
}

static float score_at(const answer *found, int64_t index)
{
    float score;
    sn_tensor_read_floats(found->scores, index, 1, &score);
    return score;
}

/* Of four masks, the first is meant for prompts of many points. */
static int64_t choose_mask(const answer *found)
{
    const int64_t count = sn_count(found->scores);
    int64_t best = count == 4 ? 1 : 0;
    for (int64_t i = best + 1; i < count; i++)
        best = score_at(found, i) > score_at(found, best) ? i : best;
    return best;
}

static void find_bounds(const sn_mask *mask, float box[4])
{
    int bounds[4] = { mask->width, mask->height, 0, 0 };
    for (int y = 0; y < mask->height; y++)
        for (int x = 0; x < mask->width; x++)
            if (mask->on[(int64_t)y * mask->width + x]) {
                bounds[0] = (int)sn_min(bounds[0], x);
                bounds[1] = (int)sn_min(bounds[1], y);
                bounds[2] = (int)sn_max(bounds[2], x + 1);
                bounds[3] = y + 1;
            }
    for (int i = 0; i < 4; i++)
        box[i] = (float)bounds[i];
}

static sn_status add_mask(const decoding *d, int index)
{
    sn_reading *reading = d->reading;
    sn_result *result = reading->result;
    answer found;
    if (!find_answer(d, &found))
        return reading->error->status;
    for (int64_t i = 0; i < sn_count(found.scores); i++)
        if (isnan(score_at(&found, i)))
            return sn_fail(reading->error, SN_BAD_VALUE, "the decoder gives NaN in its scores");
    const int64_t best = choose_mask(&found), *size = found.masks->dims + found.masks->rank - 2;
    const int64_t count = size[0] * size[1];
    float *grid = sn_arena_array(reading->scratch, count, sizeof *grid);
    if (!grid)
        return sn_fail_no_memory(reading->error);
    sn_tensor_read_floats(found.masks, best * count, count, grid);
    for (int64_t i = 0; i < count; i++) {
        if (isnan(grid[i]))
            return sn_fail(reading->error, SN_BAD_VALUE, "the mask holds NaN");
        grid[i] += 0.5F; /* a logit of 0 thus becomes the threshold of probabilities */
    }
    reading->extras =
        (sn_extras){ .step = 1, .mask_width = (int)size[1], .mask_height = (int)size[0] };
    sn_detection object = { .index = index, .score = score_at(&found, best) };
    const float whole[4] = { 0, 0, (float)result->width, (float)result->height };
    if (sn_instance_mask(reading, grid, whole, &object.mask) != SN_OK)
        return reading->error->status;
    if (!object.mask)
        return SN_OK;
    find_bounds(object.mask, object.box);
    object.label = sn_result_label(result, &reading->recipe->labels, index);
    sn_detection *added = object.label ? sn_result_add_detection(result) : NULL;
    if (!added)
        return sn_fail_no_memory(reading->error);
    *added = object;
    return SN_OK;
}

/* ---- Prompts that cannot be answered ---- */

static sn_status sum_scores(decoding *d, const question *q, float *sum)
{
    answer found;
    if (ask(d, q) || !find_answer(d, &found))
        return d->reading->error->status;
    *sum = 0;
    for (int64_t i = 0; i < sn_count(found.scores); i++)
        *sum += score_at(&found, i);
    return SN_OK;
}

/* transformers' decoder takes the labels of corners without complaint, and ignores them. It then
 * gives the same answer for labels that mean nothing. */
static sn_status check_knows_corners(decoding *d, question q)
{
    float meant = 0, meaningless = 0;
    if (sum_scores(d, &q, &meant) != SN_OK)
        return d->reading->error->status;
    q.labels[0] = q.labels[1] = BOTTOM_RIGHT_LABEL + 1;
    if (sum_scores(d, &q, &meaningless) != SN_OK)
        return d->reading->error->status;
    if (meant != meaningless)
        return SN_OK;
    return sn_fail(d->reading->error, SN_BAD_ARGUMENT,
                   "this decoder was exported for points alone; give --point, or export it with "
                   "input_boxes");
}

static sn_status check_prompt(decoding *d, const sn_prompt *prompt)
{
    const sn_result *result = d->reading->result;
    const float *at = prompt->at, *far = prompt->is_box ? at + 2 : at;
    if (at[0] >= (float)result->width || at[1] >= (float)result->height || far[0] < 0 || far[1] < 0)
        return sn_fail(d->reading->error, SN_BAD_VALUE,
                       "the prompt at %g,%g lies outside the image, which is %dx%d", at[0], at[1],
                       result->width, result->height);
    if (!prompt->is_box && !find_input(d->info, POINTS))
        return sn_fail(d->reading->error, SN_BAD_ARGUMENT,
                       "this decoder was exported for boxes alone; give --box");
    if (prompt->is_box && !find_input(d->info, BOXES) && find_input(d->info, "input_points"))
        return check_knows_corners(d, phrase(d, prompt));
    return SN_OK;
}

sn_status sn_decode_prompts(sn_reading *reading, const sn_model *decoder, sn_worker *worker)
{
    decoding d = { .reading = reading, .info = sn_model_describe(decoder), .worker = worker };
    const sn_recipe *recipe = reading->recipe;
    if (d.info->input_count > MOST_INPUTS)
        return sn_fail(reading->error, SN_BAD_ARGUMENT, "it has too many inputs for a decoder");
    sn_status status = SN_OK;
    for (int i = 0; i < d.info->input_count && status == SN_OK; i++)
        status = feed_image_input(&d, &d.info->inputs[i]);
    for (int i = 0; i < recipe->prompt_count && status == SN_OK; i++) {
        const question q = phrase(&d, &recipe->prompts[i]);
        if (check_prompt(&d, &recipe->prompts[i]) || ask(&d, &q) || add_mask(&d, i))
            status = reading->error->status;
    }
    for (int i = 0; i < d.info->input_count; i++) {
        sn_error ignored;
        sn_worker_set_input(worker, d.info->inputs[i].name, NULL, &ignored);
        sn_tensor_destroy(d.tensors[i]);
    }
    return status;
}

/* ---- The encoder's head ---- */

/* Only its decoder tells such an encoder from any other network. */
static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    (void)outputs;
    return sn_head_find(recipe->head) == &sn_head_sam ? sn_match_if(true, 0) : SN_NO_MATCH;
}

static sn_status read_outputs(sn_reading *reading)
{
    return sn_chain_answer_prompts(reading->chain, reading);
}

const sn_head sn_head_sam = {
    .name = "sam",
    .summary = "the encoder of Segment Anything, before --then DECODER",
    .task = SN_TASK_SEGMENT,
    .flags = SN_HEAD_ONE_OBJECT | SN_HEAD_NO_BATCH | SN_HEAD_FINAL_SCORES | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
