/* ZipMap, DictVectorizer and CastMap. As ml.h says, each map is a row of a tensor already. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/ml/ml.h"

enum { DENSE, SPARSE };

typedef struct {
    sn_ints classlabels_int64s, int64_vocabulary;
    sn_strings classlabels_strings, string_vocabulary;
    int cast_to, map_form;
} maps;

static const char *const cast_names[] = { "TO_FLOAT", "TO_STRING", "TO_INT64", NULL };
static const sn_type cast_types[] = { SN_FLOAT32, SN_STRING, SN_INT64 };
static const char *const map_forms[] = { "DENSE", "SPARSE", NULL };

static const sn_attr maps_attrs[] = {
    SN_ATTR(maps, classlabels_int64s, INTS),
    SN_ATTR(maps, classlabels_strings, STRINGS),
    SN_ATTR(maps, int64_vocabulary, INTS),
    SN_ATTR(maps, string_vocabulary, STRINGS),
    SN_ATTR_CHOICE(maps, cast_to, cast_names),
    SN_ATTR_CHOICE(maps, map_form, map_forms),
    { 0 },
};

sn_tensor sn_map_keys(const sn_node *node)
{
    const maps *op = node->params;
    if (node->op == &sn_op_zip_map)
        return sn_ints_or_strings(op->classlabels_int64s, op->classlabels_strings);
    return sn_ints_or_strings(op->int64_vocabulary, op->string_vocabulary);
}

static sn_status keyed_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const int64_t keys = sn_map_keys(call->node).dims[0];
    const sn_status status = sn_check_rank(call, "the input", x, 1, SN_MAX_RANK);
    if (status != SN_OK)
        return status;
    const int first = x->rank > 1;
    if (sn_count_between(x, first, x->rank) != keys)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "%s does not have a column for each of %" PRId64 " keys",
                       sn_tensor_text(x).text, keys);
    return sn_output_shape(call, 0, x->type, 2, (const int64_t[]){ first ? x->dims[0] : 1, keys });
}

static sn_status cast_map_expand(sn_builder *builder)
{
    const maps *op = builder->call->params;
    if (op->map_form == SPARSE)
        return sn_fail(builder->call->error, SN_UNSUPPORTED,
                       "map_form SPARSE is not supported; give the model a tensor as its input");
    sn_value *row =
        sn_build_shaped(builder, builder->in[0], SN_DIMS(1, sn_count(builder->call->in[0])));
    sn_build_output(builder, 0, sn_build_cast(builder, row, cast_types[op->cast_to]));
    return builder->status;
}

#define MAP_OP(name, ...)                                                                          \
    SN_ML_OP(name, maps, maps_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 }, __VA_ARGS__)

const sn_op sn_op_zip_map = MAP_OP("ZipMap", .flags = SN_OP_RESHAPES, .infer = keyed_infer);
const sn_op sn_op_dict_vectorizer =
    MAP_OP("DictVectorizer", .flags = SN_OP_RESHAPES, .infer = keyed_infer);
const sn_op sn_op_cast_map = MAP_OP("CastMap", .expand = cast_map_expand);
