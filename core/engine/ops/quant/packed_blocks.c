/* DequantizePacked: GGUF's blocks of quantized weights. Each format is a function that gives
 * element `i` of a block. The seven formats that index a codebook of vectors are refused. */
#include <math.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/tensor/minifloat.h"

enum { LARGEST_BLOCK = 256 };

static float half_at(const uint8_t *bytes)
{
    return sn_float16_to_float((uint16_t)(bytes[0] | bytes[1] << 8));
}

/* Field `i` of `bits` bits. Each run of `run` bytes holds its first `run` fields in its lowest
 * bits, the next `run` above those, and so on. With a run of 1 the fields simply follow on. */
static int field(const uint8_t *bytes, int bits, int run, int i)
{
    const int per_run = run * 8 / bits;
    return bytes[i / per_run * run + i % run] >> (i % per_run / run * bits) & ((1 << bits) - 1);
}

static float q1_0(const uint8_t *block, int i)
{
    return field(block + 2, 1, 1, i) ? half_at(block) : -half_at(block);
}

static float q2_0(const uint8_t *block, int i)
{
    return half_at(block) * (float)(field(block + 2, 2, 1, i) - 1);
}

static float q4_0(const uint8_t *block, int i)
{
    return half_at(block) * (float)(field(block + 2, 4, 16, i) - 8);
}

static float q4_1(const uint8_t *block, int i)
{
    return half_at(block) * (float)field(block + 4, 4, 16, i) + half_at(block + 2);
}

/* Four bytes of fifth bits, and then the low four bits. */
static int five_bits(const uint8_t *bytes, int i)
{
    return field(bytes, 1, 1, i) << 4 | field(bytes + 4, 4, 16, i);
}

static float q5_0(const uint8_t *block, int i)
{
    return half_at(block) * (float)(five_bits(block + 2, i) - 16);
}

static float q5_1(const uint8_t *block, int i)
{
    return half_at(block) * (float)five_bits(block + 4, i) + half_at(block + 2);
}

static float q8_0(const uint8_t *block, int i)
{
    return half_at(block) * (float)(int8_t)block[2 + i];
}

static float q8_1(const uint8_t *block, int i)
{
    return half_at(block) * (float)(int8_t)block[4 + i];
}

static float q2_k(const uint8_t *block, int i)
{
    const float scale = half_at(block + 80) * (float)(block[i / 16] & 15);
    const float minimum = half_at(block + 82) * (float)(block[i / 16] >> 4);
    return scale * (float)field(block + 16, 2, 32, i) - minimum;
}

static float q3_k(const uint8_t *block, int i)
{
    const int scale = field(block + 104, 2, 4, i / 16) << 4 | field(block + 96, 4, 8, i / 16);
    const int level = field(block, 1, 32, i) << 2 | field(block + 32, 2, 32, i);
    return half_at(block + 108) * (float)(scale - 32) * (float)(level - 4);
}

/* Twelve bytes hold eight scales and eight minima of 6 bits. The first four of each fill the low
 * bits of a byte; the others are put together from the last four bytes and the spare high bits. */
static float with_six_bit_scales(const uint8_t *block, int i, int level)
{
    const uint8_t *bytes = block + 4 + i / 32 % 4;
    const bool is_whole = i < 128;
    const int scale = is_whole ? bytes[0] & 63 : bytes[0] >> 6 << 4 | (bytes[8] & 15);
    const int minimum = is_whole ? bytes[4] & 63 : bytes[4] >> 6 << 4 | bytes[8] >> 4;
    return half_at(block) * (float)scale * (float)level - half_at(block + 2) * (float)minimum;
}

static float q4_k(const uint8_t *block, int i)
{
    return with_six_bit_scales(block, i, field(block + 16, 4, 32, i));
}

static float q5_k(const uint8_t *block, int i)
{
    return with_six_bit_scales(block, i,
                               field(block + 16, 1, 32, i) << 4 | field(block + 48, 4, 32, i));
}

static float q6_k(const uint8_t *block, int i)
{
    const int level = field(block + 128, 2, 32, i) << 4 | field(block, 4, 64, i);
    return half_at(block + 208) * (float)(int8_t)block[192 + i / 16] * (float)(level - 32);
}

static float q8_k(const uint8_t *block, int i)
{
    float scale;
    memcpy(&scale, block, sizeof scale);
    return scale * (float)(int8_t)block[4 + i];
}

static const float uneven_levels[] = { -127, -104, -83, -65, -49, -35, -22, -10,
                                       1,    13,   25,  38,  53,  69,  89,  113 };

static float iq4_nl(const uint8_t *block, int i)
{
    return half_at(block) * uneven_levels[field(block + 2, 4, 16, i)];
}

static float iq4_xs(const uint8_t *block, int i)
{
    const int scale = field(block + 2, 2, 1, i / 32) << 4 | field(block + 4, 4, 1, i / 32);
    return half_at(block) * (float)(scale - 32) * uneven_levels[field(block + 8, 4, 16, i)];
}

/* Each byte is a fraction of 256 with up to five digits in base 3, in runs of 32, 16 and 4. */
static float tq1_0(const uint8_t *block, int i)
{
    static const struct {
        int first_element, first_byte, bytes;
    } runs[] = { { 0, 0, 32 }, { 160, 32, 16 }, { 240, 48, 4 } };
    static const int powers[] = { 1, 3, 9, 27, 81 };
    const int run = (i >= runs[1].first_element) + (i >= runs[2].first_element);
    const int at = i - runs[run].first_element, bytes = runs[run].bytes;
    const uint8_t fraction =
        (uint8_t)(block[runs[run].first_byte + at % bytes] * powers[at / bytes]);
    return half_at(block + 52) * (float)((fraction * 3 >> 8) - 1);
}

static float tq2_0(const uint8_t *block, int i)
{
    return half_at(block + 64) * (float)(field(block, 2, 32, i) - 1);
}

static float float4(int code)
{
    return (float)sn_minifloat_decode(SN_FLOAT4_E2M1, (unsigned)code);
}

/* The scale is a power of two, and has no code for NaN. */
static float mxfp4(const uint8_t *block, int i)
{
    return ldexpf(float4(field(block + 1, 4, 16, i)), block[0] - 127);
}

/* The scales are unsigned E4M3, in which the code of NaN stands for 0. */
static float nvfp4(const uint8_t *block, int i)
{
    const int code = block[i / 16];
    const int exponent = code >> 3 & 15, fraction = code & 7;
    const float scale =
        exponent ? ldexpf((float)(8 + fraction), exponent - 10) : ldexpf((float)fraction, -9);
    return (code == 127 ? 0 : scale) * float4(field(block + 4, 4, 8, i));
}

typedef struct {
    const char *name;
    int elements, bytes;
    float (*element)(const uint8_t *block, int i);
} block_format;

static const block_format formats[] = {
    { "gguf:q1_0", 128, 18, q1_0 },    { "gguf:q2_0", 64, 18, q2_0 },
    { "gguf:q4_0", 32, 18, q4_0 },     { "gguf:q4_1", 32, 20, q4_1 },
    { "gguf:q5_0", 32, 22, q5_0 },     { "gguf:q5_1", 32, 24, q5_1 },
    { "gguf:q8_0", 32, 34, q8_0 },     { "gguf:q8_1", 32, 36, q8_1 },
    { "gguf:q2_k", 256, 84, q2_k },    { "gguf:q3_k", 256, 110, q3_k },
    { "gguf:q4_k", 256, 144, q4_k },   { "gguf:q5_k", 256, 176, q5_k },
    { "gguf:q6_k", 256, 210, q6_k },   { "gguf:q8_k", 256, 292, q8_k },
    { "gguf:iq4_nl", 32, 18, iq4_nl }, { "gguf:iq4_xs", 256, 136, iq4_xs },
    { "gguf:tq1_0", 256, 54, tq1_0 },  { "gguf:tq2_0", 256, 66, tq2_0 },
    { "gguf:mxfp4", 32, 17, mxfp4 },   { "gguf:nvfp4", 64, 36, nvfp4 },
};

typedef struct {
    const char *format;
    sn_ints shape;
    int64_t output_dtype;
} packed;

static const sn_attr packed_attrs[] = {
    SN_ATTR_REQUIRED(packed, format, STRING),
    SN_ATTR_REQUIRED(packed, shape, INTS),
    SN_ATTR_INT(packed, output_dtype, SN_FLOAT32),
    { 0 },
};

static const block_format *find_format(const packed *op)
{
    for (int i = 0; i < SN_COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, op->format) == 0)
            return &formats[i];
    return NULL;
}

static sn_status packed_infer(sn_call *call)
{
    const packed *op = call->params;
    const block_format *format = find_format(op);
    if (!format)
        return sn_fail(call->error, SN_UNSUPPORTED,
                       "the format \"%s\" is not supported; quantize to another, such as gguf:q4_k",
                       op->format);
    const sn_tensor *x = call->in[0], *y = call->out[0];
    sn_type type = SN_NONE;
    sn_status status = sn_resolve_type(call, "output_dtype", op->output_dtype, &type);
    sn_expect_between(call, "the rank of shape", op->shape.count, 1, SN_MAX_RANK, &status);
    if (status == SN_OK)
        status = sn_output_shape(call, 0, type, (int)op->shape.count, op->shape.values);
    if (status == SN_OK)
        status = sn_check_type(call, "the output", y, SN_FLOATS_ONLY);
    if (status == SN_OK && (x->type != SN_UINT8 || sn_dim(y, -1) % format->elements ||
                            sn_count(x) != sn_count(y) / format->elements * format->bytes))
        return sn_fail(call->error, SN_BAD_SHAPE, "%s is not %s in blocks of %s",
                       sn_tensor_text(x).text, sn_tensor_text(y).text, format->name);
    return status;
}

static sn_status packed_run(sn_call *call)
{
    const block_format *format = find_format(call->params);
    const uint8_t *block = call->in[0]->data;
    for (int64_t first = 0, total = sn_count(call->out[0]); first < total;
         first += format->elements) {
        float values[LARGEST_BLOCK];
        for (int i = 0; i < format->elements; i++)
            values[i] = format->element(block, i);
        sn_tensor_write_floats(call->out[0], first, format->elements, values);
        block += format->bytes;
    }
    return SN_OK;
}

const sn_op sn_op_dequantize_packed = {
    .name = "DequantizePacked",
    .since = 29,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = packed_attrs,
    .params_size = sizeof(packed),
    .infer = packed_infer,
    .run = packed_run,
};
