/* Masks as result files hold them: COCO's compressed run lengths, and outlines. */
#ifndef SN_RESULTS_MASK_H
#define SN_RESULTS_MASK_H

#include <stdio.h>

#include "sennet_task.h"

/* {"size":[height,width],"counts":"..."} */
sn_status sn_mask_write_json(FILE *out, const sn_mask *mask, const sn_result *result,
                             sn_error *error);
/* The reverse, from "counts". The result owns the mask. */
sn_status sn_mask_read_counts(sn_result *result, const char *counts, sn_mask **out,
                              sn_error *error);
/* `runs` has room for one for each character. Returns how many there are, or -1. */
int64_t sn_mask_decode_counts(const char *counts, uint32_t *runs);

/* Is told of each corner of each outline; `index` starts again at 0 with a new outline. */
typedef void sn_corner_visitor(void *context, sn_point corner, int64_t index);

/* Walks round the outside of each part of the mask. Holes are passed over. */
sn_status sn_mask_trace(const sn_mask *mask, sn_corner_visitor *visit, void *context,
                        sn_error *error);

#endif
