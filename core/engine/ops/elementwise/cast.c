/* Cast, CastLike and BitCast. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/engine/graph/builder.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"
#include "core/engine/tensor/minifloat.h"

static const char *const round_modes[] = {
    [SN_ROUND_UP] = "up",
    [SN_ROUND_DOWN] = "down",
    [SN_ROUND_NEAREST] = "nearest",
    NULL,
};

/* CastLike's table is this one without its first row. */
static const sn_attr cast_attrs[] = {
    SN_ATTR_REQUIRED(sn_cast_params, to, INT),
    SN_ATTR_BOOL(sn_cast_params, saturate, true),
    SN_ATTR_CHOICE(sn_cast_params, round_mode, round_modes),
    { 0 },
};

static bool is_castable(sn_type type)
{
    return sn_type_is_number(type) || type == SN_STRING;
}

static sn_status cast_infer(sn_call *call)
{
    const sn_cast_params *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_type to = SN_NONE;
    const sn_status status = sn_resolve_type(call, "to", op->to, &to);
    if (status != SN_OK)
        return status;
    if (to != x->type && !(is_castable(to) && is_castable(x->type)))
        return sn_fail(call->error, SN_BAD_TYPE, "%s cannot be cast to %s", sn_tensor_text(x).text,
                       sn_type_name(to));
    return sn_output_shape(call, 0, to, x->rank, x->dims);
}

/* Eight digits and these spellings are what onnxruntime writes. */
static const char *number_to_text(sn_arena *strings, const sn_tensor *x, int64_t index)
{
    if (x->type == SN_UINT64)
        return sn_arena_format(strings, "%" PRIu64, ((const uint64_t *)x->data)[index]);
    if (!sn_type_is_float(x->type))
        return sn_arena_format(strings, "%" PRId64, sn_int_at(x, index));
    const double value = sn_double_at(x, index);
    if (isnan(value))
        return "NaN";
    if (isinf(value))
        return value > 0 ? "INF" : "-INF";
    return sn_arena_format(strings, "%.8g", value);
}

static sn_status cast_to_strings(sn_call *call)
{
    const char **texts = call->out[0]->data;
    for (int64_t i = 0, count = sn_count(call->in[0]); i < count; i++) {
        const char *text = number_to_text(call->host->strings, call->in[0], i);
        if (!text)
            return sn_fail_no_memory(call->error);
        texts[i] = text;
    }
    return SN_OK;
}

static bool was_all_read(const char *text, const char *end)
{
    if (end == text)
        return false;
    while (isspace((unsigned char)*end))
        end++;
    return *end == '\0';
}

static bool parse_number(const char *text, sn_tensor *out, int64_t index)
{
    char *end = NULL;
    if (sn_type_is_integer(out->type)) {
        const int64_t integer =
            out->type == SN_UINT64 ? (int64_t)strtoull(text, &end, 10) : strtoll(text, &end, 10);
        sn_tensor_write_ints(out, index, 1, &integer);
        if (was_all_read(text, end))
            return true;
    }
    const double real = strtod(text, &end);
    sn_tensor_write_doubles(out, index, 1, &real);
    return was_all_read(text, end);
}

static sn_status cast_from_strings(sn_call *call)
{
    const char *const *texts = call->in[0]->data;
    for (int64_t i = 0, count = sn_count(call->in[0]); i < count; i++)
        if (!parse_number(texts[i], call->out[0], i))
            return sn_fail(call->error, SN_BAD_VALUE,
                           "element %" PRId64 " of %s, \"%.80s\", is not a number", i,
                           sn_tensor_text(call->in[0]).text, texts[i]);
    return SN_OK;
}

static void cast_to_byte_floats(const sn_cast_params *op, sn_tensor *out, const sn_tensor *x)
{
    uint8_t *codes = out->data;
    for (int64_t i = 0, count = sn_count(x); i < count; i++) {
        const double value = sn_double_at(x, i);
        if (out->type == SN_FLOAT8_E8M0)
            codes[i] = sn_e8m0_encode(value, (sn_round_mode)op->round_mode, op->saturate);
        else
            codes[i] = (uint8_t)sn_minifloat_encode(out->type, value, op->saturate);
    }
}

/* The standard leaves floats out of range undefined. NumPy and onnxruntime wrap them into the
 * small integer types, and models rely on it. */
static void cast_with_wrapping(sn_tensor *out, const sn_tensor *x)
{
    for (int64_t at = 0, total = sn_count(x); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        int64_t ints[SN_BLOCK];
        sn_tensor_read_ints(x, at, count, ints);
        sn_tensor_write_ints(out, at, count, ints);
    }
}

static sn_status cast_numbers(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *out = call->out[0];
    const bool changes = x->type != out->type;
    const size_t size = sn_type_size(out->type);
    if (changes && sn_type_is_float(out->type) && size == 1)
        cast_to_byte_floats(call->params, out, x);
    else if (changes && sn_type_is_integer(out->type) && (size <= 2 || out->type == SN_UINT32))
        cast_with_wrapping(out, x);
    else
        sn_convert(out, x);
    return SN_OK;
}

static sn_status cast_run(sn_call *call)
{
    const sn_type from = call->in[0]->type, to = call->out[0]->type;
    if (from != to && to == SN_STRING)
        return cast_to_strings(call);
    if (from != to && from == SN_STRING)
        return cast_from_strings(call);
    return sn_parallel_map(call, cast_numbers);
}

const sn_op sn_op_cast = {
    .name = "Cast",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = cast_attrs,
    .params_size = sizeof(sn_cast_params),
    .infer = cast_infer,
    .flags = SN_OP_CONVERTS,
    .run = cast_run,
};

sn_value *sn_build_cast(sn_builder *builder, sn_value *x, sn_type type)
{
    if (x->tensor.type == type)
        return x;
    return sn_build(builder, &sn_op_cast, SN_VALUES(x), SN_ATTRIBUTES(SN_INT("to", type)));
}

static sn_status cast_like_expand(sn_builder *builder)
{
    const sn_cast_params *op = builder->call->params;
    const sn_attribute *attributes =
        SN_ATTRIBUTES(SN_INT("to", builder->call->in[1]->type), SN_INT("saturate", op->saturate),
                      SN_TEXT("round_mode", round_modes[op->round_mode]));
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_cast, SN_VALUES(builder->in[0]), attributes));
    return builder->status;
}

const sn_op sn_op_cast_like = {
    .name = "CastLike",
    .since = 15,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = cast_attrs + 1,
    .params_size = sizeof(sn_cast_params),
    .expand = cast_like_expand,
};

static sn_status bit_cast_infer(sn_call *call)
{
    const sn_cast_params *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_type to = SN_NONE;
    const sn_status status = sn_resolve_type(call, "to", op->to, &to);
    if (status != SN_OK)
        return status;
    if (to == SN_STRING || x->type == SN_STRING || sn_type_bits(to) != sn_type_bits(x->type))
        return sn_fail(call->error, SN_BAD_TYPE,
                       "the bits of %s cannot be read as %s: it takes numbers of the same width",
                       sn_tensor_text(x).text, sn_type_name(to));
    return sn_output_shape(call, 0, to, x->rank, x->dims);
}

static sn_status bit_cast_run(sn_call *call)
{
    sn_tensor *out = call->out[0];
    if (sn_type_bits(out->type) > 4 && out->type != SN_BOOL) {
        memcpy(out->data, call->in[0]->data, sn_byte_size(out));
        return SN_OK;
    }
    /* These types leave bits of their byte unused, which conversion sets right. */
    const sn_type as = out->type == SN_FLOAT4_E2M1 ? SN_UINT4 : out->type;
    sn_convert_elements(as, out->data, SN_UINT8, call->in[0]->data, sn_count(out));
    return SN_OK;
}

const sn_op sn_op_bit_cast = {
    .name = "BitCast",
    .since = 26,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = cast_attrs,
    .params_size = sizeof(sn_cast_params),
    .infer = bit_cast_infer,
    .run = bit_cast_run,
};
