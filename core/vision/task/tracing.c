#include "core/vision/task/tracing.h"

#include <math.h>
#include <string.h>

#include "core/base/phrase.h"

/* How many nodes a walk back from an output may visit. */
#define WALK_BUDGET 256

bool sn_node_is_one_of(const sn_node *node, const char *ops)
{
    return node && sn_is_word_of(node->op->name, ops);
}

static const sn_node *producer_of(const sn_node *node, int input)
{
    const sn_value *value = sn_node_input(node, input);
    return value ? value->producer : NULL;
}

/* Steps back over the nodes that only reshape or convert their first input. */
static const sn_node *skip_moves(const sn_node *node)
{
    const char *moves = "Identity Cast Reshape Flatten Squeeze Unsqueeze Dropout Transpose "
                        "DequantizeLinear QuantizeLinear ZipMap";
    while (sn_node_is_one_of(node, moves))
        node = producer_of(node, 0);
    return node;
}

static bool is_convolution(const sn_node *node)
{
    if (sn_node_is_one_of(node, "Conv QLinearConv"))
        return true;
    /* An integer convolution's scale and bias are nodes of their own. */
    for (int step = 0; step < 2 && sn_node_is_one_of(node, "Add Mul"); step++)
        node = skip_moves(producer_of(node, 0));
    return sn_node_is_one_of(node, "ConvInteger");
}

static bool is_undecoded(const sn_node *node, int *budget)
{
    node = skip_moves(node);
    if (!node || --*budget < 0)
        return false;
    if (sn_node_is_one_of(node, "Sigmoid Softmax Split Slice"))
        return is_undecoded(producer_of(node, 0), budget);
    if (!sn_node_is_one_of(node, "Concat"))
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
    const char *selections =
        "Slice Split Gather GatherElements GatherND TopK Clip Resize Upsample ReduceMean ReduceMax "
        "MaxPool Expand AveragePool GlobalMaxPool GlobalAveragePool";
    for (node = skip_moves(node); sn_node_is_one_of(node, selections);)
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
    const char *arithmetic = "Add Sub Mul Div Sum Mean Max Min Pow Sqrt ReduceSum";
    if (!sn_node_is_one_of(node, arithmetic) || (*budget -= node->in_count) < 0)
        return false;
    endings found = { 0 };
    for (int input = 0; input < node->in_count; input++)
        if (!sn_is_constant(node->in[input]) &&
            !sn_node_is_one_of(skip_moves(producer_of(node, input)), "Constant"))
            count_endings(producer_of(node, input), &found, budget);
    return found.others == 0 && found.sigmoids + found.softmaxes + found.combinations > 0;
}

/* Whether a node gives 1 + Exp(x) or the sum of Exp(x): what a sigmoid or softmax divides by. */
static bool sums_exponentials(const sn_node *node)
{
    for (node = skip_moves(node); sn_node_is_one_of(node, "Expand Tile");)
        node = skip_moves(producer_of(node, 0));
    /* There may be a second sum, which adds an epsilon. */
    for (int depth = 0; depth < 2 && sn_node_is_one_of(node, "Add Sum ReduceSum"); depth++) {
        const sn_node *left = skip_moves(producer_of(node, 0));
        const sn_node *right = skip_moves(producer_of(node, 1));
        if (sn_node_is_one_of(left, "Exp") || sn_node_is_one_of(right, "Exp"))
            return true;
        node = sn_node_is_one_of(left, "Add Sum ReduceSum") ? left : right;
    }
    return false;
}

/* Whether a node ends a sigmoid or a softmax that is spelled out with Exp. */
static bool spells_activation(const sn_node *node)
{
    if (!node)
        return false;
    const sn_node *left = skip_moves(producer_of(node, 0));
    const sn_node *right = skip_moves(producer_of(node, 1));
    if (sn_node_is_one_of(node, "Reciprocal"))
        return sums_exponentials(left);
    if (sn_node_is_one_of(node, "Div"))
        return (!left || sn_node_is_one_of(left, "Exp Constant")) && sums_exponentials(right);
    if (sn_node_is_one_of(node, "Mul")) {
        const sn_node *other = sn_node_is_one_of(left, "Exp") ? right : left;
        return (sn_node_is_one_of(left, "Exp") || sn_node_is_one_of(right, "Exp")) &&
               !sn_node_is_one_of(other, "Mul") && spells_activation(other);
    }
    if (!sn_node_is_one_of(node, "Exp"))
        return false;
    if (sn_node_is_one_of(left, "Sub"))
        return sn_node_is_one_of(skip_moves(producer_of(left, 1)), "ReduceLogSumExp");
    return sn_node_is_one_of(left, "LogSoftmax");
}

/* Counts the last operators of the parts that were joined into a value. */
static void count_endings(const sn_node *node, endings *found, int *budget)
{
    node = skip_selections(node);
    if (sn_node_is_one_of(node, "Sigmoid HardSigmoid QLinearSigmoid"))
        found->sigmoids++;
    else if (sn_node_is_one_of(node, "Softmax QLinearSoftmax"))
        found->softmaxes++;
    else if (spells_activation(node) || combines_probabilities(node, budget))
        found->combinations++;
    else if (!sn_node_is_one_of(node, "Concat") || (*budget -= node->in_count) < 0)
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
    if (!last || !sn_node_is_one_of(last, "ArgMax"))
        return 0;
    const sn_node *node = producer_of(last, 0);
    const sn_attribute *axis = sn_attribute_find(last->attributes, "axis");
    while (sn_node_is_one_of(node, "Resize Upsample Softmax Sigmoid"))
        node = producer_of(node, 0);
    if (!axis || axis->value.integer != 1 || !sn_node_is_one_of(node, "Conv"))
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
    const char *opaque = "Reshape Flatten GridSample Tile ReduceMean GlobalAveragePool If Loop "
                         "Expand GlobalMaxPool Slice";
    const double step = (double)first_of(node, "strides", first_of(node, "blocksize", 1));
    if (sn_node_is_one_of(node, "Resize Upsample"))
        return resize_factor(node);
    if (sn_node_is_one_of(node, opaque) || step < 1)
        return 0;
    return sn_node_is_one_of(node, "ConvTranspose DepthToSpace") ? step : 1 / step;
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
    const sn_value *second = sn_node_input(node, 1);
    const bool is_known = sn_is_constant(second) && second->tensor.rank > 0;
    if (sn_node_is_one_of(node, "Pad"))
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
    if (sn_node_is_one_of(node, "ConvTranspose"))
        return padding > ceil(overlap / 2);
    if (sn_node_is_one_of(node, "Conv ConvInteger QLinearConv") ||
        (sn_node_is_one_of(node, "AveragePool MaxPool") && stride == 1)) {
        const sn_node *before = skip_moves(producer_of(node, 0));
        const double added = before && sn_node_is_one_of(before, "Pad") ? padding_by(before) : 0;
        return padding + added < floor(overlap / 2);
    }
    return sn_node_is_one_of(node, "Slice Crop CenterCropPad");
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
    const char *reshapes = "Identity Reshape Flatten Squeeze Transpose";
    const sn_node *last = skip_moves(producer);
    int budget = WALK_BUDGET;
    output->last_op = last ? last->op->name : "";
    output->is_undecoded = is_undecoded(producer, &budget);
    output->choice_count = count_choices(last);
    trace_activation(producer, output);
    trace_geometry(producer, output);

    while (sn_node_is_one_of(producer, reshapes))
        producer = producer_of(producer, 0);
    if (sn_node_is_one_of(producer, "QuantizeLinear")) {
        output->step = scalar_or_zero(sn_node_input(producer, 1));
        output->zero_point = scalar_or_zero(sn_node_input(producer, 2));
    }
}
