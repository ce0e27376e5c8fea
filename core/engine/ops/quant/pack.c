/* Pack and Unpack. Along an axis, each group of codes is one number in base `radix`, and those
 * numbers follow one another as a stream of bits, lowest first. */
#include "core/engine/ops/expect.h"
#include "core/engine/ops/quant/quant.h"

#define NOT_GIVEN INT64_MIN

typedef struct {
    int64_t axis, bits, radix, group_size, output_type;
} pack;

static const sn_attr pack_attrs[] = {
    SN_ATTR_INT(pack, axis, -1),
    SN_ATTR_INT(pack, bits, NOT_GIVEN),
    SN_ATTR_INT(pack, radix, NOT_GIVEN),
    SN_ATTR_INT(pack, group_size, NOT_GIVEN),
    SN_ATTR_INT(pack, output_type, SN_UINT8),
    { 0 },
};

typedef struct {
    int axis;
    int64_t radix, group_size;
    int group_bits, word_bits;
} coding;

static sn_status resolve_coding(const sn_call *call, int64_t word_type, coding *c)
{
    const pack *op = call->params;
    const bool has_bits = op->bits != NOT_GIVEN;
    *c = (coding){ .word_bits = word_type == SN_UINT8 ? 8 : 32 };
    if (has_bits == (op->radix != NOT_GIVEN) || has_bits == (op->group_size != NOT_GIVEN))
        return sn_fail(call->error, SN_BAD_MODEL, "it needs either bits, or radix and group_size");
    if (word_type != SN_UINT8 && word_type != SN_UINT32)
        return sn_fail(call->error, SN_BAD_TYPE, "packed words must be uint8 or uint32");
    sn_status status = sn_resolve_axis(call, call->in[0], op->axis, &c->axis);
    if (has_bits) {
        sn_expect_between(call, "bits", op->bits, 1, 8, &status);
    } else {
        sn_expect_between(call, "radix", op->radix, 2, 256, &status);
        sn_expect_between(call, "group_size", op->group_size, 1, 62, &status);
    }
    if (status != SN_OK)
        return status;

    c->radix = has_bits ? 1 << op->bits : op->radix;
    c->group_size = has_bits ? 1 : op->group_size;
    int64_t numbers = 1;
    for (int64_t i = 0; i < c->group_size; i++)
        if (!sn_checked_multiply(numbers, c->radix, &numbers))
            return sn_fail(call->error, SN_BAD_MODEL, "a group does not fit into 63 bits");
    while ((numbers - 1) >> c->group_bits)
        c->group_bits++;
    return SN_OK;
}

/* Whole words first, so that no length of a tensor can overflow. */
static int64_t count_words(const coding *c, int64_t codes)
{
    const int64_t groups = sn_divide_up(codes, c->group_size);
    return groups / c->word_bits * c->group_bits +
           sn_divide_up(groups % c->word_bits * c->group_bits, c->word_bits);
}

/* The elements along the axis, in one of the tensor's `outer * inner` rows. */
typedef struct {
    uint8_t *first;
    int64_t length, step; /* the step is in bytes */
} row;

static row row_of(const sn_tensor *tensor, int axis, int64_t index)
{
    const sn_lanes lanes = sn_lanes_along(tensor, axis);
    const int64_t first = index / lanes.inner * lanes.length * lanes.inner + index % lanes.inner;
    return (row){ sn_element(tensor, first), lanes.length,
                  lanes.inner * (int64_t)sn_type_size(tensor->type) };
}

/* Words are little-endian, so a bit's place within its byte is bit % 8. */
static uint8_t *byte_with_bit(const coding *c, row words, int64_t bit)
{
    return words.first + bit / c->word_bits * words.step + bit % c->word_bits / 8;
}

static sn_status pack_row(const sn_call *call, const coding *c, row codes, row words)
{
    sn_status status = SN_OK;
    for (int64_t first = 0, bit = 0; first < codes.length && status == SN_OK;
         first += c->group_size) {
        uint64_t number = 0;
        for (int64_t i = sn_min(first + c->group_size, codes.length) - 1; i >= first; i--) {
            const uint8_t code = codes.first[i * codes.step];
            sn_expect_between(call, "a code", code, 0, c->radix - 1, &status);
            number = number * (uint64_t)c->radix + code;
        }
        for (int i = 0; i < c->group_bits; i++, bit++)
            *byte_with_bit(c, words, bit) |= (uint8_t)((number >> i & 1) << bit % 8);
    }
    return status;
}

static void unpack_row(const coding *c, row words, row codes)
{
    for (int64_t first = 0, bit = 0; first < codes.length; first += c->group_size) {
        uint64_t number = 0;
        for (int i = 0; i < c->group_bits; i++, bit++)
            number |= (uint64_t)(*byte_with_bit(c, words, bit) >> bit % 8 & 1) << i;
        for (int64_t i = first; i < sn_min(first + c->group_size, codes.length); i++) {
            codes.first[i * codes.step] = (uint8_t)(number % (uint64_t)c->radix);
            number /= (uint64_t)c->radix;
        }
    }
}

static sn_status pack_infer(sn_call *call)
{
    const pack *op = call->params;
    sn_tensor out = *call->in[0];
    if (out.type != SN_UINT8)
        return sn_fail(call->error, SN_BAD_TYPE, "the codes must be uint8");
    coding c;
    const sn_status status = resolve_coding(call, op->output_type, &c);
    if (status != SN_OK)
        return status;
    out.type = (sn_type)op->output_type;
    out.dims[c.axis] = count_words(&c, out.dims[c.axis]);
    return sn_output_like(call, 0, &out);
}

static sn_status pack_run(sn_call *call)
{
    const sn_tensor *codes = call->in[0];
    sn_tensor *words = call->out[0];
    coding c;
    sn_status status = resolve_coding(call, words->type, &c);
    sn_fill_zero(words);
    for (int64_t i = 0; status == SN_OK && i < sn_count(codes) / codes->dims[c.axis]; i++)
        status = pack_row(call, &c, row_of(codes, c.axis, i), row_of(words, c.axis, i));
    return status;
}

static sn_status unpack_infer(sn_call *call)
{
    const sn_tensor *words = call->in[0];
    coding c;
    sn_status status = resolve_coding(call, words->type, &c);
    if (status == SN_OK)
        status = sn_check_scalar(call, "count", call->in[1]);
    if (status != SN_OK)
        return status;
    sn_tensor out = *words;
    out.dims[c.axis] = sn_int_at(call->in[1], 0);
    status = sn_output_shape(call, 0, SN_UINT8, out.rank, out.dims);
    if (status == SN_OK && count_words(&c, out.dims[c.axis]) != words->dims[c.axis])
        return sn_fail(call->error, SN_BAD_SHAPE, "axis %d of %s does not hold %" PRId64 " codes",
                       c.axis, sn_tensor_text(words).text, out.dims[c.axis]);
    return status;
}

static sn_status unpack_run(sn_call *call)
{
    const sn_tensor *words = call->in[0], *codes = call->out[0];
    coding c;
    const sn_status status = resolve_coding(call, words->type, &c);
    for (int64_t i = 0; status == SN_OK && i < sn_count(codes) / codes->dims[c.axis]; i++)
        unpack_row(&c, row_of(words, c.axis, i), row_of(codes, c.axis, i));
    return status;
}

const sn_op sn_op_pack = {
    .name = "Pack",
    .since = 29,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = pack_attrs,
    .params_size = sizeof(pack),
    .infer = pack_infer,
    .run = pack_run,
};

const sn_op sn_op_unpack = {
    .name = "Unpack",
    .since = 29,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = pack_attrs,
    .params_size = sizeof(pack),
    .shape_inputs = SN_INPUT(1),
    .infer = unpack_infer,
    .run = unpack_run,
};
