#include "cli/results/state.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/print.h"

#define STATE_VERSION 1

sn_path state_stem(const destination *to, shard part)
{
    if (to->format != SN_RESULTS_YOLO)
        return path_format("%s", to->path);
    /* Shards may share one folder of labels. */
    return path_format("%s/.shard-%d-of-%d", to->path, part.index, part.count);
}

sn_path state_records_path(const char *stem, sn_results_format format)
{
    return path_format("%s%s", stem, format == SN_RESULTS_JSONL ? "" : RECORDS_SUFFIX);
}

int64_t shard_size(shard part, int64_t input_count)
{
    return input_count / part.count + (part.index < input_count % part.count);
}

bool state_exists(const char *stem)
{
    return path_exists(path_format("%s" STATE_SUFFIX, stem).text);
}

static json_t *checksum_to_json(uint64_t checksum)
{
    return json_sprintf("%016" PRIx64, checksum);
}

static json_t *labels_to_json(const sn_labels *labels)
{
    json_t *array = json_array();
    for (int i = 0; array && i < labels->count; i++) {
        json_t *label = json_string(labels->names[i]);
        if (json_array_append_new(array, label ? label : json_null()) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

sn_status state_save(const run_state *state, const char *stem, sn_error *error)
{
    const sn_results_context *context = &state->context;
    /* clang-format off */
    json_t *tree = json_pack("{si sb s[ii] sI so si so? so so so ss ss sb sb sb so sO* sO*}",
        "version", STATE_VERSION,
        "finished", state->is_finished,
        "shard", state->shard.index, state->shard.count,
        "inputs", (json_int_t)state->input_count,
        "inputs_checksum", checksum_to_json(state->inputs_checksum),
        "base_length", state->base_length,
        "model", json_string(context->model),
        "model_checksum", checksum_to_json(state->model_checksum),
        "settings_checksum", checksum_to_json(state->settings_checksum),
        "extras_checksum", checksum_to_json(state->extras_checksum),
        "format", sn_results_format_name(state->format),
        "task", sn_task_name(context->task),
        "frames", context->has_frames,
        "second_stage", context->has_second_stage,
        "classes_are_ids", context->classes_are_ids,
        "labels", labels_to_json(&context->labels),
        "settings", state->settings,
        "extras", state->extras);
    /* clang-format on */
    if (!tree)
        return fail_no_memory(error);
    whole_file file;
    sn_status status = whole_file_open(&file, path_format("%s" STATE_SUFFIX, stem).text, error);
    if (status == SN_OK && (json_dumpf(tree, file.stream, 0) != 0 || fputc('\n', file.stream) < 0))
        status = fail_to_write(file.path.text, error);
    json_decref(tree);
    return whole_file_close(&file, status, error);
}

static uint64_t checksum_of(const json_t *tree, const char *key)
{
    const char *text = json_string_value(json_object_get(tree, key));
    return text ? strtoull(text, NULL, 16) : 0;
}

static bool read_names(run_state *state, const char *format, const char *task)
{
    const char *name;
    while ((name = sn_results_format_name(state->format)) && strcmp(name, format) != 0)
        state->format++;
    if (!name)
        return false;
    while ((name = sn_task_name(state->context.task)) && strcmp(name, task) != 0)
        state->context.task++;
    return name != NULL;
}

static bool read_fields(run_state *state, json_t *tree)
{
    int is_finished, has_frames, has_second_stage;
    json_int_t input_count;
    const char *format, *task;
    /* clang-format off */
    if (json_unpack(tree, "{sb s[ii] sI si ss ss sb sb}",
        "finished", &is_finished,
        "shard", &state->shard.index, &state->shard.count,
        "inputs", &input_count,
        "base_length", &state->base_length,
        "format", &format,
        "task", &task,
        "frames", &has_frames,
        "second_stage", &has_second_stage) != 0)
        return false;
    /* clang-format on */
    state->is_finished = is_finished;
    state->input_count = input_count;
    state->context.has_frames = has_frames;
    state->context.classes_are_ids = json_is_true(json_object_get(tree, "classes_are_ids"));
    state->context.has_second_stage = has_second_stage;
    state->context.model = json_string_value(json_object_get(tree, "model"));
    state->inputs_checksum = checksum_of(tree, "inputs_checksum");
    state->model_checksum = checksum_of(tree, "model_checksum");
    state->settings_checksum = checksum_of(tree, "settings_checksum");
    state->extras_checksum = checksum_of(tree, "extras_checksum");
    state->settings = json_incref(json_object_get(tree, "settings"));
    state->extras = json_incref(json_object_get(tree, "extras"));
    return state->shard.index >= 0 && state->shard.index < state->shard.count &&
           state->base_length >= 0 && read_names(state, format, task);
}

sn_status state_load(run_state *state, const char *stem, sn_error *error)
{
    const sn_path path = path_format("%s" STATE_SUFFIX, stem);
    json_error_t fault;
    json_t *tree = json_load_file(path.text, 0, &fault);
    *state = (run_state){ .tree = tree };
    const json_int_t version = json_integer_value(json_object_get(tree, "version"));
    if (version > STATE_VERSION)
        return sn_fail(error, SN_UNSUPPORTED, "%s is of version %lld; it needs a newer sennet",
                       path.text, (long long)version);
    if (version != STATE_VERSION || !read_fields(state, tree))
        return sn_fail(error, SN_BAD_FILE, "%s is damaged: %s", path.text,
                       tree ? "a field is missing or wrong" : fault.text);

    const json_t *labels = json_object_get(tree, "labels");
    state->label_names = calloc(json_array_size(labels) + 1, sizeof *state->label_names);
    if (!state->label_names)
        return fail_no_memory(error);
    for (size_t i = 0; i < json_array_size(labels); i++)
        state->label_names[i] = json_string_value(json_array_get(labels, i));
    state->context.labels = (sn_labels){ (int)json_array_size(labels), state->label_names };
    return SN_OK;
}

void state_release(run_state *state)
{
    json_decref(state->settings);
    json_decref(state->extras);
    json_decref(state->tree);
    free(state->label_names);
    *state = (run_state){ 0 };
}
