/* The uniform, normal, Bernoulli and multinomial distributions. */
#include <math.h>

#include "core/engine/ops/random/random.h"
#include "core/engine/ops/support.h"
#include "core/engine/tensor/minifloat.h"

typedef struct {
    int64_t dtype;
    float seed; /* NaN if there is none */
    sn_ints shape;
    float low, high, mean, scale;
    int64_t sample_size;
} draw;

/* One table serves all, as their attributes never clash. */
static const sn_attr draw_attrs[] = {
    SN_ATTR_INT(draw, dtype, SN_NONE),
    SN_ATTR_FLOAT(draw, seed, NAN),
    SN_ATTR(draw, shape, INTS),
    SN_ATTR_FLOAT(draw, low, 0),
    SN_ATTR_FLOAT(draw, high, 1),
    SN_ATTR_FLOAT(draw, mean, 0),
    SN_ATTR_FLOAT(draw, scale, 1),
    SN_ATTR_INT(draw, sample_size, 1),
    { 0 },
};

typedef struct {
    /* `random` is NULL for no noise. */
    double (*sample)(const draw *op, sn_random *random, double input);
    bool reads_input;
} distribution;

static sn_random *generator_for(const sn_call *call, sn_random *own)
{
    const draw *op = call->params;
    if (call->host->no_noise)
        return NULL;
    own->state = sn_float_bits(op->seed);
    return isnan(op->seed) ? &call->host->random : own;
}

static double uniform_or_middle(sn_random *random)
{
    return random ? sn_random_uniform(random) : 0.5;
}

static double sample_uniform(const draw *op, sn_random *random, double input)
{
    (void)input;
    /* With 24 bits, a draw below 1 stays below 1 as a float32. */
    const double unit = floor(uniform_or_middle(random) * 0x1p24) * 0x1p-24;
    return op->low + unit * ((double)op->high - op->low);
}

/* The Box-Muller transform. */
static double sample_normal(const draw *op, sn_random *random, double input)
{
    (void)input;
    if (!random)
        return op->mean;
    const double radius = sqrt(-2 * log(1 - sn_random_uniform(random)));
    return op->mean + op->scale * radius * cos(2 * M_PI * sn_random_uniform(random));
}

static double sample_bernoulli(const draw *op, sn_random *random, double probability)
{
    (void)op;
    return uniform_or_middle(random) < probability;
}

static sn_status infer_with_type(sn_call *call, sn_tensor out)
{
    const draw *op = call->params;
    sn_status status = SN_OK;
    if (op->dtype != SN_NONE)
        status = sn_resolve_type(call, "dtype", op->dtype, &out.type);
    if (status == SN_OK)
        status = sn_check_type(call, "the output", &out, SN_NUMBERS_OR_BOOLS);
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

static sn_status draw_infer(sn_call *call)
{
    const draw *op = call->params;
    if (call->in_count > 0)
        return infer_with_type(call, *call->in[0]);
    if (!op->shape.values)
        return sn_fail(call->error, SN_BAD_MODEL, "the shape is missing");
    sn_int_list shape;
    sn_tensor out = { 0 };
    sn_status status = sn_read_int_list(call, "shape", NULL, &op->shape, &shape);
    if (status == SN_OK)
        status = sn_tensor_shape(&out, SN_FLOAT32, shape.count, shape.values, call->error);
    return status == SN_OK ? infer_with_type(call, out) : status;
}

static sn_status draw_run(sn_call *call)
{
    const distribution *law = sn_variant(call);
    sn_random own;
    sn_random *random = generator_for(call, &own);
    double values[SN_BLOCK] = { 0 };
    for (int64_t at = 0, total = sn_count(call->out[0]); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        if (law->reads_input)
            sn_tensor_read_doubles(call->in[0], at, count, values);
        for (int64_t i = 0; i < count; i++)
            values[i] = law->sample(call->params, random, values[i]);
        sn_tensor_write_doubles(call->out[0], at, count, values);
    }
    return SN_OK;
}

#define DRAW_OP(op_name, first_opset, input_count, ...)                                            \
    {                                                                                              \
        .name = (op_name), .since = (first_opset), .inputs = { input_count, input_count },         \
        .outputs = { 1, 1 }, .attrs = draw_attrs, .params_size = sizeof(draw),                     \
        .flags = SN_OP_RANDOM, .variant = &(const distribution){ __VA_ARGS__ },                    \
        .infer = draw_infer, .run = draw_run                                                       \
    }

const sn_op sn_op_random_uniform = DRAW_OP("RandomUniform", 1, 0, sample_uniform, false);
const sn_op sn_op_random_uniform_like = DRAW_OP("RandomUniformLike", 1, 1, sample_uniform, false);
const sn_op sn_op_random_normal = DRAW_OP("RandomNormal", 1, 0, sample_normal, false);
const sn_op sn_op_random_normal_like = DRAW_OP("RandomNormalLike", 1, 1, sample_normal, false);
const sn_op sn_op_bernoulli = DRAW_OP("Bernoulli", 15, 1, sample_bernoulli, true);

static sn_status multinomial_infer(sn_call *call)
{
    const draw *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_rank(call, "the input", x, 2, 2);
    if (status == SN_OK)
        status = sn_check_type(call, "the input", x, SN_FLOATS_ONLY);
    if (status != SN_OK)
        return status;
    if (x->dims[1] == 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s has no class to draw",
                       sn_tensor_text(x).text);
    return infer_with_type(
        call, (sn_tensor){ .type = SN_INT32, .rank = 2, .dims = { x->dims[0], op->sample_size } });
}

/* Turns logits into running sums of their weights, and returns the likeliest class. */
static int64_t accumulate_weights(double *values, int64_t count)
{
    int64_t likeliest = 0;
    for (int64_t i = 1; i < count; i++)
        if (values[i] > values[likeliest])
            likeliest = i;
    const double peak = values[likeliest];
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i] == peak ? 1 : exp(values[i] - peak);
        values[i] = sum;
    }
    return likeliest;
}

static int64_t draw_class(const double *sums, int64_t count, sn_random *random)
{
    const double target = sn_random_uniform(random) * sums[count - 1];
    int64_t low = 0, high = count - 1;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (sums[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static sn_status multinomial_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const int64_t classes = x->dims[1], samples = call->out[0]->dims[1];
    sn_random own;
    sn_random *random = generator_for(call, &own);
    double *sums = sn_scratch(call, classes, sizeof *sums);
    if (!sums)
        return SN_NO_MEMORY;
    for (int64_t row = 0; row < x->dims[0]; row++) {
        sn_tensor_read_doubles(x, row * classes, classes, sums);
        const int64_t likeliest = accumulate_weights(sums, classes);
        for (int64_t i = 0; i < samples; i++) {
            const int64_t choice = random ? draw_class(sums, classes, random) : likeliest;
            sn_tensor_write_ints(call->out[0], row * samples + i, 1, &choice);
        }
    }
    return SN_OK;
}

const sn_op sn_op_multinomial = {
    .name = "Multinomial",
    .since = 7,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = draw_attrs,
    .params_size = sizeof(draw),
    .flags = SN_OP_RANDOM,
    .infer = multinomial_infer,
    .run = multinomial_run,
};
