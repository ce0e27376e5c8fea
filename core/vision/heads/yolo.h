/* What the YOLO family's heads share: grids of cells, and the columns after the scores. */
#ifndef SN_VISION_YOLO_H
#define SN_VISION_YOLO_H

#include "core/vision/heads/head.h"

/* Feature maps whose strides double from `finest` to `coarsest`. Their cells come row by row. */
typedef struct {
    int finest, coarsest; /* 0 for none */
} sn_pyramid;

/* The usual pyramid that has `cells` cells over the input tensor, if there is one. */
sn_pyramid sn_find_pyramid(const sn_outputs *outputs, int64_t cells);
/* The stride of the one feature map that has `cells` cells, or 0. */
int sn_find_stride(const sn_outputs *outputs, int64_t cells);
int64_t sn_cells_at(const sn_outputs *outputs, int stride);
/* The top left corner of a cell, in pixels. */
sn_point sn_cell_corner(const sn_outputs *outputs, int64_t cell, int stride);
/* The box of a row that gives its offset from that corner and its log size, both in strides. */
sn_candidate sn_cell_candidate(const sn_outputs *outputs, sn_table table, int64_t row, int64_t cell,
                               int stride);

/* How many columns at the end of a row hold mask weights, keypoints or an angle. -1 if the task
 * needs ones that the model lacks. */
int64_t sn_yolo_extra_columns(const sn_outputs *outputs, const sn_recipe *recipe);
/* The task that those columns allow. */
sn_task sn_yolo_task(const sn_outputs *outputs, const sn_recipe *recipe);
/* Tells the reading what the table's extra columns are. */
void sn_yolo_describe_extras(sn_reading *reading, sn_table table);
/* The box and the extra columns of a row. A rotated box is always given by its centre. */
sn_candidate sn_yolo_candidate(const sn_reading *reading, sn_table table, int64_t row,
                               int64_t first_extra, sn_box_order order);

/* The output that holds a row for each object found, whose first axis need not be a batch. */
bool sn_is_list(const sn_output *output);
/* Whether the graph picks its best rows itself. */
bool sn_selects_rows(const sn_model *model);

#endif
