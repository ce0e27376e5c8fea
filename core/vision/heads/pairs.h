/* Boxes in one output and every class's score in another, as several heads have them. */
#ifndef SN_VISION_PAIRS_H
#define SN_VISION_PAIRS_H

#include "core/vision/heads/head.h"

typedef struct {
    const sn_output *boxes, *scores; /* both NULL if there is no such pair */
    int64_t columns;                 /* of scores for each box */
} sn_pair;

/* [1, N, 4] or [1, N, 1, 4]; and [1, N, C], [1, C, N] or [1, N]. */
sn_pair sn_find_pair(const sn_outputs *outputs);
/* Whether they look like a DETR's: logits, and boxes squashed into fractions. */
bool sn_pair_is_of_queries(sn_pair pair);
/* Whether they are RF-DETR's, which has a sigmoid for each class and calls its logits "labels". */
bool sn_pair_is_of_rf_detr(sn_pair pair);
/* The scores, with a row for each box. */
sn_table sn_read_pair_scores(sn_reading *reading, sn_pair pair);
/* Refuses boxes that are not centres and sizes as fractions. */
sn_status sn_check_query_boxes(sn_reading *reading, sn_table boxes);
/* The box of a query, whose centre and size are fractions of the input. */
sn_candidate sn_query_candidate(const sn_reading *reading, sn_table boxes, int64_t row);

#endif
