#include "formats/jobs/output/state.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/folder.h"
#include "formats/text/json_file.h"

#define STATE_VERSION 2
/* The files that 0.1 looked for in a folder. */
#define VERSION_1_EXTENSIONS                                                                       \
    "jpg jpeg jpe jfif mpo png apng webp tif tiff bmp dib ppm pgm pbm pnm heic heif avif gif jxl " \
    "jp2"

sn_path sn_state_stem(const sn_outlet *to, sn_shard part)
{
    if (to->format != SN_RESULTS_YOLO)
        return sn_path_format("%s", to->path);
    /* Shards may share one folder of labels. */
    return sn_path_format("%s/.shard-%d-of-%d", to->path, part.index, part.count);
}

sn_path sn_side_file(const char *stem, const char *suffix)
{
    return sn_path_format("%s%s", stem, suffix);
}

sn_path sn_state_records_path(const char *stem, sn_results_format format)
{
    return sn_side_file(stem, format == SN_RESULTS_JSONL ? "" : SN_RECORDS_SUFFIX);
}

bool sn_state_is_side_file(const char *path)
{
    return sn_path_ends_with(path, SN_STATE_SUFFIX) || sn_path_ends_with(path, SN_RECORDS_SUFFIX) ||
           sn_path_ends_with(path, SN_RECEIPTS_SUFFIX) || sn_path_ends_with(path, SN_SPARE_SUFFIX);
}

bool sn_state_has_records(const sn_job_state *state, const char *stem)
{
    return sn_file_examine(sn_state_records_path(stem, state->format).text).size > 0 ||
           sn_file_examine(sn_side_file(stem, SN_SPARE_SUFFIX).text).size > 0;
}

bool sn_state_was_deleted(const sn_job_state *state, const sn_outlet *to)
{
    return !sn_file_exists(to->path) && (state->is_finished || state->format == SN_RESULTS_JSONL);
}

int64_t sn_shard_size(sn_shard part, int64_t input_count)
{
    return input_count / part.count + (part.index < input_count % part.count);
}

bool sn_state_exists(const char *stem)
{
    return sn_file_exists(sn_side_file(stem, SN_STATE_SUFFIX).text);
}

static json_t *checksum_to_json(uint64_t value)
{
    return json_sprintf("%016" PRIx64, value);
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

static json_t *content_to_json(sn_content content)
{
    return json_pack("{sI so}", "size", (json_int_t)content.size, "digest",
                     checksum_to_json(content.digest));
}

sn_status sn_state_save(const sn_job_state *state, const char *stem, sn_error *error)
{
    const sn_results_context *context = &state->context;
    /* clang-format off */
    json_t *tree = json_pack("{si sb ss so s[ii] sI so si ss so? so ss ss sI sb sb sb sb si sb s[oo] sO sO sO* so so}",
        "version", STATE_VERSION,
        "finished", state->is_finished,
        "checksums", state->checksums == SN_CHECKSUM_XXH3 ? "xxh3" : "fnv1a",
        "job", checksum_to_json(state->job),
        "shard", state->shard.index, state->shard.count,
        "inputs", (json_int_t)state->input_count,
        "inputs_checksum", checksum_to_json(state->inputs_checksum),
        "base_length", state->base_length,
        "extensions", state->extensions,
        "model", json_string(context->model),
        "model_checksum", checksum_to_json(state->model_checksum),
        "format", sn_results_format_name(state->format),
        "task", sn_task_name(context->task),
        "records", (json_int_t)(state->is_finished ? state->record_count : 0),
        "frames", context->has_frames,
        "videos", context->has_videos,
        "tracks", context->has_tracks,
        "second_stage", (context->later_fields & SN_FIELD_CLASSES) != 0,
        "later_fields", (int)context->later_fields,
        "classes_are_ids", context->classes_are_ids,
        "documents", content_to_json(state->documents[0]), content_to_json(state->documents[1]),
        "settings", state->settings,
        "extras", state->extras,
        "commits", state->commits,
        "labels", labels_to_json(&context->labels),
        "second_labels", labels_to_json(&state->second_labels));
    /* clang-format on */
    if (!tree)
        return sn_fail_no_memory(error);
    sn_atomic_file file;
    sn_status status = sn_owner_open_named(sn_side_file(stem, SN_STATE_SUFFIX).text, &file, error);
    if (status == SN_OK && (json_dumpf(tree, file.stream, 0) != 0 || fputc('\n', file.stream) < 0))
        status = sn_fail_to_write(file.path, error);
    json_decref(tree);
    /* Without its state, a run's records are of no use. */
    if (status == SN_OK)
        status = sn_file_sync(file.stream, file.path, error);
    return sn_atomic_file_close(&file, status, error);
}

static uint64_t checksum_of(const json_t *tree, const char *key)
{
    const char *text = json_string_value(json_object_get(tree, key));
    return text ? strtoull(text, NULL, 16) : 0;
}

static bool read_names(sn_job_state *state, const char *format, const char *task)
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

static bool read_fields(sn_job_state *state, json_t *tree)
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
    state->context.later_fields =
        (unsigned)json_integer_value(json_object_get(tree, "later_fields")) |
        (has_second_stage ? SN_FIELD_CLASSES : 0);
    state->context.model = json_string_value(json_object_get(tree, "model"));
    state->inputs_checksum = checksum_of(tree, "inputs_checksum");
    state->model_checksum = checksum_of(tree, "model_checksum");
    state->settings = json_incref(json_object_get(tree, "settings"));
    state->extras = json_incref(json_object_get(tree, "extras"));
    return state->shard.index >= 0 && state->shard.index < state->shard.count &&
           json_is_object(state->settings) && json_is_object(state->extras) &&
           state->base_length >= 0 && read_names(state, format, task);
}

/* Version 1 has none of these. */
static void read_newer_fields(sn_job_state *state, json_t *tree)
{
    const char *checksums = json_string_value(json_object_get(tree, "checksums"));
    const char *extensions = json_string_value(json_object_get(tree, "extensions"));
    state->checksums =
        checksums && strcmp(checksums, "xxh3") == 0 ? SN_CHECKSUM_XXH3 : SN_CHECKSUM_OF_VERSION_1;
    state->extensions = extensions ? extensions : VERSION_1_EXTENSIONS;
    state->job = checksum_of(tree, "job");
    state->commits = json_incref(json_object_get(tree, "commits"));
    state->record_count = json_integer_value(json_object_get(tree, "records"));
    state->context.has_videos = json_is_true(json_object_get(tree, "videos"));
    state->context.has_tracks = json_is_true(json_object_get(tree, "tracks"));
    for (size_t i = 0; i < SN_MOST_DOCUMENT_FILES; i++) {
        const json_t *content = json_array_get(json_object_get(tree, "documents"), i);
        state->documents[i] = (sn_content){ json_integer_value(json_object_get(content, "size")),
                                            checksum_of(content, "digest") };
    }
}

static sn_labels read_labels(const json_t *array, sn_arena *arena)
{
    const char **names = sn_arena_array(arena, (int64_t)json_array_size(array), sizeof *names);
    for (size_t i = 0; names && i < json_array_size(array); i++)
        names[i] = json_string_value(json_array_get(array, i));
    return (sn_labels){ names ? (int)json_array_size(array) : 0, names };
}

static sn_status load(sn_job_state *state, const char *stem, sn_error *error)
{
    const sn_path path = sn_side_file(stem, SN_STATE_SUFFIX);
    json_error_t fault = { .text = "it is not a file" };
    json_t *tree = sn_file_is_regular(path.text) ? sn_json_load_file(path.text, &fault) : NULL;
    *state = (sn_job_state){ .tree = tree };
    const json_int_t version = json_integer_value(json_object_get(tree, "version"));
    if (version > STATE_VERSION)
        return sn_fail(error, SN_UNSUPPORTED, "%s is of version %lld; it needs a newer sennet",
                       path.text, (long long)version);
    if (version < 1 || !read_fields(state, tree))
        return sn_fail(error, SN_BAD_FILE, "%s is damaged: %s", path.text,
                       tree ? "a field is missing or wrong" : fault.text);
    state->version = (int)version;
    read_newer_fields(state, tree);
    state->context.labels = read_labels(json_object_get(tree, "labels"), &state->arena);
    state->second_labels = read_labels(json_object_get(tree, "second_labels"), &state->arena);
    return state->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

sn_status sn_state_load(sn_job_state *state, const char *stem, sn_error *error)
{
    const sn_status status = load(state, stem, error);
    if (status != SN_OK)
        sn_state_release(state);
    return status;
}

void sn_state_release(sn_job_state *state)
{
    json_decref(state->settings);
    json_decref(state->extras);
    json_decref(state->commits);
    json_decref(state->tree);
    sn_arena_clear(&state->arena);
    *state = (sn_job_state){ 0 };
}
