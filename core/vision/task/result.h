/* What the predictor needs of a result beyond its public interface. */
#ifndef SN_VISION_RESULT_H
#define SN_VISION_RESULT_H

#include "sennet_task.h"

/* Gives the result a black image, and returns it for writing. NULL when memory runs out. */
const sn_pixels *sn_result_add_image(sn_result *result, int width, int height,
                                     sn_pixel_format format);
/* The class's name, or its index as text, in the result's memory. NULL when that runs out. */
const char *sn_result_label(sn_result *result, const sn_labels *labels, int index);

#endif
