/* Outputs that have a value, or several, for each pixel. */
#ifndef SN_VISION_DENSE_H
#define SN_VISION_DENSE_H

#include "core/vision/heads/head.h"

typedef struct {
    const sn_output *output; /* NULL if there is none */
    int width, height, channels;
    bool channels_last;
    bool has_rivals; /* other outputs are maps too */
} sn_dense;

/* The first of [1, C, H, W], [1, H, W, C], [1, H, W] and the same without the batch that has the
 * input's proportions, or a finer one of its kind. */
sn_dense sn_find_dense(const sn_outputs *outputs, const sn_recipe *recipe);
/* How many pixels on each side of the input the map leaves out; -1 if the sides differ. */
int sn_find_border(const sn_outputs *outputs, sn_dense dense);
/* Refuses a tile whose map does not agree with the recipe's border. */
sn_status sn_check_border(const sn_reading *reading, sn_dense dense);
/* A row for each pixel and a column for each channel. */
sn_table sn_read_dense(sn_reading *reading, sn_dense dense);
/* Sigmoid if the recipe asks, or leaves it open and the values are no probabilities. */
sn_table sn_dense_probabilities(sn_reading *reading, sn_dense dense, sn_table values);

/* Whether the map that the recipe reads has a class number for each pixel, and not scores. */
bool sn_holds_class_numbers(const sn_outputs *outputs, const sn_recipe *recipe);
/* Adds a detection, with a mask, for each class in the result's image of class numbers.
 * Classes that the recipe does not want are taken out of the image. */
sn_status sn_add_regions(const sn_recipe *recipe, sn_result *result, sn_error *error);

/* In that image, a pixel of no class. */
#define SN_UNLABELLED 255

#endif
