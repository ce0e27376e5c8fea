#include "core/engine/ops/legacy/legacy.h"

#include "core/engine/ops/compose.h"

typedef struct {
    float alpha, beta, scale;
    sn_floats bias;
} factors;

static const sn_attr factors_attrs[] = {
    SN_ATTR_FLOAT(factors, alpha, 1),
    SN_ATTR_FLOAT(factors, beta, 0),
    SN_ATTR_FLOAT(factors, scale, 1),
    SN_ATTR(factors, bias, FLOATS),
    { 0 },
};

/* These two have no defaults. */
static const sn_attr stretch_attrs[] = {
    SN_ATTR_REQUIRED(factors, alpha, FLOAT),
    SN_ATTR_REQUIRED(factors, beta, FLOAT),
    { 0 },
};

static sn_value *scaled_input(sn_builder *builder, double factor)
{
    sn_expect_floats(builder->call, 0, "the input", &builder->status);
    return sn_build_scaled(builder, builder->in[0], factor);
}

static sn_status affine_expand(sn_builder *builder)
{
    const factors *op = builder->call->params;
    sn_build_output(builder, 0,
                    sn_build_with(builder, &sn_op_add, scaled_input(builder, op->alpha), op->beta));
    return builder->status;
}

/* alpha * f(beta * x), where the variant is f. */
static sn_status stretched_expand(sn_builder *builder)
{
    const factors *op = builder->call->params;
    sn_value *y =
        sn_build_unary(builder, sn_variant(builder->call), scaled_input(builder, op->beta));
    sn_build_output(builder, 0, sn_build_scaled(builder, y, op->alpha));
    return builder->status;
}

/* Scale is ImageScaler without the bias for each channel. */
static sn_status scaler_expand(sn_builder *builder)
{
    const factors *op = builder->call->params;
    const int64_t channels = op->bias.count;
    sn_value *y = scaled_input(builder, op->scale);
    if (channels > 0) {
        sn_expect_shape(builder->call, 0, "the input",
                        SN_DIMS(SN_ANY_SIZE, channels, SN_ANY_SIZE, SN_ANY_SIZE), &builder->status);
        const sn_tensor list = { SN_FLOAT32, 3, { channels, 1, 1 }, (void *)op->bias.values, NULL };
        sn_value *bias = sn_build_cast(builder, sn_build_constant(builder, &list), y->tensor.type);
        y = sn_build_binary(builder, &sn_op_add, y, bias);
    }
    sn_build_output(builder, 0, y);
    return builder->status;
}

#define FACTORS_OP(op_name, table, inner, function)                                                \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 1, 1 }, .outputs = { 1, 1 }, .attrs = (table),  \
        .params_size = sizeof(factors), .variant = (inner), .expand = (function),                  \
    }

const sn_op sn_op_affine = FACTORS_OP("Affine", factors_attrs, NULL, affine_expand);
const sn_op sn_op_image_scaler = FACTORS_OP("ImageScaler", factors_attrs, NULL, scaler_expand);
const sn_op sn_op_scale = FACTORS_OP("Scale", factors_attrs, NULL, scaler_expand);
const sn_op sn_op_scaled_tanh =
    FACTORS_OP("ScaledTanh", stretch_attrs, &sn_op_tanh, stretched_expand);
const sn_op sn_op_parametric_softplus =
    FACTORS_OP("ParametricSoftplus", stretch_attrs, &sn_op_softplus, stretched_expand);

typedef struct {
    sn_ints border; /* left, top, right, bottom */
    sn_ints scale;  /* the height and width to keep, instead of the last two borders */
} crop;

static const sn_attr crop_attrs[] = { SN_ATTR_REQUIRED(crop, border, INTS),
                                      SN_ATTR(crop, scale, INTS),
                                      { 0 } };

static sn_value *crop_axis(sn_builder *builder, sn_value *x, int axis)
{
    const sn_call *call = builder->call;
    const crop *op = call->params;
    const int64_t size = call->in[0]->dims[axis], *border = op->border.values + (axis == 2);
    sn_expect_between(call, "a border", border[0], 0, size, &builder->status);
    if (builder->status != SN_OK)
        return x;
    const int64_t rest = size - border[0];
    const int64_t given = op->scale.count ? op->scale.values[axis - 2] : border[2];
    sn_expect_between(call, op->scale.count ? "a size" : "a border", given, 0, rest,
                      &builder->status);
    if (builder->status != SN_OK)
        return x;
    return sn_build_part(builder, x, axis, border[0],
                         op->scale.count ? border[0] + given : size - given);
}

static sn_status crop_expand(sn_builder *builder)
{
    const crop *op = builder->call->params;
    if (op->border.count != 4 || (op->scale.count != 0 && op->scale.count != 2))
        return sn_fail(builder->call->error, SN_BAD_MODEL, "border needs 4 values, and scale 2");
    builder->status = sn_check_rank(builder->call, "the input", builder->call->in[0], 4, 4);
    sn_build_output(builder, 0, crop_axis(builder, crop_axis(builder, builder->in[0], 2), 3));
    return builder->status;
}

const sn_op sn_op_crop = {
    .name = "Crop",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = crop_attrs,
    .params_size = sizeof(crop),
    .expand = crop_expand,
};

static sn_status dynamic_slice_expand(sn_builder *builder)
{
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_slice, (sn_values){ builder->in, 4 }, NULL));
    return builder->status;
}

const sn_op sn_op_dynamic_slice = {
    .name = "DynamicSlice",
    .since = 1,
    .inputs = { 3, 4 },
    .outputs = { 1, 1 },
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2) | SN_INPUT(3),
    .expand = dynamic_slice_expand,
};
