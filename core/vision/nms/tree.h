/* A k-d tree over the four coordinates of boxes, which finds a box's rivals without looking at the
 * rest. This is what keeps suppression from being quadratic. */
#ifndef SN_VISION_NMS_TREE_H
#define SN_VISION_NMS_TREE_H

#include "core/base/arena.h"
#include "core/vision/nms/overlap.h"

typedef struct {
    sn_corners box; /* has an area */
    int32_t id;
} sn_tree_entry;

typedef struct sn_box_tree sn_box_tree;

/* Reorders `entries` and keeps using them. NULL if memory runs out. */
sn_box_tree *sn_box_tree_build(sn_arena *arena, sn_tree_entry *entries, int count);

typedef struct {
    sn_corners box;
    float least_iou; /* 0 for every box that touches */
    /* Sees at least the entries that qualify, and returns true to take one out of the tree. */
    bool (*visit)(void *context, const sn_tree_entry *entry);
    void *context;
} sn_tree_search;

void sn_box_tree_search(sn_box_tree *tree, const sn_tree_search *search);

#endif
