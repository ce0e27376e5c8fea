/* Which operator a node stands for, at which opset. */
#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/load/catalogue.h"
#include "formats/onnx/importer.h"
#include "formats/onnx/schemas.h"

typedef struct {
    const sn_op *op;
    const sn_schema_row *schema;
    int use; /* its place in info.operators */
} operator_entry;

const char *sn_onnx_domain(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const char *domain_for_people(const char *domain)
{
    return domain[0] ? domain : "ai.onnx";
}

sn_status sn_import_opsets(sn_importer *importer, SnPb__Opset *const *opsets, size_t count,
                           sn_map *out)
{
    sn_opset_import *imports = sn_arena_array(&importer->arena, (int64_t)count, sizeof *imports);
    for (size_t i = 0; imports && i < count; i++) {
        imports[i].version = opsets[i]->version;
        sn_map_put_name(out, &importer->arena, sn_onnx_domain(opsets[i]->domain), &imports[i]);
    }
    return importer->arena.failed ? sn_fail_no_memory(importer->error) : SN_OK;
}

const sn_opset_import *sn_import_use_opset(sn_importer *importer, const sn_scope *scope,
                                           const char *domain)
{
    sn_opset_import *of_model = sn_map_get_name(&importer->opsets, domain);
    if (of_model)
        of_model->is_used = true;
    const sn_opset_import *of_function =
        scope->call ? sn_map_get_name(&scope->call->function->opsets, domain) : NULL;
    return of_function ? of_function : of_model;
}

static sn_status choose_opset(sn_importer *importer, const sn_opset_import *import,
                              const char *domain, int *opset)
{
    const int newest = sn_catalogue_newest_opset(domain);
    /* Opsets came with IR version 3, and tools often leave out the vendor's that they add to. */
    if (!import && !domain[0] && importer->file->ir_version >= 3)
        return sn_fail(importer->error, SN_BAD_MODEL,
                       "the model names no opset for it; the file may be truncated");
    const int64_t version = import ? import->version : 1;
    if (newest > 0 && version > newest && !importer->options->try_newer_opset)
        return sn_fail(importer->error, SN_UNSUPPORTED,
                       "the model uses opset %" PRId64
                       " of %s, and the newest that sennet knows is "
                       "%d; export it for that opset, or pass --try-newer-opset",
                       version, domain_for_people(domain), newest);
    *opset = (int)sn_clamp(version, 0, newest);
    return SN_OK;
}

static operator_entry *add_entry(sn_importer *importer, const char *key, const char *domain,
                                 const char *name)
{
    sn_model_info *info = &importer->model->info;
    operator_entry *entry = sn_arena_alloc(&importer->arena, sizeof *entry);
    sn_operator_use *uses = sn_arena_grow(&importer->model->arena, (void *)info->operators,
                                          info->operator_count, sizeof *uses);
    if (!entry || !uses || !sn_map_put_name(&importer->operators, &importer->arena, key, entry))
        return NULL;
    *entry = (operator_entry){ sn_catalogue_find(domain, name), sn_schema_find(domain, name),
                               info->operator_count++ };
    uses[entry->use] = (sn_operator_use){ domain, name, 0, entry->op != NULL };
    info->operators = uses;
    return entry;
}

static operator_entry *find_entry(sn_importer *importer, const char *domain, const char *name)
{
    const sn_arena_mark before_key = sn_arena_save(&importer->arena);
    const char *key = sn_arena_format(&importer->arena, "%zu %s%s", strlen(domain), domain, name);
    if (!key)
        return NULL;
    operator_entry *entry = sn_map_get_name(&importer->operators, key);
    if (!entry)
        return add_entry(importer, key, domain, name);
    sn_arena_rewind(&importer->arena, before_key);
    return entry;
}

static sn_status check_attributes(sn_importer *importer, const SnPb__Node *node,
                                  const sn_schema_row *schema, int opset)
{
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        if (!sn_schema_has_attribute(schema, opset, name))
            return sn_fail(
                importer->error, SN_UNSUPPORTED,
                "node \"%.300s\" has the attribute \"%.300s\", which %s does not have in "
                "opset %d, so its meaning is unknown; export the model again, and check "
                "it with onnx.checker",
                sn_onnx_node_label(node), name, node->op_type, opset);
        /* An operator has few attributes, so this loop is short, or finds a repeat soon. */
        for (size_t k = 0; k < i && name[0] != '_'; k++)
            if (strcmp(node->attribute[k]->name, name) == 0)
                return sn_fail(importer->error, SN_BAD_MODEL, "attribute %s comes twice", name);
    }
    return SN_OK;
}

sn_status sn_import_operator(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                             sn_node_spec *spec)
{
    const char *domain = sn_onnx_domain(node->domain);
    const sn_status status =
        choose_opset(importer, sn_import_use_opset(importer, scope, domain), domain, &spec->opset);
    if (status != SN_OK)
        return status;
    const operator_entry *entry = find_entry(importer, domain, node->op_type);
    if (!entry)
        return sn_fail_no_memory(importer->error);

    sn_operator_use *use = (sn_operator_use *)&importer->model->info.operators[entry->use];
    use->count++;
    if (use->supported && spec->opset < entry->op->since) {
        sn_model_warn(importer->model,
                      "sennet has %s from opset %d on, and the model uses opset %d", use->name,
                      entry->op->since, spec->opset);
        use->supported = false;
    }
    spec->op = use->supported ? entry->op : NULL;
    importer->lacks_operators |= !use->supported;
    return spec->op ? check_attributes(importer, node, entry->schema, spec->opset) : SN_OK;
}
