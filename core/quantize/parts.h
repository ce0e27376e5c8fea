/* Private to core/quantize: the inside of a quantizer, and the parts that work on it. */
#ifndef SN_QUANTIZE_PARTS_H
#define SN_QUANTIZE_PARTS_H

#include "core/engine/graph/model.h"
#include "core/quantize/quantizer.h"
#include "core/quantize/statistics.h"
#include "core/sys/pool.h"

/* The first opset with a scale for each channel. */
#define SN_QUANTIZED_OPSET 13
/* Samples whose inputs are kept, to measure each site's harm on. */
#define SN_PROBES 8

#define SN_LARGEST_WEIGHT 127
#define SN_ACTIVATION_STEPS 255

typedef struct sn_site sn_site;

typedef struct sn_quantized_layer {
    const sn_node *node;
    int slot; /* of its weights */
    sn_layer_fate fate;
    sn_site *site; /* NULL if it always stays float */
    struct sn_quantized_layer *next_in_site;

    /* From the survey. The weights are a matrix with a row for each output channel, and `taps`
     * neighbouring columns for each input channel of that row's group. */
    const sn_tensor *weights; /* may be unaligned */
    int axis;                 /* of the weights, along which the rows go */
    int64_t rows, cols, groups, taps;
    double phases; /* 1, but a ConvTranspose's output meets only one of so many taps */
    bool shares_weights;
    const sn_node *bias_node; /* the node itself, or the Add after a MatMul; NULL if none can be */
    int bias_slot;
    const sn_tensor *bias;  /* NULL if it has none yet */
    const sn_value *result; /* with the bias added */
    bool can_rescale;       /* its rows can be multiplied by editing the scales and the bias */
    bool is_last;           /* no layer reads what follows from it */
    /* A batch norm that follows is folded in: each row is multiplied by its gain, the bias then
     * gets its shift, and `result` is the norm's. All three are NULL without one. */
    const sn_node *norm;
    float *gains, *shifts;

    /* Chosen. */
    int8_t *bytes; /* laid out as the weights are */
    float *scales, *corrected_bias;
} sn_quantized_layer;

struct sn_site {
    const sn_value *value; /* NULL for a layer that only stores its weights in bytes */
    bool is_image;         /* its channels are on axis 1, and not on the last */
    sn_quantized_layer *layers;
    int tap;
    /* Its other readers take the dequantized tensor too, so that only bytes are stored. */
    bool replaces_value;
    bool has_other_readers;
    sn_statistics statistics;

    /* Chosen. Channel c is divided by divisors[c], and the layers' weights multiplied by it. */
    float *divisors;
    bool is_equalized;
    float scale;
    uint8_t zero_point;
    double noise; /* that is expected in its layers' outputs, over their variance */

    /* The search's. */
    bool is_float;
    double work, weight_count, harm; /* as shares of the model's */
};

struct sn_quantizer {
    sn_arena arena;
    sn_model *model;
    sn_worker_options options; /* without taps */
    sn_pool *pool;

    sn_quantized_layer *layers;
    sn_site *sites;
    int layer_count, site_count;
    /* By the id of a value of the model's graph. */
    bool *is_static;     /* it follows from constants alone */
    bool *feeds_layer;   /* by some path */
    sn_tensor *surveyed; /* a shape where that is known, with the data of a static value */
    sn_quantized_layer **layer_of_result;

    const char **taps;
    int tap_count;
    sn_known_rank *ranks;
    int rank_count;

    int64_t expected_samples, samples;
    sn_tensor **probes[SN_PROBES]; /* each has an entry for each of the model's inputs */
    int probe_count;
};

/* quantizer.c: runs any worker whose model has the float one's inputs. */
sn_status sn_run_probe(const sn_quantizer *quantizer, sn_worker *worker, int probe,
                       sn_error *error);
/* The site's value, from a worker that was made with sn_quantizer_worker_options. */
const sn_tensor *sn_tapped_tensor(const sn_quantizer *quantizer, const sn_worker *worker,
                                  const sn_site *site);

/* layers.c: finds the layers and their sites, as far as the graph alone can tell. */
sn_status sn_find_layers(sn_quantizer *quantizer, sn_error *error);
/* Whether the node only moves the elements of its first input. */
bool sn_moves_elements(const sn_node *node);
bool sn_is_convolution(const sn_node *node); /* transposed or not */

/* survey.c: settles the layers, given the shapes of a worker's last run. */
sn_status sn_survey(sn_quantizer *quantizer, sn_worker *worker, sn_error *error);
/* `tensor` is any float tensor, which may be unaligned. */
void sn_read_unaligned(const sn_tensor *tensor, int64_t first, int64_t count, float *values);

/* weights.c: the layer's weights as its matrix. False if they are not all finite. */
bool sn_read_matrix(const sn_quantized_layer *layer, float *matrix);
/* Fills in what is chosen for a layer. `channels` describe its input; NULL if that stays float. */
void sn_round_weights(sn_quantized_layer *layer, float *matrix, const sn_channel *channels);

/* bias.c: comes after the weights are rounded. */
sn_status sn_correct_biases(sn_quantizer *quantizer, sn_error *error);

/* scales.c: fills in what is chosen for a site that has a value. `matrices` are its layers', in
 * order. False when out of memory. */
bool sn_choose_site_scales(sn_site *site, const sn_channel *channels, float *const *matrices);

/* For |x| below 2^22. */
static inline float sn_nearest(float x)
{
    const float shifted = x + 0x1.8p23F;
    return shifted - 0x1.8p23F;
}

static inline int64_t sn_first_channel_of(const sn_quantized_layer *layer, int64_t row)
{
    return row / (layer->rows / layer->groups) * (layer->cols / layer->taps);
}

#endif
