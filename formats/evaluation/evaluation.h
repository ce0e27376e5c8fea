/* An evaluation's files: COCO results, its report and its HTML page. */
#ifndef SN_FORMATS_EVALUATION_H
#define SN_FORMATS_EVALUATION_H

#include <jansson.h>

#include "core/measure/evaluation/evaluation.h"
#include "formats/report/report.h"
#include "sennet_codec.h"

/* Adds the object of one entry of COCO results. `found` has its image, class and score. */
sn_status sn_evaluation_add_coco_result(sn_evaluation *e, sn_found_box found, const json_t *entry,
                                        sn_error *error);

/* Adds the figures and the classes of a scored evaluation to `report`. With a `baseline` on the
 * same dataset, which may be NULL, it adds the drops and the changed answers too. */
void sn_evaluation_summarize(const sn_evaluation *evaluation, const sn_evaluation *baseline,
                             sn_report *report);

/* One self-contained page with the report, the precision-recall
 * curves, the confusion matrix and the worst images. */
sn_status sn_evaluation_write_html(const sn_evaluation *evaluation, const sn_report *report,
                                   const sn_decode_options *decoding, FILE *stream,
                                   sn_error *error);

/* The parts of the HTML page. */
void sn_write_curves(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_confusion(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_worst_images(const sn_evaluation *evaluation, const sn_decode_options *decoding,
                           sn_arena *scratch, FILE *stream);

/* The right and wrong boxes of one image, for SVG and for a caption. NULL if memory runs out. */
typedef struct sn_overlay sn_overlay;
sn_overlay *sn_overlay_create(const sn_evaluation *evaluation, int image, sn_arena *arena);
void sn_overlay_draw(const sn_overlay *overlay, int width, int height, FILE *stream);
void sn_overlay_describe(const sn_overlay *overlay, const sn_image_mistakes *mistakes,
                         FILE *stream);

#endif
