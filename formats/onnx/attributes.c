/* Attributes, and the tensors in them and in Constant nodes. */
#include <string.h>

#include "core/base/memory.h"
#include "formats/onnx/enums.h"
#include "formats/onnx/importer.h"

typedef struct {
    const void *stored; /* the key */
    sn_tensor tensor;
} decoded_tensor;

sn_status sn_import_weights(sn_importer *importer, const SnPb__Tensor *dense,
                            const SnPb__SparseTensor *sparse, size_t copy_up_to, sn_tensor *out)
{
    const void *stored = dense ? (const void *)dense : sparse;
    if (!stored)
        return sn_fail(importer->error, SN_BAD_MODEL, "its tensor is missing");
    const decoded_tensor *known = sn_map_get(&importer->tensors, &stored, sizeof stored);
    if (known && (sn_byte_size(&known->tensor) > copy_up_to ||
                  (uintptr_t)known->tensor.data % sn_type_size(known->tensor.type) == 0)) {
        *out = known->tensor;
        return SN_OK;
    }
    const sn_status status = dense
                                 ? sn_onnx_decode_tensor(&importer->decoder, dense, copy_up_to, out)
                                 : sn_onnx_decode_sparse(&importer->decoder, sparse, out);
    if (status != SN_OK)
        return status;
    importer->model->info.parameter_count += sn_count(out);
    importer->model->info.parameter_bytes += (int64_t)sn_onnx_stored_size(out);
    sn_model_pass_over(importer->model, sn_onnx_stored_size(out), SN_SKIPPING_INTERVAL,
                       &importer->passed_bytes);

    decoded_tensor *kept = sn_arena_alloc(&importer->arena, sizeof *kept);
    if (kept)
        *kept = (decoded_tensor){ stored, *out };
    return kept && sn_map_put(&importer->tensors, &importer->arena, &kept->stored, sizeof stored,
                              kept)
               ? SN_OK
               : sn_fail_no_memory(importer->error);
}

sn_attribute_source sn_import_attribute_source(const sn_scope *scope, const SnPb__Attribute *text)
{
    if (!text->ref_attr_name[0])
        return (sn_attribute_source){ text, scope };
    const sn_attribute_source *given =
        scope->call ? sn_map_get_name(&scope->call->attributes, text->ref_attr_name) : NULL;
    return given ? *given : (sn_attribute_source){ 0 };
}

/* The oldest files do not state the type. */
static int type_of(const SnPb__Attribute *text)
{
    if (text->type != SN_ONNX_UNSTATED)
        return text->type;
    const bool is_set[] = {
        [SN_ONNX_FLOAT] = text->has_f,      [SN_ONNX_INT] = text->has_i,
        [SN_ONNX_STRING] = text->s != NULL, [SN_ONNX_TENSOR] = text->t != NULL,
        [SN_ONNX_GRAPH] = text->g != NULL,  [SN_ONNX_FLOATS] = text->n_floats > 0,
        [SN_ONNX_INTS] = text->n_ints > 0,  [SN_ONNX_STRINGS] = text->n_strings > 0,
    };
    for (int type = SN_ONNX_FLOAT; type <= SN_ONNX_STRINGS; type++)
        if (is_set[type])
            return type;
    return SN_ONNX_UNSTATED;
}

static const void *list_or_empty(const void *values)
{
    static const max_align_t empty;
    return values ? values : &empty;
}

/* False if the attribute is not a number, a string or a list of them. */
static bool convert_plain(const SnPb__Attribute *text, const char *name, sn_attribute *out)
{
    switch (type_of(text)) {
    case SN_ONNX_FLOAT:
        *out = (sn_attribute)SN_FLOAT(name, text->f);
        return true;
    case SN_ONNX_INT:
        *out = (sn_attribute)SN_INT(name, text->i);
        return true;
    case SN_ONNX_STRING:
        *out = (sn_attribute)SN_TEXT(name, text->s ? text->s : "");
        return true;
    case SN_ONNX_FLOATS:
        *out = (sn_attribute)SN_FLOATS(name, list_or_empty(text->floats), (int64_t)text->n_floats);
        return true;
    case SN_ONNX_INTS:
        *out = (sn_attribute)SN_INTS(name, list_or_empty(text->ints), (int64_t)text->n_ints);
        return true;
    case SN_ONNX_STRINGS:
        *out = (sn_attribute){ .name = name, .kind = SN_ATTRIBUTE_STRINGS };
        out->value.strings = (sn_strings){ list_or_empty(text->strings), (int64_t)text->n_strings };
        return true;
    default:
        return false;
    }
}

static sn_status convert_tensor(sn_importer *importer, const SnPb__Attribute *text,
                                sn_attribute *out)
{
    sn_tensor *tensor = sn_arena_alloc(&importer->model->arena, sizeof *tensor);
    if (!tensor)
        return sn_fail_no_memory(importer->error);
    out->kind = SN_ATTRIBUTE_TENSOR;
    out->value.tensor = tensor;
    return sn_import_weights(importer, text->t, text->sparse_tensor, SIZE_MAX, tensor);
}

/* Leaves `out` without a name if the attribute is absent, or says nothing that a run needs. */
static sn_status convert(sn_importer *importer, const sn_scope *scope, const SnPb__Attribute *text,
                         sn_capture_list *captures, sn_attribute *out)
{
    const sn_attribute_source source = sn_import_attribute_source(scope, text);
    if (!source.text || convert_plain(source.text, text->name, out))
        return SN_OK;
    const int type = type_of(source.text);
    if (type == SN_ONNX_TENSOR || type == SN_ONNX_SPARSE_TENSOR) {
        out->name = text->name;
        return convert_tensor(importer, source.text, out);
    }
    /* The oldest files cannot tell an empty list from none, and Optional's `type` only declares. */
    if (type == SN_ONNX_UNSTATED || (type == SN_ONNX_TYPE_PROTO && strcmp(text->name, "type") == 0))
        return SN_OK;
    if (type != SN_ONNX_GRAPH || !source.text->g) {
        *out = (sn_attribute){ .name = text->name, .kind = SN_ATTRIBUTE_OTHER };
        return SN_OK;
    }
    *out = (sn_attribute){ .name = text->name, .kind = SN_ATTRIBUTE_GRAPH };
    return sn_import_subgraph(importer, source.scope, scope->level, captures, source.text->g,
                              &out->value.graph);
}

sn_status sn_import_attributes(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                               sn_capture_list *captures, const sn_attribute **out)
{
    *out = NULL;
    if (node->n_attribute == 0)
        return SN_OK;
    sn_attribute *next =
        sn_arena_array(&importer->model->arena, (int64_t)node->n_attribute + 1, sizeof *next);
    if (!next)
        return sn_fail_no_memory(importer->error);
    *out = next;
    for (size_t i = 0; i < node->n_attribute; i++) {
        const sn_status status = convert(importer, scope, node->attribute[i], captures, next);
        if (status != SN_OK)
            return status == SN_LIMIT
                       ? status
                       : sn_error_prefix(importer->error, "%s", node->attribute[i]->name);
        next += next->name != NULL;
    }
    return SN_OK;
}

/* Borrows from the attribute. */
static sn_tensor tensor_of_plain(sn_attribute *plain)
{
    sn_attribute_value *value = &plain->value;
    switch (plain->kind) {
    case SN_ATTRIBUTE_INT:
        return (sn_tensor){ .type = SN_INT64, .data = &value->integer };
    case SN_ATTRIBUTE_FLOAT:
        return (sn_tensor){ .type = SN_FLOAT32, .data = &value->real };
    case SN_ATTRIBUTE_STRING:
        return (sn_tensor){ .type = SN_STRING, .data = (void *)&value->string };
    case SN_ATTRIBUTE_INTS:
        return (sn_tensor){ SN_INT64, 1, { value->ints.count }, (void *)value->ints.values, NULL };
    case SN_ATTRIBUTE_FLOATS:
        return (sn_tensor){
            SN_FLOAT32, 1, { value->floats.count }, (void *)value->floats.values, NULL
        };
    default:
        return (sn_tensor){
            SN_STRING, 1, { value->strings.count }, (void *)value->strings.values, NULL
        };
    }
}

sn_status sn_import_constant(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                             sn_tensor *out)
{
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        const SnPb__Attribute *text = sn_import_attribute_source(scope, node->attribute[i]).text;
        if (!text || name[0] == '_')
            continue;
        if (text->t || text->sparse_tensor)
            return sn_import_weights(importer, text->t, text->sparse_tensor, SN_SMALL_CONSTANT,
                                     out);
        sn_attribute *plain = sn_arena_alloc(&importer->model->arena, sizeof *plain);
        if (!plain)
            return sn_fail_no_memory(importer->error);
        if (convert_plain(text, name, plain)) {
            *out = tensor_of_plain(plain);
            return SN_OK;
        }
    }
    return sn_fail(importer->error, SN_BAD_MODEL, "it has no value");
}
