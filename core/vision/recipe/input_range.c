/* What the first nodes of a graph say of the values that it expects. A graph that divides its input
 * by 255, or takes a mean from it, must not be given values that have had that done already. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/graph/model.h"
#include "core/engine/tensor/convert.h"
#include "core/vision/recipe/setup.h"
#include "core/vision/task/tracing.h"

/* How many nodes the walk may visit. */
#define WALK_BUDGET 128
#define MAX_CHANNELS 4
#define MAX_SAMPLES 255

typedef enum {
    RANGE_UNSTATED, /* the values go somewhere that says nothing of them */
    RANGE_OTHER,    /* they are used as they are, or the paths disagree */
    RANGE_BYTE,
    RANGE_WORD,
    RANGE_UNIT,
    RANGE_SIGNED,
} value_range;

/* value = input * gain + offset, with the channels averaged. */
typedef struct {
    double gain, offset;
} affine;

/* NaN unless it is a constant with a number for each channel, or one such as a mean image, whose
 * numbers are all of one sign and size. A mask or an embedding of positions is not. */
static double stored_mean(const sn_value *value)
{
    if (!value || !sn_is_constant(value) || !sn_type_is_number(value->tensor.type))
        return NAN;
    const int64_t count = sn_count(&value->tensor), samples = sn_min(count, MAX_SAMPLES);
    double sum = 0, lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < samples; i++) {
        double number;
        sn_tensor_read_doubles(&value->tensor, i * count / samples, 1, &number);
        sum += number;
        lowest = fmin(lowest, number);
        highest = fmax(highest, number);
    }
    const bool is_even = highest - lowest <= 2 * fmin(fabs(lowest), fabs(highest));
    return count > 0 && (count <= MAX_CHANNELS || is_even) ? sum / (double)samples : NAN;
}

static double constant_mean(const sn_value *value, int *budget);

static double joined_mean(const sn_node *concat, int *budget)
{
    double sum = 0;
    for (int i = 0; i < concat->in_count; i++)
        sum += constant_mean(concat->in[i], budget);
    return sum / concat->in_count;
}

/* The same, through the nodes that exporters leave between a constant and its reader. */
static double constant_mean(const sn_value *value, int *budget)
{
    const char *moves = "Identity Cast CastLike Reshape Expand Squeeze Unsqueeze Transpose";
    const sn_node *node = value ? value->producer : NULL;
    if (!node || sn_is_constant(value))
        return stored_mean(value);
    if (--*budget < 0)
        return NAN;
    if (sn_node_is_one_of(node, "Concat"))
        return joined_mean(node, budget);
    const double first = constant_mean(sn_node_input(node, 0), budget);
    if (isnan(first))
        return NAN;
    if (sn_node_is_one_of(node, "Mul"))
        return first * constant_mean(sn_node_input(node, 1), budget);
    if (sn_node_is_one_of(node, "Div"))
        return first / constant_mean(sn_node_input(node, 1), budget);
    if (sn_node_is_one_of(node, "Neg"))
        return -first;
    const double scale = stored_mean(sn_node_input(node, 1));
    const double zero = sn_node_input(node, 2) ? stored_mean(sn_node_input(node, 2)) : 0;
    if (sn_node_is_one_of(node, "DequantizeLinear"))
        return (first - zero) * scale;
    if (sn_node_is_one_of(node, "QuantizeLinear"))
        return first / scale + zero;
    if (sn_node_is_one_of(node, "Reciprocal"))
        return 1 / first;
    if (sn_node_is_one_of(node, "Sqrt"))
        return sqrt(first);
    return sn_node_is_one_of(node, moves) ? first : NAN;
}

static affine then(affine map, double gain, double offset)
{
    return (affine){ map.gain * gain, map.offset * gain + offset };
}

static double float_attribute(const sn_node *node, const char *name, double fallback)
{
    const sn_attribute *found = sn_attribute_find(node->attributes, name);
    return found && found->kind == SN_ATTRIBUTE_FLOAT ? found->value.real : fallback;
}

static affine through_image_scaler(const sn_node *node, affine map)
{
    const sn_attribute *bias = sn_attribute_find(node->attributes, "bias");
    double offset = 0;
    for (int64_t i = 0; bias && bias->kind == SN_ATTRIBUTE_FLOATS && i < bias->value.floats.count;
         i++)
        offset += bias->value.floats.values[i] / (double)bias->value.floats.count;
    return then(map, float_attribute(node, "scale", 1), offset);
}

/* A pointwise convolution with one weight for each channel, such as EDSR's mean shift, is no learnt
 * layer. Any other gives NaN. */
static affine through_convolution(const sn_node *node, affine map, int *budget)
{
    const affine learnt = { NAN, NAN };
    const sn_value *weights = sn_node_input(node, 1), *bias = sn_node_input(node, 2);
    if (!sn_is_constant(weights) || !sn_type_is_float(weights->tensor.type) ||
        weights->tensor.rank != 4)
        return learnt;
    const int64_t *dims = weights->tensor.dims;
    if (dims[0] < 3 || dims[0] > MAX_CHANNELS || dims[1] > dims[0] || dims[2] != 1 || dims[3] != 1)
        return learnt;
    double sum = 0;
    for (int64_t channel = 0; channel < dims[0]; channel++) {
        double row[MAX_CHANNELS];
        int used = 0;
        sn_tensor_read_doubles(&weights->tensor, channel * dims[1], dims[1], row);
        for (int64_t i = 0; i < dims[1]; i++) {
            used += row[i] != 0;
            sum += row[i];
        }
        if (used != 1)
            return learnt;
    }
    return then(map, sum / (double)dims[0], bias ? constant_mean(bias, budget) : 0);
}

/* The map after a node that reads `value`; NaN if that is not an affine one. */
static affine through_arithmetic(const sn_node *node, const sn_value *value, affine map,
                                 int *budget)
{
    if (sn_node_is_one_of(node, "ImageScaler") || sn_node_is_one_of(node, "Scale"))
        return through_image_scaler(node, map);
    if (sn_node_is_one_of(node, "Affine"))
        return then(map, float_attribute(node, "alpha", 1), float_attribute(node, "beta", 0));
    if (sn_node_is_one_of(node, "Conv"))
        return through_convolution(node, map, budget);
    if (!sn_node_is_one_of(node, "Add Sum Sub Mul Div") || node->in_count != 2)
        return (affine){ NAN, NAN };
    const bool is_first = sn_node_input(node, 0) == value;
    const double other = constant_mean(sn_node_input(node, is_first ? 1 : 0), budget);
    if (sn_node_is_one_of(node, "Add") || sn_node_is_one_of(node, "Sum"))
        return then(map, 1, other);
    if (sn_node_is_one_of(node, "Sub"))
        return is_first ? then(map, 1, -other) : then(map, -1, other);
    if (sn_node_is_one_of(node, "Mul"))
        return then(map, other, 0);
    return then(map, is_first ? 1 / other : NAN, 0);
}

static bool is_near(double value, double wanted)
{
    return fabs(value - wanted) <= 0.02 * fmax(fabs(wanted), 1);
}

/* A network wants values near 0 and about 1 apart, so the map is judged by the input that it takes
 * to 0, and by how far apart two inputs are that end up 1 apart. */
static value_range range_for(affine map)
{
    const double center = -map.offset / map.gain, spread = 1 / fabs(map.gain);
    if (!isfinite(center) || !isfinite(spread))
        return RANGE_OTHER;
    if (is_near(spread, 65535) || is_near(spread, 32768))
        return RANGE_WORD;
    if ((spread >= 30 && spread <= 300) || (center >= 30 && center <= 256))
        return RANGE_BYTE;
    if (spread > 1.02)
        return is_near(center, -1) && is_near(spread, 2) ? RANGE_SIGNED : RANGE_OTHER;
    if (center >= 0.1 && center <= 1.02)
        return RANGE_UNIT;
    if (is_near(center, 0) && is_near(1 / spread, 255))
        return RANGE_UNIT;
    return is_near(center, -1) && is_near(1 / spread, 127.5) ? RANGE_SIGNED : RANGE_OTHER;
}

/* Its running mean and variance are those of the values that it was trained on. Its scale and bias
 * are learnt, and say nothing. */
static value_range range_before_batch_norm(const sn_node *node, affine map, int *budget)
{
    const double mean = constant_mean(sn_node_input(node, 3), budget);
    const double deviation = sqrt(constant_mean(sn_node_input(node, 4), budget));
    const value_range so_far = range_for(map);
    if (so_far != RANGE_OTHER)
        return so_far;
    const value_range range = range_for(then(map, 1 / deviation, -mean / deviation));
    /* Normalised photos can have a mean of 0.2 too, but they vary more than any from 0 to 1. */
    return range == RANGE_UNIT && deviation > 0.4 ? RANGE_OTHER : range;
}

static value_range agreed(value_range a, value_range b)
{
    return a == RANGE_UNSTATED ? b : b == RANGE_UNSTATED || a == b ? a : RANGE_OTHER;
}

static value_range follow(const sn_value *value, affine map, int *budget);

static value_range follow_node(const sn_node *node, const sn_value *value, affine map, int *budget)
{
    const char *moves =
        "Identity Cast CastLike Transpose Reshape Flatten Squeeze Slice Split Gather Unsqueeze Pad "
        "Resize Upsample ReverseSequence QuantizeLinear DequantizeLinear Tile Expand Dropout Clip "
        "Crop CenterCropPad GridSample AveragePool MaxPool SpaceToDepth DepthToSpace";
    const char *layers =
        "Conv ConvTranspose MatMul Gemm QLinearConv DynamicQuantizeLinear ConvInteger";
    const bool is_first = sn_node_input(node, 0) == value;
    if (is_first && sn_node_is_one_of(node, "BatchNormalization"))
        return range_before_batch_norm(node, map, budget);
    const bool is_move =
        (is_first && sn_node_is_one_of(node, moves)) || sn_node_is_one_of(node, "Concat");
    const affine after = is_move ? map : through_arithmetic(node, value, map, budget);
    if (isnan(after.gain) || isnan(after.offset)) {
        const bool is_untouched = map.gain == 1 && map.offset == 0;
        return is_untouched && !sn_node_is_one_of(node, layers) ? RANGE_UNSTATED : range_for(map);
    }
    value_range range = RANGE_UNSTATED;
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            range = agreed(range, follow(node->out[i], after, budget));
    return range;
}

static value_range follow(const sn_value *value, affine map, int *budget)
{
    if (!value->uses)
        return map.gain == 1 && map.offset == 0 ? RANGE_UNSTATED : range_for(map);
    value_range range = RANGE_UNSTATED;
    for (const sn_use *use = value->uses; use; use = use->next) {
        if (--*budget < 0)
            return RANGE_OTHER;
        if (!sn_node_is_one_of(use->node, "Shape"))
            range = agreed(range, follow_node(use->node, value, map, budget));
    }
    return range;
}

const char *sn_input_range_settings(const sn_model *model, const sn_port *input)
{
    static const char *const settings[] = {
        [RANGE_BYTE] = "scale=1 mean=0 std=1",
        [RANGE_WORD] = "scale=257 mean=0 std=1",
        [RANGE_UNIT] = "scale=1/255 mean=0 std=1",
        [RANGE_SIGNED] = "scale=1/255 mean=0.5 std=0.5",
    };
    const int index = sn_model_find_input(model, input->name);
    int budget = WALK_BUDGET;
    if (!model->graph || index < 0 || !sn_type_is_float(input->type))
        return NULL;
    return settings[follow(model->graph->inputs[index], (affine){ 1, 0 }, &budget)];
}
