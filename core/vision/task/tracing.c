#include "core/vision/task/tracing.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

/* How many nodes a walk back from an output may visit. */
#define WALK_BUDGET 256

static bool is_one_of(const sn_node *node, const char *const *names)
{
    for (; node && *names; names++)
        if (strcmp(node->op->name, *names) == 0)
            return true;
    return false;
}

static const sn_node *producer_of(const sn_node *node, int input)
{
    const sn_value *value = sn_node_input(node, input);
    return value ? value->producer : NULL;
}

/* Steps back over the nodes that only reshape or convert their first input. */
static const sn_node *skip_moves(const sn_node *node)
{
    static const char *const moves[] = { "Identity",       "Cast",      "Reshape",
                                         "Flatten",        "Squeeze",   "Unsqueeze",
                                         "Dropout",        "Transpose", "DequantizeLinear",
                                         "QuantizeLinear", "ZipMap",    NULL };
    while (is_one_of(node, moves))
        node = producer_of(node, 0);
    return node;
}

static bool is_convolution(const sn_node *node)
{
    static const char *const whole[] = { "Conv", "QLinearConv", NULL };
    static const char *const integer[] = { "ConvInteger", NULL };
    static const char *const rescales[] = { "Add", "Mul", NULL };
    if (is_one_of(node, whole))
        return true;
    /* An integer convolution's scale and bias are nodes of their own. */
    for (int step = 0; step < 2 && is_one_of(node, rescales); step++)
        node = skip_moves(producer_of(node, 0));
    return is_one_of(node, integer);
}

static bool is_undecoded(const sn_node *node, int *budget)
{
    static const char *const squashes[] = { "Sigmoid", "Softmax", "Split", "Slice", NULL };
    static const char *const joins[] = { "Concat", NULL };
    node = skip_moves(node);
    if (!node || --*budget < 0)
        return false;
    if (is_one_of(node, squashes))
        return is_undecoded(producer_of(node, 0), budget);
    if (!is_one_of(node, joins))
        return is_convolution(node);
    for (int input = 0; input < node->in_count; input++)
        if (!is_undecoded(producer_of(node, input), budget))
            return false;
    return true;
}

static float scalar_or_zero(const sn_value *value)
{
    float scalar = 0;
    if (sn_is_constant(value) && sn_count(&value->tensor) == 1)
        sn_tensor_read_floats(&value->tensor, 0, 1, &scalar);
    return scalar;
}

/* ---- Activations ---- */

/* Steps back over the nodes that give probabilities when they are given probabilities. */
static const sn_node *skip_selections(const sn_node *node)
{
    static const char *const selections[] = {
        "Slice",  "Split",       "Gather",        "GatherElements",    "GatherND",  "TopK",
        "Clip",   "Resize",      "Upsample",      "ReduceMean",        "ReduceMax", "MaxPool",
        "Expand", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", NULL,
    };
    for (node = skip_moves(node); is_one_of(node, selections);)
        node = skip_moves(producer_of(node, 0));
    return node;
}

typedef struct {
    int sigmoids, softmaxes, combinations, others;
} endings;

static void count_endings(const sn_node *node, endings *found, int *budget);

/* Whether a node only combines probabilities and constants, as the mean of an ensemble does. */
static bool combines_probabilities(const sn_node *node, int *budget)
{
    static const char *const arithmetic[] = { "Add", "Sub", "Mul", "Div",  "Sum",       "Mean",
                                              "Max", "Min", "Pow", "Sqrt", "ReduceSum", NULL };
    static const char *const constants[] = { "Constant", NULL };
    if (!is_one_of(node, arithmetic) || (*budget -= node->in_count) < 0)
        return false;
    endings found = { 0 };
    for (int input = 0; input < node->in_count; input++)
        if (!sn_is_constant(node->in[input]) &&
            !is_one_of(skip_moves(producer_of(node, input)), constants))
            count_endings(producer_of(node, input), &found, budget);
    return found.others == 0 && found.sigmoids + found.softmaxes + found.combinations > 0;
}

/* Whether a node gives 1 + Exp(x) or the sum of Exp(x): what a sigmoid or softmax divides by. */
static bool sums_exponentials(const sn_node *node)
{
    static const char *const spreads[] = { "Expand", "Tile", NULL };
    static const char *const sums[] = { "Add", "Sum", "ReduceSum", NULL };
    static const char *const exps[] = { "Exp", NULL };
    for (node = skip_moves(node); is_one_of(node, spreads);)
        node = skip_moves(producer_of(node, 0));
    /* There may be a second sum, which adds an epsilon. */
    for (int depth = 0; depth < 2 && is_one_of(node, sums); depth++) {
        const sn_node *left = skip_moves(producer_of(node, 0));
        const sn_node *right = skip_moves(producer_of(node, 1));
        if (is_one_of(left, exps) || is_one_of(right, exps))
            return true;
        node = is_one_of(left, sums) ? left : right;
    }
    return false;
}

/* Whether a node ends a sigmoid or a softmax that is spelled out with Exp. */
static bool spells_activation(const sn_node *node)
{
    static const char *const exps[] = { "Exp", NULL };
    static const char *const divisions[] = { "Div", NULL };
    static const char *const reciprocals[] = { "Reciprocal", NULL };
    static const char *const products[] = { "Mul", NULL };
    static const char *const differences[] = { "Sub", NULL };
    static const char *const logarithms[] = { "LogSoftmax", NULL };
    static const char *const normalizers[] = { "ReduceLogSumExp", NULL };
    static const char *const numerators[] = { "Exp", "Constant", NULL };
    if (!node)
        return false;
    const sn_node *left = skip_moves(producer_of(node, 0));
    const sn_node *right = skip_moves(producer_of(node, 1));
    if (is_one_of(node, reciprocals))
        return sums_exponentials(left);
    if (is_one_of(node, divisions))
        return (!left || is_one_of(left, numerators)) && sums_exponentials(right);
    if (is_one_of(node, products)) {
        const sn_node *other = is_one_of(left, exps) ? right : left;
        return (is_one_of(left, exps) || is_one_of(right, exps)) && !is_one_of(other, products) &&
               spells_activation(other);
    }
    if (!is_one_of(node, exps))
        return false;
    if (is_one_of(left, differences))
        return is_one_of(skip_moves(producer_of(left, 1)), normalizers);
    return is_one_of(left, logarithms);
}

/* Counts the last operators of the parts that were joined into a value. */
static void count_endings(const sn_node *node, endings *found, int *budget)
{
    static const char *const sigmoids[] = { "Sigmoid", "HardSigmoid", "QLinearSigmoid", NULL };
    static const char *const softmaxes[] = { "Softmax", "QLinearSoftmax", NULL };
    static const char *const joins[] = { "Concat", NULL };
    node = skip_selections(node);
    if (is_one_of(node, sigmoids))
        found->sigmoids++;
    else if (is_one_of(node, softmaxes))
        found->softmaxes++;
    else if (spells_activation(node) || combines_probabilities(node, budget))
        found->combinations++;
    else if (!is_one_of(node, joins) || (*budget -= node->in_count) < 0)
        found->others++;
    else
        for (int input = 0; input < node->in_count; input++)
            count_endings(producer_of(node, input), found, budget);
}

static void trace_activation(const sn_node *producer, sn_output *output)
{
    endings found = { 0 };
    int budget = WALK_BUDGET;
    count_endings(producer, &found, &budget);
    output->has_activated_part = found.sigmoids + found.softmaxes + found.combinations > 0;
    /* A combination may have any range, so only its values can show it to be a probability. */
    if (output->has_activated_part && found.combinations + found.others == 0)
        output->activation = found.sigmoids > 0 ? SN_ACTIVATION_SIGMOID : SN_ACTIVATION_SOFTMAX;
}

/* How many scores an ArgMax chooses among, if a convolution gave them. Else 0. */
static int64_t count_choices(const sn_node *last)
{
    static const char *const choosers[] = { "ArgMax", NULL };
    static const char *const keep_channels[] = { "Resize", "Upsample", "Softmax", "Sigmoid", NULL };
    static const char *const convolutions[] = { "Conv", NULL };
    if (!last || !is_one_of(last, choosers))
        return 0;
    const sn_node *node = producer_of(last, 0);
    const sn_attribute *axis = sn_attribute_find(last->attributes, "axis");
    while (is_one_of(node, keep_channels))
        node = producer_of(node, 0);
    if (!axis || axis->value.integer != 1 || !is_one_of(node, convolutions))
        return 0;
    const sn_value *weights = sn_node_input(node, 1);
    return sn_is_constant(weights) && weights->tensor.rank > 0 ? weights->tensor.dims[0] : 0;
}

/* ---- The geometry of a map ---- */

static int64_t first_of(const sn_node *node, const char *name, int64_t fallback)
{
    const sn_attribute *found = sn_attribute_find(node->attributes, name);
    if (found && found->kind == SN_ATTRIBUTE_INT)
        return found->value.integer;
    const bool is_list = found && found->kind == SN_ATTRIBUTE_INTS && found->value.ints.count > 0;
    return is_list ? found->value.ints.values[0] : fallback;
}

/* The third of four axes runs across the image in either layout. 0 if the scales are not stated. */
static double resize_factor(const sn_node *node)
{
    const sn_attribute *stated = sn_attribute_find(node->attributes, "scales");
    if (stated && stated->kind == SN_ATTRIBUTE_FLOATS && stated->value.floats.count == 4)
        return stated->value.floats.values[2];
    const sn_value *scales = sn_node_input(node, node->in_count == 2 ? 1 : 2);
    float factor = 0;
    if (sn_is_constant(scales) && sn_count(&scales->tensor) == 4)
        sn_tensor_read_floats(&scales->tensor, 2, 1, &factor);
    return factor;
}

/* By how much a node enlarges an image, or 0 if that cannot be told. */
static double enlargement_by(const sn_node *node)
{
    static const char *const resizes[] = { "Resize", "Upsample", NULL };
    static const char *const enlarge[] = { "ConvTranspose", "DepthToSpace", NULL };
    static const char *const opaque[] = { "Reshape",    "Flatten",           "GridSample", "Tile",
                                          "ReduceMean", "GlobalAveragePool", "If",         "Loop",
                                          "Expand",     "GlobalMaxPool",     "Slice",      NULL };
    const double step = (double)first_of(node, "strides", first_of(node, "blocksize", 1));
    if (is_one_of(node, resizes))
        return resize_factor(node);
    if (is_one_of(node, opaque) || step < 1)
        return 0;
    return is_one_of(node, enlarge) ? step : 1 / step;
}

/* What a Pad adds before the third of four axes. Amounts that are computed pass for enough. */
static double padding_by(const sn_node *pad)
{
    const sn_attribute *stated = sn_attribute_find(pad->attributes, "pads");
    if (stated && stated->kind == SN_ATTRIBUTE_INTS && stated->value.ints.count == 8)
        return (double)stated->value.ints.values[2];
    const sn_value *amounts = sn_node_input(pad, 1);
    float before = INFINITY;
    if (sn_is_constant(amounts) && sn_count(&amounts->tensor) == 8)
        sn_tensor_read_floats(&amounts->tensor, 2, 1, &before);
    return before;
}

static bool may_trim(const sn_node *node)
{
    static const char *const cutters[] = { "Slice", "Crop", "CenterCropPad", NULL };
    static const char *const pads[] = { "Pad", NULL };
    static const char *const convolutions[] = { "Conv", "ConvInteger", "QLinearConv", NULL };
    static const char *const transposed[] = { "ConvTranspose", NULL };
    static const char *const pools[] = { "AveragePool", "MaxPool", NULL };
    const sn_value *second = sn_node_input(node, 1);
    const bool is_known = sn_is_constant(second) && second->tensor.rank > 0;
    if (is_one_of(node, pads))
        return padding_by(node) < 0;
    const sn_attribute *auto_pad = sn_attribute_find(node->attributes, "auto_pad");
    if (auto_pad && auto_pad->kind == SN_ATTRIBUTE_STRING && strstr(auto_pad->value.string, "SAME"))
        return false;
    const int64_t window =
        first_of(node, "kernel_shape", is_known ? second->tensor.dims[second->tensor.rank - 1] : 1);
    const double stride = fmax((double)first_of(node, "strides", 1), 1);
    const double overlap =
        ((double)window - 1) * (double)first_of(node, "dilations", 1) + 1 - stride;
    const double padding = (double)first_of(node, "pads", 0);
    if (is_one_of(node, transposed))
        return padding > ceil(overlap / 2);
    if (is_one_of(node, convolutions) || (is_one_of(node, pools) && stride == 1)) {
        const sn_node *before = skip_moves(producer_of(node, 0));
        const double added = before && is_one_of(before, pads) ? padding_by(before) : 0;
        return padding + added < floor(overlap / 2);
    }
    return is_one_of(node, cutters);
}

static const sn_node *first_computed_input(const sn_node *node)
{
    for (int input = 0; input < node->in_count; input++)
        if (node->in[input] && !sn_is_constant(node->in[input]))
            return node->in[input]->producer;
    return NULL;
}

/* One path from the input is enough, as those that it joins must have the same size. */
static void trace_geometry(const sn_node *node, sn_output *output)
{
    for (output->enlargement = 1; node; node = first_computed_input(node)) {
        output->enlargement *= enlargement_by(node);
        output->may_be_trimmed |= may_trim(node);
    }
}

void sn_trace_output(const sn_node *producer, sn_output *output)
{
    static const char *const reshapes[] = { "Identity", "Reshape",   "Flatten",
                                            "Squeeze",  "Transpose", NULL };
    static const char *const quantizes[] = { "QuantizeLinear", NULL };
    const sn_node *last = skip_moves(producer);
    int budget = WALK_BUDGET;
    output->last_op = last ? last->op->name : "";
    output->is_undecoded = is_undecoded(producer, &budget);
    output->choice_count = count_choices(last);
    trace_activation(producer, output);
    trace_geometry(producer, output);

    while (is_one_of(producer, reshapes))
        producer = producer_of(producer, 0);
    if (is_one_of(producer, quantizes)) {
        output->step = scalar_or_zero(sn_node_input(producer, 1));
        output->zero_point = scalar_or_zero(sn_node_input(producer, 2));
    }
}
