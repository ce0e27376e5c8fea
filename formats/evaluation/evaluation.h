/* An evaluation's files: stored answers, its report and its HTML page. */
#ifndef SN_FORMATS_EVALUATION_H
#define SN_FORMATS_EVALUATION_H

#include "core/measure/evaluation/evaluation.h"
#include "formats/report/report.h"
#include "sennet_codec.h"

/* Adds a file of JSONL, JSON or COCO results. */
sn_status sn_evaluation_add_file(sn_evaluation *evaluation, const char *path, int max_depth,
                                 sn_error *error);
/* Whether a file looks like one of those, as opposed to a model. */
bool sn_file_holds_results(const char *path);

/* Computes the figures, and adds them and a table of the classes to `report`. Call it once. */
sn_status sn_evaluation_finish(sn_evaluation *evaluation, sn_report *report, sn_error *error);

/* After sn_evaluation_finish: one self-contained page with the report, the precision-recall
 * curves, the confusion matrix and the worst images. */
sn_status sn_evaluation_write_html(const sn_evaluation *evaluation, const sn_report *report,
                                   const sn_decode_options *decoding, FILE *stream,
                                   sn_error *error);

/* The parts of the HTML page. */
void sn_write_curves(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_confusion(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_worst_images(const sn_evaluation *evaluation, const sn_decode_options *decoding,
                           sn_arena *scratch, FILE *stream);

#endif
