/* A model's inputs as the predictor sees them: the image, and those that go with it. */
#ifndef SN_VISION_INPUTS_H
#define SN_VISION_INPUTS_H

#include "core/vision/image/colors.h"
#include "sennet_task.h"

/* Which axes of an input are which; -1 for one that it lacks. */
typedef struct {
    int batch, channel, height, width;
} sn_image_axes;

/* False if the input has too few or too many axes to be an image in this layout. */
bool sn_find_image_axes(const sn_port *port, sn_image_layout layout, int channels,
                        sn_image_axes *out);

/* The declared size of an axis: 1 if there is no such axis, and -1 if it is open. */
static inline int64_t sn_axis_size(const sn_port *port, int axis)
{
    return axis < 0 ? 1 : port->rank < 0 ? -1 : port->dims[axis];
}

typedef enum {
    SN_ROLE_NONE, /* not the predictor's business */
    SN_ROLE_IMAGE,
    SN_ROLE_TARGET_SIZE,  /* RT-DETR's width and height, which scale its boxes */
    SN_ROLE_TENSOR_SIZE,  /* PaddleDetection's height and width */
    SN_ROLE_SCALE_FACTOR, /* and what it divides its boxes by */
    SN_ROLE_PIXEL_MASK,
    SN_ROLE_CONF,
    SN_ROLE_IOU,
    SN_ROLE_MAX_DETECTIONS,
} sn_input_role;

sn_input_role sn_input_role_of(const sn_recipe *recipe, const sn_port *input);

/* The size that RT-DETR is told to scale its boxes to. */
sn_point sn_target_size(const sn_recipe *recipe, const sn_placement *placement);

typedef struct {
    const sn_port *port;
    sn_input_role role;
    sn_tensor *tensor; /* made on first use, and again when its shape changes */
} sn_predictor_feed;

typedef struct {
    const sn_recipe *recipe;
    const sn_pixels *images;
    const sn_color_transform *const *colors; /* what each still needs; NULL if none does */
    const sn_placement *placements;          /* all of one tensor size */
    int count;
    int slots; /* entries in the batch; those past `count` repeat the last image */
} sn_batch;

/* Fills the input's tensor and gives it to the worker. */
sn_status sn_input_feed_batch(sn_predictor_feed *feed, const sn_batch *batch, sn_worker *worker,
                              sn_error *error);

/* Adds the likely cure to an SN_BAD_SHAPE from the model, if this input's size could be to blame.
 */
void sn_input_explain_bad_shape(const sn_predictor_feed *feed, const sn_batch *batch,
                                sn_error *error);

#endif
