/* An evaluation's figures by name, and what has changed since a baseline's. */
#ifndef SN_EVALUATION_FIGURES_H
#define SN_EVALUATION_FIGURES_H

#include "core/measure/evaluation/evaluation.h"

#define SN_MOST_FIGURES (SN_IOU_TYPE_COUNT * SN_COCO_FIGURE_COUNT)

typedef struct {
    char key[32], drop_key[40], label[48];
    bool is_headline;
    bool is_scored; /* false until then, and if the answers lack what it measures */
    double value;   /* or SN_NO_FIGURE */
} sn_figure;

/* Those that the dataset has labels for, so the same list for any answers. Returns how many. */
int sn_evaluation_figures(const sn_evaluation *evaluation, sn_figure figures[SN_MOST_FIGURES]);

/* By how much the second is lower. False unless both were measured. */
bool sn_figure_drop(const sn_figure *baseline, const sn_figure *figure, double *drop);

/* Casts doubt on `evaluation` if the baseline is so poor that any model would pass beside it. */
void sn_evaluation_check_baseline(sn_evaluation *evaluation, const sn_evaluation *baseline);

/* An image for which two evaluations of one dataset have different answers. */
typedef struct {
    int image;
    int lost,
        gained; /* objects, or its class, that only the baseline got right, or only the other */
    int more_spurious; /* may be negative */
} sn_change;

/* Both have been scored. The worst changes come first. NULL if memory runs out. */
sn_change *sn_evaluation_changes(const sn_evaluation *evaluation, const sn_evaluation *baseline,
                                 sn_arena *arena, int *count);

#endif
