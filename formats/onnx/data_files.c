#include "formats/onnx/data_files.h"

#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/sys/mapping.h"
#include "formats/onnx/enums.h"
#include "formats/onnx/wire.h"

typedef struct {
    sn_arena *arena, scratch;
    sn_map seen;
    sn_texts *locations;
} search;

static void note_location(search *s, const SnPb__Tensor *tensor)
{
    for (size_t i = 0; tensor->data_location == SN_ONNX_EXTERNAL && i < tensor->n_external_data;
         i++) {
        const SnPb__Entry *entry = tensor->external_data[i];
        if (strcmp(entry->key, "location") != 0 || sn_map_get_name(&s->seen, entry->value))
            continue;
        sn_texts *found = s->locations;
        const char **values = sn_arena_grow(s->arena, found->values, found->count, sizeof *values);
        if (!values || !sn_map_put_name(&s->seen, &s->scratch, entry->value, entry->value))
            return;
        values[found->count++] = sn_arena_format(s->arena, "%s", entry->value);
        found->values = values;
    }
}

/* A tensor may lie in a graph, an attribute, a function or a sparse tensor, so this goes through
 * every field. The parser has bounded the depth. */
static void search_message(search *s, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &sn_pb__tensor__descriptor) {
        note_location(s, (const SnPb__Tensor *)message);
        return;
    }
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        const void *member = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        const bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *children = is_repeated ? *(void *const *)member : member;
        const size_t count = is_repeated ? *(const size_t *)quantifier : *children != NULL;
        for (size_t i = 0; i < count; i++)
            search_message(s, children[i]);
    }
}

sn_status sn_onnx_list_data_files(const char *path, sn_limits limits, sn_arena *arena,
                                  sn_texts *out, sn_error *error)
{
    limits.max_nesting = SN_DEEPEST_NESTING;
    if (limits.max_nodes <= 0)
        limits.max_nodes = SN_DEFAULT_MAX_NODES;
    *out = (sn_texts){ 0 };
    search s = { .arena = arena, .locations = out };
    sn_mapping file = { 0 };
    void *model = NULL;
    sn_status status = sn_mapping_open(path, &file, error);
    if (status == SN_OK)
        status = sn_wire_parse((sn_span){ file.bytes, file.size }, &sn_pb__model__descriptor,
                               &limits, &s.scratch, &model, error);
    if (status == SN_OK)
        search_message(&s, model);
    const bool lacks_memory = status == SN_NO_MEMORY || s.scratch.failed || arena->failed;
    sn_arena_clear(&s.scratch);
    sn_mapping_close(&file);
    return lacks_memory ? sn_fail_no_memory(error) : SN_OK;
}
