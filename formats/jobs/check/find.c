/* Finding test cases. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "formats/jobs/check/cases.h"
#include "formats/jobs/check/names.h"

static int by_number(const void *left, const void *right)
{
    const sn_numbered_entry *a = left, *b = right;
    return a->number != b->number ? a->number - b->number : strcmp(a->entry->name, b->entry->name);
}

bool sn_find_numbered(const sn_folder *folder, const char *prefix, const char *suffix,
                      sn_arena *arena, sn_numbered_list *out)
{
    *out =
        (sn_numbered_list){ .entries = sn_arena_array(arena, folder->count, sizeof *out->entries) };
    if (!out->entries)
        return false;
    const size_t length = strlen(prefix);
    for (int i = 0; i < folder->count; i++) {
        const char *name = folder->entries[i].name;
        if (strncmp(name, prefix, length) != 0 || !isdigit((unsigned char)name[length]))
            continue;
        char *rest;
        const long long number = strtoll(name + length, &rest, 10);
        if (number <= INT_MAX && strcmp(rest, suffix) == 0)
            out->entries[out->count++] = (sn_numbered_entry){ &folder->entries[i], (int)number };
    }
    sn_sort(out->entries, (size_t)out->count, sizeof *out->entries, by_number);
    return true;
}

static const char *find_file(const sn_folder *folder, const char *name)
{
    for (int i = 0; i < folder->count; i++)
        if (strcmp(folder->entries[i].name, name) == 0)
            return folder->entries[i].path;
    return NULL;
}

static const char *only_onnx_file(const sn_folder *folder)
{
    const char *found = NULL;
    for (int i = 0; i < folder->count; i++) {
        const char *extension = strrchr(folder->entries[i].name, '.');
        if (!extension || strcasecmp(extension, ".onnx") != 0)
            continue;
        if (found)
            return NULL;
        found = folder->entries[i].path;
    }
    return found;
}

static bool read_case(const char *path, const sn_folder *folder, sn_arena *arena, sn_case *out)
{
    sn_numbered_list sets, inputs, outputs;
    const char **paths = sn_arena_array(arena, folder->count + 1, sizeof *paths);
    if (!paths || !sn_find_numbered(folder, "test_data_set_", "", arena, &sets) ||
        !sn_find_numbered(folder, "input_", ".pb", arena, &inputs) ||
        !sn_find_numbered(folder, "output_", ".pb", arena, &outputs))
        return false;
    *out =
        (sn_case){ .folder = path, .data_sets = paths, .model = find_file(folder, "model.onnx") };
    for (int i = 0; i < sets.count; i++)
        paths[out->data_set_count++] = sets.entries[i].entry->path;
    if (sets.count == 0 && inputs.count + outputs.count > 0)
        paths[out->data_set_count++] = path;
    if (!out->model)
        out->model = find_file(folder, "model.nn");
    if (!out->model && out->data_set_count > 0)
        out->model = only_onnx_file(folder);
    return true;
}

static sn_status add_case(sn_case_list *list, sn_case test, sn_error *error)
{
    sn_case *cases = sn_arena_grow(&list->arena, list->cases, list->count, sizeof test);
    if (!cases)
        return sn_fail_no_memory(error);
    list->cases = cases;
    cases[list->count++] = test;
    return SN_OK;
}

/* Half a case is listed too, so that it fails aloud. */
static sn_status visit(void *context, const char *path, const sn_folder *folder, bool *descend,
                       sn_error *error)
{
    sn_case_list *list = context;
    sn_case test;
    if (!read_case(path, folder, &list->arena, &test))
        return sn_fail_no_memory(error);
    *descend = test.data_set_count == 0;
    for (int i = 0; !test.model && *descend && i < folder->count; i++)
        if (folder->entries[i].kind == SN_FILE_UNREACHABLE)
            return sn_fail(error, SN_IO,
                           "%s cannot be reached, and may hold cases; mend or remove the link",
                           folder->entries[i].path);
    return test.model || test.data_set_count > 0 ? add_case(list, test, error) : SN_OK;
}

static sn_status add_case_of_model(sn_case_list *list, const char *model, sn_error *error)
{
    const char *path = sn_path_parent(&list->arena, model);
    sn_folder folder;
    sn_case test;
    if (!path)
        return sn_fail_no_memory(error);
    if (sn_folder_list(path, &list->arena, &folder, error) != SN_OK)
        return error->status;
    if (!read_case(path, &folder, &list->arena, &test))
        return sn_fail_no_memory(error);
    test.model = model;
    return add_case(list, test, error);
}

sn_status sn_case_list_load(const char *path, sn_case_list *list, sn_error *error)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    const char *own_path = sn_arena_text(&list->arena, path, length);
    if (!own_path)
        return sn_fail_no_memory(error);
    if (sn_path_is_file(own_path))
        return add_case_of_model(list, own_path, error);
    return sn_folder_walk(own_path, &list->arena, visit, list, error);
}
