/* Outputs that have a value, or several, for each pixel. */
#ifndef SN_VISION_DENSE_H
#define SN_VISION_DENSE_H

#include "core/vision/heads/head.h"

typedef struct {
    const sn_output *output; /* NULL if there is none */
    int width, height, channels;
    bool channels_last;
} sn_dense;

/* The first of [1, C, H, W], [1, H, W, C], [1, H, W] and the same without the batch that has the
 * input's proportions. */
sn_dense sn_find_dense(const sn_outputs *outputs, const sn_recipe *recipe);
/* A row for each pixel and a column for each channel. */
sn_table sn_read_dense(sn_reading *reading, sn_dense dense);
/* Sigmoid if the recipe asks, or leaves it open and the values are no probabilities. */
sn_table sn_dense_probabilities(sn_reading *reading, sn_table values);

/* Adds a detection, with a mask, for each class in the result's picture of class numbers. */
sn_status sn_add_regions(const sn_recipe *recipe, sn_result *result, sn_error *error);

/* In that picture, a pixel of no class. */
#define SN_UNLABELLED 255

#endif
