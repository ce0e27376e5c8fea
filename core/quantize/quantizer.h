/* Quantizes a model to int8 after training:
 *
 *     create -> observe each calibration run -> choose scales -> search -> the edits for a writer
 *
 * A *layer* is a Conv, Gemm or MatMul with constant weights. A *site* is a tensor that layers read.
 * It gets one quantizer, and its layers are quantized or left in float together. */
#ifndef SN_QUANTIZE_QUANTIZER_H
#define SN_QUANTIZE_QUANTIZER_H

#include "core/engine/graph/edits.h"

typedef struct sn_quantizer sn_quantizer;

/* The operators that can have their weights quantized. It ends with NULL. */
extern const char *const sn_quantizable_ops[];

/* Refuses a model that is quantized already, or has no layer. The model must outlive the quantizer.
 * `options` are for its own runs. */
sn_status sn_quantizer_create(sn_model *model, const sn_worker_options *options, sn_quantizer **out,
                              sn_error *error);
void sn_quantizer_destroy(sn_quantizer *quantizer);

/* ---- Calibration ---- */

/* How many samples will come, so that the few which it keeps are spread over them. */
void sn_quantizer_expect(sn_quantizer *quantizer, int64_t sample_count);
/* The options for a worker whose runs it can observe. */
sn_worker_options sn_quantizer_worker_options(const sn_quantizer *quantizer);
/* Takes in the worker's last run. SN_BAD_VALUE means that this sample is of no use, and was left
 * out. Its memory does not grow with the number of runs. */
sn_status sn_quantizer_observe(sn_quantizer *quantizer, sn_worker *worker, sn_error *error);
/* After the last sample: chooses every scale, and rounds the weights. */
sn_status sn_quantizer_choose_scales(sn_quantizer *quantizer, sn_error *error);

/* ---- The search for layers to leave in float ---- */

typedef struct {
    bool passes;   /* the model may be written */
    double excess; /* how far its answers have moved, over how far they should at most */
    bool is_final; /* no other choice of layers could change it */
} sn_verdict;

typedef struct {
    void *context;
    /* The model with these edits, for the search to destroy. */
    sn_status (*build)(void *context, const sn_edits *edits, sn_model **out, sn_error *error);
    /* Compares it with the float model, on inputs that were not observed. */
    sn_status (*judge)(void *context, sn_model *model, sn_verdict *out, sn_error *error);
    /* Called as the harm of each site is measured. A failure stops the search. */
    sn_status (*advance)(void *context, int done, int total, sn_error *error);
} sn_search;

/* Returns the most harmful layers to float: a few, while the answers have moved too far, and up to
 * half of the model while it does not pass. The model that was judged last is the chosen one. */
sn_status sn_quantizer_search(sn_quantizer *quantizer, const sn_search *search, sn_verdict *out,
                              sn_error *error);

/* ---- The result ---- */

/* The edits that make the chosen model. They point into `arena` and the quantizer. */
sn_status sn_quantizer_edits(const sn_quantizer *quantizer, sn_arena *arena, sn_edits *out,
                             sn_error *error);

typedef enum {
    SN_LAYER_INT8,
    SN_LAYER_INT8_WEIGHTS, /* it is stored in bytes, and computes in float */
    SN_LAYER_HARMFUL,      /* the search returned it to float */
    SN_LAYER_DECODES,      /* it turns a distribution into numbers, as in box decoding */
    SN_LAYER_TINY,
    SN_LAYER_UNFIT, /* its weights are not finite, or have a shape that no integer kernel takes */
} sn_layer_fate;

typedef struct {
    const char *name, *op;
    sn_layer_fate fate;
    int64_t weight_count;
    double harm; /* its site's share of the measured error, or 0 */
} sn_layer_info;

/* False past the last. */
bool sn_quantizer_layer_at(const sn_quantizer *quantizer, int index, sn_layer_info *out);
/* The inputs of a sample that was observed, one for each of the model's; NULL where none was fed.
 */
const sn_tensor *const *sn_quantizer_example(const sn_quantizer *quantizer);

#endif
