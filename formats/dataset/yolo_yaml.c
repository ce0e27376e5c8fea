/* The YAML of an Ultralytics dataset: where the images of a split are. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/dataset/dataset.h"
#include "formats/text/file.h"

#define DEFAULT_MAX_DEPTH 64
#define MOST_KEYPOINTS 100000

typedef struct {
    const char *split;
    const char *root;
    const char **sources; /* folders of images, or files that list them */
    int source_count;
    bool has_names;
    double *sigmas;
    int sigma_count;
} description;

static void note_value(sn_dataset_builder *b, const char *key, const char *value, description *d)
{
    const bool is_null = !*value || strcmp(value, "~") == 0 || strcasecmp(value, "null") == 0;
    if (is_null)
        return;
    d->has_names |= strcasecmp(key, "names") == 0;
    if (strcasecmp(key, "kpt_shape") == 0) {
        int *part = b->keypoint_count == 0 ? &b->keypoint_count : &b->keypoint_values;
        *part = (int)sn_clamp(strtoll(value, NULL, 10), -1, MOST_KEYPOINTS);
    }
    if (strcasecmp(key, "kpt_oks_sigmas") == 0) {
        d->sigmas = sn_arena_grow(&b->arena, d->sigmas, d->sigma_count, sizeof *d->sigmas);
        d->sigma_count = d->sigmas ? d->sigma_count + 1 : 0;
        if (d->sigmas)
            d->sigmas[d->sigma_count - 1] = strtod(value, NULL);
    }
    if (strcasecmp(key, "path") == 0)
        d->root = sn_dataset_copy_path(b, value);
    if (strcasecmp(key, d->split) != 0 &&
        !(strcmp(d->split, "val") == 0 && strcasecmp(key, "valid") == 0))
        return;
    const char **sources = sn_arena_grow(&b->arena, d->sources, d->source_count, sizeof *sources);
    if (sources) {
        d->sources = sources;
        sources[d->source_count++] = sn_dataset_copy_path(b, value);
    }
}

/* Hands each scalar, at any depth, to the top-level key that it lies under. */
static sn_status read_events(sn_dataset_builder *b, yaml_parser_t *parser, description *d,
                             sn_error *error)
{
    const int max_depth = b->options.max_depth ? b->options.max_depth : DEFAULT_MAX_DEPTH;
    char key[64] = "";
    bool wants_key = true;
    for (int depth = 0; depth <= max_depth;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return sn_fail(error, SN_BAD_FILE, "line %d is not valid YAML: %s",
                           (int)parser->problem_mark.line + 1,
                           parser->problem ? parser->problem : "");
        const yaml_event_type_t type = event.type;
        const bool closes = type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        depth += (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) - closes;
        if (type == YAML_SCALAR_EVENT && depth == 1 && wants_key)
            snprintf(key, sizeof key, "%s", (const char *)event.data.scalar.value);
        else if (type == YAML_SCALAR_EVENT)
            note_value(b, key, (const char *)event.data.scalar.value, d);
        if (depth == 1 && (closes || type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT))
            wants_key = !wants_key;
        yaml_event_delete(&event);
        if (type == YAML_STREAM_END_EVENT)
            return SN_OK;
    }
    return sn_fail(error, SN_LIMIT, "nested more than %d deep; --max-depth raises the limit",
                   max_depth);
}

/* `path:` is often left over from the machine that trained, and Roboflow writes "../valid/images"
 * for a folder beside the YAML. */
static const char *find_source(sn_dataset_builder *b, const char *home, const description *d,
                               const char *source)
{
    const char *root = d->root ? d->root : ".";
    const char *const roots[] = { sn_path_join(&b->arena, home, root), home, root,
                                  sn_path_join(&b->arena, home, sn_path_name(root)),
                                  sn_path_join(&b->arena, "datasets", root) };
    const char *const sources[] = { source, strncmp(source, "../", 3) == 0 ? source + 3 : source };
    for (size_t r = 0; r < sizeof roots / sizeof *roots; r++) {
        for (int s = 0; s < 2 && roots[r]; s++) {
            const char *path = sn_path_join(&b->arena, roots[r], sources[s]);
            if (path && (sn_path_is_folder(path) || sn_path_is_file(path)))
                return path;
        }
    }
    return NULL;
}

sn_status sn_dataset_add_listed(sn_dataset_builder *b, const char *list, sn_error *error)
{
    char *text, *state = NULL;
    if (sn_read_text_file(list, &text, error) != SN_OK)
        return sn_error_prefix(error, "%s", list);
    const char *home = sn_path_parent(&b->arena, list);
    for (char *line = strtok_r(text, "\r\n", &state); line && home;
         line = strtok_r(NULL, "\r\n", &state)) {
        const char *name = sn_dataset_copy_path(b, sn_trim(line));
        if (!name || !*name || *name == '#')
            continue;
        const char *beside =
            sn_path_join(&b->arena, home, strncmp(name, "./", 2) == 0 ? name + 2 : name);
        const bool is_beside = beside && (sn_path_is_file(beside) || !sn_path_is_file(name));
        sn_dataset_add_image(b, (sn_dataset_image){ .path = is_beside ? beside : name });
    }
    free(text);
    return SN_OK;
}

static sn_status add_sources(sn_dataset_builder *b, const char *home, const description *d,
                             sn_error *error)
{
    if (b->options.images) {
        b->dataset.format = SN_DATASET_YOLO;
        const sn_status status = sn_dataset_add_images(b, b->options.images, 0, error);
        return status == SN_OK ? sn_keep_one_split(b, NULL, error) : status;
    }
    b->has_chosen_split = true;
    b->dataset.split = sn_arena_text(&b->arena, d->split, strlen(d->split));
    if (d->source_count == 0)
        return sn_fail(error, SN_BAD_FILE,
                       "there is no \"%s:\" entry; name another with --split, "
                       "or the images' folder with --images",
                       d->split);
    sn_status status = SN_OK;
    for (int i = 0; i < d->source_count && status == SN_OK; i++) {
        const char *source = find_source(b, home, d, d->sources[i]);
        if (!source)
            return sn_fail(error, SN_IO,
                           "cannot find \"%s\", its %s split; name that folder with --images",
                           d->sources[i], d->split);
        status = sn_path_is_folder(source) ? sn_dataset_add_images(b, source, 0, error)
                                           : sn_dataset_add_listed(b, source, error);
    }
    return status;
}

static sn_status check_keypoints(sn_dataset_builder *b, const description *d, sn_error *error)
{
    const bool is_known_shape =
        b->keypoint_count > 0 && (b->keypoint_values == 2 || b->keypoint_values == 3);
    if (b->keypoint_count != 0 && !is_known_shape)
        return sn_fail(error, SN_BAD_FILE,
                       "kpt_shape must be the count of keypoints and then 2 or 3, as in [17, 3]");
    bool are_valid = d->sigma_count == 0 || d->sigma_count == b->keypoint_count;
    for (int i = 0; i < d->sigma_count; i++)
        are_valid &= d->sigmas[i] > 0;
    if (!are_valid)
        return sn_fail(error, SN_BAD_FILE,
                       "kpt_oks_sigmas must be %d numbers above 0, one for each keypoint",
                       b->keypoint_count);
    b->dataset.sigmas = d->sigmas;
    return SN_OK;
}

sn_status sn_read_yolo_yaml(sn_dataset_builder *builder, const char *path, const char *text,
                            sn_error *error)
{
    description d = { .split = builder->options.split ? builder->options.split : "val" };
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return sn_fail_no_memory(error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    sn_status status = read_events(builder, &parser, &d, error);
    yaml_parser_delete(&parser);

    const char *home = sn_path_parent(&builder->arena, path);
    if (status == SN_OK)
        status = builder->arena.failed ? sn_fail_no_memory(error)
                                       : add_sources(builder, home, &d, error);
    if (status == SN_OK)
        status = check_keypoints(builder, &d, error);
    if (status == SN_OK)
        status = sn_read_yolo_labels(builder, d.has_names ? path : NULL, error);
    return status;
}
