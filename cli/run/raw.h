/* A worker's raw values: --trace, --record and .npz. */
#ifndef CLI_RUN_RAW_H
#define CLI_RUN_RAW_H

#include "cli/feed/feed.h"
#include "cli/results/layout.h"

/* Runs the worker a step at a time, and prints each step on stderr. */
sn_status raw_trace(sn_worker *worker, sn_error *error);

/* Saves the last run as an ONNX test data set, and adds its files to `*file_count`. `predictor` may
 * be NULL. */
sn_status raw_record(const layout *l, const placement *place, const cli_feed *feed,
                     const sn_predictor *predictor, const sn_worker *worker, uint64_t *file_count,
                     sn_error *error);

/* To paths that the owner has reserved. */
sn_status raw_save_npz(sn_owner *owner, const char *path, const sn_worker *worker, int tap_count,
                       sn_error *error);
sn_status raw_save_npy(sn_owner *owner, const char *path, const sn_tensor *tensor, sn_error *error);

/* Whether that output of the worker is a tap of one that came before. */
bool raw_is_repeated(const sn_worker *worker, int tap_count, int index);

#endif
