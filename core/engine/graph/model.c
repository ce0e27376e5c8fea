#include "core/engine/graph/model.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"

sn_status sn_model_create(const sn_allocator *allocator, sn_model **out, sn_error *error)
{
    sn_model *model = sn_alloc_zeroed(allocator, sizeof *model);
    *out = model;
    if (!model)
        return sn_fail_no_memory(error);
    model->arena.allocator = allocator;
    model->info.producer = "";
    sn_store_open(&model->store, allocator);
    return SN_OK;
}

void sn_model_destroy(sn_model *model)
{
    if (!model)
        return;
    sn_store_close(&model->store);
    for (int i = 0; i < model->mapping_count; i++)
        sn_mapping_close(&model->mappings[i]);
    sn_arena_clear(&model->arena);
    sn_free(model->arena.allocator, model, sizeof *model);
}

sn_status sn_model_map_file(sn_model *model, const char *path, sn_mapping *out, sn_error *error)
{
    sn_mapping *mappings =
        sn_arena_grow(&model->arena, model->mappings, model->mapping_count, sizeof *mappings);
    if (!mappings)
        return sn_fail_no_memory(error);
    model->mappings = mappings;
    const sn_status status = sn_mapping_open(path, out, error);
    if (status == SN_OK)
        mappings[model->mapping_count++] = *out;
    return status;
}

void sn_model_release_pages(const sn_model *model, const void *data, size_t size)
{
    for (int i = 0; i < model->mapping_count; i++)
        sn_mapping_release_pages(&model->mappings[i], data, size);
}

void sn_model_pass_over(const sn_model *model, size_t size, size_t interval, size_t *passed)
{
    *passed += size;
    if (*passed < interval)
        return;
    *passed = 0;
    for (int i = 0; i < model->mapping_count; i++) {
        const sn_mapping *file = &model->mappings[i];
        sn_mapping_release_pages(file, file->bytes, file->size);
    }
}

sn_status sn_model_align(sn_model *model, sn_value *constant, sn_error *error)
{
    sn_tensor *tensor = &constant->tensor;
    const size_t size = sn_byte_size(tensor);
    if (size <= SN_SMALL_CONSTANT || tensor->type == SN_SEQUENCE ||
        (uintptr_t)tensor->data % sn_type_size(tensor->type) == 0)
        return SN_OK;
    const uintptr_t key[] = { (uintptr_t)tensor->data, size };
    void *copy = sn_store_find(&model->store, key, sizeof key);
    if (!copy) {
        copy = sn_store_allocate(&model->store, size);
        if (!copy || !sn_store_add(&model->store, key, sizeof key, copy))
            return sn_fail_no_memory(error);
        memcpy(copy, tensor->data, size);
        sn_model_release_pages(model, tensor->data, size);
    }
    tensor->data = copy;
    return SN_OK;
}

void sn_model_warn(sn_model *model, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    sn_model_info *info = &model->info;
    const char *warning = sn_arena_text(&model->arena, text, strlen(text));
    const char **warnings =
        sn_arena_grow(&model->arena, (void *)info->warnings, info->warning_count, sizeof(char *));
    if (!warning || !warnings)
        return;
    warnings[info->warning_count++] = warning;
    info->warnings = warnings;
}

static void index_name(sn_model *model, sn_value *value)
{
    if (value && value->name[0])
        sn_map_put_name(&model->values_by_name, &model->arena, value->name, value);
}

static void index_produced(sn_model *model, sn_value *value)
{
    if (!value || !value->name[0])
        return;
    sn_value **produced =
        sn_arena_grow(&model->arena, model->produced, model->produced_count, sizeof(sn_value *));
    if (!produced)
        return;
    produced[model->produced_count++] = value;
    model->produced = produced;
    index_name(model, value);
}

sn_status sn_model_finish(sn_model *model, sn_error *error)
{
    const sn_graph *graph = model->graph;
    for (int i = 0; graph && i < graph->input_count; i++)
        index_name(model, graph->inputs[i]);
    for (const sn_node *node = graph ? graph->first : NULL; node; node = node->next) {
        for (int i = 0; i < node->in_count; i++)
            if (sn_is_constant(node->in[i]))
                index_name(model, node->in[i]);
        for (int i = 0; i < node->out_count; i++)
            index_produced(model, node->out[i]);
    }
    return model->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

const sn_model_info *sn_model_describe(const sn_model *model)
{
    return &model->info;
}

const char *sn_model_metadata(const sn_model *model, const char *key)
{
    for (int i = 0; i < model->info.metadata_count; i++)
        if (strcmp(model->info.metadata[i].key, key) == 0)
            return model->info.metadata[i].value;
    return NULL;
}

int sn_model_find_input(const sn_model *model, const char *name)
{
    for (int i = 0; i < model->info.input_count; i++)
        if (strcmp(model->info.inputs[i].name, name) == 0)
            return i;
    return -1;
}

int sn_model_tensor_count(const sn_model *model)
{
    return model->produced_count;
}

sn_tensor_origin sn_model_tensor(const sn_model *model, int index)
{
    if (index < 0 || index >= model->produced_count)
        return (sn_tensor_origin){ 0 };
    const sn_value *value = model->produced[index];
    return (sn_tensor_origin){ value->name, sn_node_label(value->producer),
                               value->producer->op->name };
}
