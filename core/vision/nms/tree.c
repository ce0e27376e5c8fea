#include "core/vision/nms/tree.h"

enum { LEAF_SIZE = 24, MAX_DEPTH = 96 };

struct sn_box_tree {
    sn_corners low, high; /* the range of each coordinate */
    int count;            /* entries still in the tree */
    sn_tree_entry *entries;
    sn_box_tree *children[2]; /* NULL in a leaf */
};

static void find_ranges(sn_box_tree *node)
{
    sn_corners low = node->entries[0].box;
    sn_corners high = low;
    for (int i = 1; i < node->count; i++)
        for (int axis = 0; axis < 4; axis++) {
            low.at[axis] = sn_lesser(low.at[axis], node->entries[i].box.at[axis]);
            high.at[axis] = sn_greater(high.at[axis], node->entries[i].box.at[axis]);
        }
    node->low = low;
    node->high = high;
}

/* Cuts the widest range in the middle, and returns how many entries lie below the cut. */
static int split(sn_box_tree *node)
{
    int widest = 0;
    for (int axis = 1; axis < 4; axis++)
        if (node->high.at[axis] - node->low.at[axis] > node->high.at[widest] - node->low.at[widest])
            widest = axis;
    const float middle = node->low.at[widest] / 2 + node->high.at[widest] / 2;

    int below = 0;
    for (int i = 0; i < node->count; i++) {
        const sn_tree_entry entry = node->entries[i];
        node->entries[i] = node->entries[below];
        node->entries[below] = entry;
        below += entry.box.at[widest] < middle;
    }
    return below;
}

static sn_box_tree *build(sn_arena *arena, sn_tree_entry *entries, int count, int depth)
{
    sn_box_tree *node = sn_arena_alloc(arena, sizeof *node);
    if (!node || count == 0)
        return node;
    node->entries = entries;
    node->count = count;
    find_ranges(node);

    const int below = count > LEAF_SIZE && depth < MAX_DEPTH ? split(node) : 0;
    if (below == 0 || below == count)
        return node;
    node->children[0] = build(arena, entries, below, depth + 1);
    node->children[1] = build(arena, entries + below, count - below, depth + 1);
    return node->children[0] && node->children[1] ? node : NULL;
}

sn_box_tree *sn_box_tree_build(sn_arena *arena, sn_tree_entry *entries, int count)
{
    return build(arena, entries, count, 0);
}

/* IoU never falls as a coordinate moves towards the other box's, so the best that a node could
 * hold is the searched box, clamped to the node's ranges. */
static bool may_qualify(const sn_box_tree *node, const sn_tree_search *search)
{
    const float rounding_margin = 0.999F;
    sn_corners best;
    for (int axis = 0; axis < 4; axis++)
        best.at[axis] =
            sn_lesser(sn_greater(search->box.at[axis], node->low.at[axis]), node->high.at[axis]);

    const float shared = sn_corners_intersection(&best, &search->box);
    const float joined = sn_corners_area(&best) + sn_corners_area(&search->box) - shared;
    return shared > 0 && !(shared < search->least_iou * rounding_margin * joined);
}

void sn_box_tree_search(sn_box_tree *tree, const sn_tree_search *search)
{
    if (tree->count == 0 || !may_qualify(tree, search))
        return;
    if (tree->children[0]) {
        sn_box_tree_search(tree->children[0], search);
        sn_box_tree_search(tree->children[1], search);
        tree->count = tree->children[0]->count + tree->children[1]->count;
        return;
    }
    for (int i = tree->count - 1; i >= 0; i--)
        if (search->visit(search->context, &tree->entries[i]))
            tree->entries[i] = tree->entries[--tree->count];
}
