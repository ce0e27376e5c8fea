#include "cli/results/layout.h"

#include <inttypes.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"

#define DIGITS "0123456789"

typedef struct crop_entry {
    const char *name;
    const struct crop_entry *next;
} crop_entry;

sn_status layout_open(layout *l, const layout_options *wanted, sn_error *error)
{
    *l = (layout){ .wanted = *wanted };
    return sn_mirror_create(wanted->base, &l->mirror, error);
}

void layout_close(layout *l)
{
    sn_mirror_destroy(l->mirror);
    sn_arena_clear(&l->arena);
    *l = (layout){ 0 };
}

bool layout_has_folders(const layout *l)
{
    for (int kind = 0; kind < FOLDER_KINDS; kind++)
        if (l->wanted.paths[kind])
            return true;
    return false;
}

/* ---- Names ---- */

sn_status layout_place(layout *l, const sn_record *record, int64_t index, placement *out,
                       sn_error *error)
{
    const layout_options *wanted = &l->wanted;
    const bool draws = wanted->paths[FOLDER_DRAW];
    out->index = index;
    out->stem.text[0] = out->drawing.text[0] = '\0';
    int64_t first = index;
    sn_status status = SN_OK;
    if (wanted->paths[FOLDER_LABELS] || wanted->paths[FOLDER_CROPS] ||
        (draws && wanted->draws_model_image))
        status = sn_mirror_claim(l->mirror, SN_MIRROR_STEM, record, &first, &out->stem, error);
    /* Mattes and depth maps are data, which JPEG would change. */
    if (status == SN_OK && draws && wanted->draws_model_image)
        out->drawing = path_format("%s.png", out->stem.text);
    else if (status == SN_OK && draws)
        status = sn_mirror_claim(l->mirror, SN_MIRROR_IMAGE, record, &first, &out->drawing, error);
    out->is_repeat = first != index;

    uint64_t source = sn_digest_text(0, record->input);
    source = sn_digest_text(sn_digest_text(source, out->stem.text), out->drawing.text);
    if (wanted->paths[FOLDER_RECORD])
        source = sn_digest_text(source, layout_case_prefix(l, out).text);
    if (record->is_frame || wanted->is_random)
        source = sn_digest_number(source, (uint64_t)index);
    out->source = source;
    out->label_source = sn_digest_text(source, "label");
    return status;
}

sn_path layout_label_name(const placement *place)
{
    return path_format("%s.txt", place->stem.text);
}

sn_path layout_crop_name(const placement *place, const sn_detection *found, int number)
{
    return path_format("%s/%s_%d.jpg", sn_path_component(found->label).text, place->stem.text,
                       number);
}

sn_path layout_case_prefix(const layout *l, const placement *place)
{
    return l->wanted.records_one_case ? (sn_path){ "" }
                                      : path_format("test_data_set_%" PRId64 "/", place->index);
}

static bool is_number(const char *text, const char *ending)
{
    const size_t digits = strspn(text, DIGITS);
    return digits > 0 && strcmp(text + digits, ending) == 0;
}

/* A class without a label goes by its number. */
static bool is_class_folder(const layout *l, const char *name, size_t length)
{
    for (int i = 0; i < l->wanted.labels.count; i++) {
        const char *label = l->wanted.labels.names[i];
        const sn_path folder = sn_path_component(label ? label : "0");
        if (strlen(folder.text) == length && strncmp(folder.text, name, length) == 0)
            return true;
    }
    return length > 0 && strspn(name, DIGITS) == length;
}

/* Of "a/1_0.jpg", the length of "a/1". 0 for a name that is no crop's. */
static size_t crop_stem_length(const char *name)
{
    const char *underscore = strrchr(name, '_');
    return underscore && is_number(underscore + 1, ".jpg") ? (size_t)(underscore - name) : 0;
}

/* ---- What is there already ---- */

typedef struct {
    layout *layout;
    size_t class_start, stem_start; /* in the paths of the walk */
} crop_search;

static sn_status note_crops(void *context, const char *path, const sn_folder *folder, bool *descend,
                            sn_error *error)
{
    const crop_search *search = context;
    layout *l = search->layout;
    (void)path;
    *descend = true;
    for (int i = 0; i < folder->count; i++) {
        const char *found = folder->entries[i].path;
        const size_t length = crop_stem_length(found + search->stem_start);
        if (length == 0)
            continue;
        const char *name = sn_arena_format(&l->arena, "%s", found + search->class_start);
        crop_entry *entry = sn_arena_alloc(&l->arena, sizeof *entry);
        if (!name || !entry)
            return fail_no_memory(error);
        const char *stem = name + (search->stem_start - search->class_start);
        *entry = (crop_entry){ name, sn_map_get(&l->crops, stem, length) };
        if (!sn_map_put(&l->crops, &l->arena, stem, length, entry))
            return fail_no_memory(error);
    }
    return SN_OK;
}

/* How many crops an input will have, and of which classes, is not known before it has run. */
static sn_status find_crops(layout *l, sn_error *error)
{
    sn_folder classes;
    sn_status status = sn_folder_list(l->wanted.paths[FOLDER_CROPS], &l->arena, &classes, error);
    for (int i = 0; status == SN_OK && i < classes.count; i++) {
        const sn_folder_entry *class = &classes.entries[i];
        crop_search search = { l, (size_t)(class->name - class->path), strlen(class->path) + 1 };
        if (!is_class_folder(l, class->name, strlen(class->name)))
            continue;
        if (!class->is_folder)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is not a folder, and the crops of that class need its name",
                           class->path);
        status = sn_folder_walk(class->path, NULL, note_crops, &search, error);
        /* Another shard may have swept a folder away meanwhile. Writing checks each name again. */
        if (status == SN_IO)
            status = SN_OK;
    }
    return status;
}

sn_status layout_attach(layout *l, sn_owner *owner, sn_error *error)
{
    sn_status status = SN_OK;
    for (int kind = 0; kind < FOLDER_KINDS && status == SN_OK; kind++)
        if (l->wanted.paths[kind])
            status = sn_owner_add_folder(owner, l->wanted.paths[kind], kind == FOLDER_RECORD,
                                         &l->folders[kind], error);
    return status == SN_OK && l->folders[FOLDER_CROPS] ? find_crops(l, error) : status;
}

static bool is_recorded_value(const char *name)
{
    return (strncmp(name, "input_", strlen("input_")) == 0 &&
            is_number(name + strlen("input_"), ".pb")) ||
           (strncmp(name, "output_", strlen("output_")) == 0 &&
            is_number(name + strlen("output_"), ".pb"));
}

static sn_status visit_case(const layout *l, const placement *place, layout_visitor *visit,
                            void *context, sn_error *error)
{
    const sn_path prefix = layout_case_prefix(l, place);
    const sn_path path = path_format("%s/%s", l->wanted.paths[FOLDER_RECORD], prefix.text);
    sn_arena arena = { 0 };
    sn_folder found = { 0 };
    sn_status status =
        is_folder(path.text) ? sn_folder_list(path.text, &arena, &found, error) : SN_OK;
    for (int i = 0; status == SN_OK && i < found.count; i++)
        if (is_recorded_value(found.entries[i].name))
            status = visit(context, l->folders[FOLDER_RECORD],
                           path_format("%s%s", prefix.text, found.entries[i].name).text, error);
    sn_arena_clear(&arena);
    return status;
}

sn_status layout_visit_names(const layout *l, const placement *place, layout_visitor *visit,
                             void *context, sn_error *error)
{
    sn_status status =
        l->folders[FOLDER_RECORD] ? visit_case(l, place, visit, context, error) : SN_OK;
    if (place->is_repeat)
        return status;
    if (status == SN_OK && l->folders[FOLDER_DRAW])
        status = visit(context, l->folders[FOLDER_DRAW], place->drawing.text, error);
    for (const crop_entry *crop = sn_map_get_name(&l->crops, place->stem.text);
         crop && status == SN_OK; crop = crop->next)
        status = visit(context, l->folders[FOLDER_CROPS], crop->name, error);
    return status;
}

static sn_status make_way(void *source, sn_output_folder *folder, const char *name, sn_error *error)
{
    return sn_owner_make_way(folder, name, *(const uint64_t *)source, error);
}

sn_status layout_make_way(const layout *l, const placement *place, sn_error *error)
{
    uint64_t source = place->source;
    const sn_status status = layout_visit_names(l, place, make_way, &source, error);
    return status == SN_OK ? layout_make_way_for_label(l, place, error) : status;
}

sn_status layout_make_way_for_label(const layout *l, const placement *place, sn_error *error)
{
    if (!l->folders[FOLDER_LABELS] || place->is_repeat)
        return SN_OK;
    return sn_owner_make_way(l->folders[FOLDER_LABELS], layout_label_name(place).text,
                             place->label_source, error);
}

/* ---- Clashes ---- */

sn_status layout_note_folders(clash_search *search, const placement *place, sn_error *error)
{
    const char *name = place->stem.text[0] ? place->stem.text : place->drawing.text;
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const size_t length = (size_t)(slash - name);
        if (sn_map_get(&search->folders, name, length))
            continue;
        char *folder = sn_arena_text(&search->arena, name, length);
        if (!folder || !sn_map_put(&search->folders, &search->arena, folder, length, folder))
            return fail_no_memory(error);
    }
    return SN_OK;
}

static sn_status check_not_a_folder(const clash_search *search, const char *folder,
                                    const char *name, sn_error *error)
{
    if (!folder || !sn_map_get_name(&search->folders, name))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s/%s would be both a file and a folder; rename the input folder of that name",
                   folder, name);
}

/* As far as it exists. NULL when out of memory. */
static const char *resolve_new_folder(const char *path, sn_arena *arena)
{
    const char *resolved;
    sn_error ignored;
    if (sn_path_resolve(path, arena, &resolved, &ignored) == SN_OK)
        return resolved;
    const char *parent = sn_path_parent(arena, path), *name = sn_path_name(path);
    if (!parent || strcmp(parent, path) == 0)
        return parent;
    resolved = resolve_new_folder(parent, arena);
    return resolved && *name ? sn_path_join(arena, resolved, name) : resolved;
}

/* That can happen only if one of the two folders holds the other. */
static sn_status check_not_a_crop(const layout *l, clash_search *search, const placement *place,
                                  sn_error *error)
{
    const char *const *paths = l->wanted.paths;
    if (!search->crops_folder) {
        search->draw_folder = resolve_new_folder(paths[FOLDER_DRAW], &search->arena);
        search->crops_folder = resolve_new_folder(paths[FOLDER_CROPS], &search->arena);
    }
    if (!search->draw_folder || !search->crops_folder)
        return fail_no_memory(error);
    const sn_path path = path_format("%s/%s", search->draw_folder, place->drawing.text);
    const size_t top = strlen(search->crops_folder);
    if (strncmp(path.text, search->crops_folder, top) != 0 || path.text[top] != '/')
        return SN_OK;
    const char *class = path.text + top + 1, *slash = strchr(class, '/');
    const size_t length = slash ? crop_stem_length(slash + 1) : 0;
    if (length == 0 ||
        !sn_mirror_has_stem(l->mirror, path_format("%.*s", (int)length, slash + 1).text) ||
        !is_class_folder(l, class, (size_t)(slash - class)))
        return SN_OK;
    return sn_fail(
        error, SN_BAD_ARGUMENT,
        "%s/%s could be both a drawing and a crop; give --draw and --crops separate folders",
        paths[FOLDER_DRAW], place->drawing.text);
}

sn_status layout_check_clashes(const layout *l, clash_search *search, const placement *place,
                               sn_error *error)
{
    const char *const *paths = l->wanted.paths;
    if (check_not_a_folder(search, paths[FOLDER_LABELS], layout_label_name(place).text, error) ||
        check_not_a_folder(search, paths[FOLDER_DRAW], place->drawing.text, error))
        return error->status;
    return paths[FOLDER_DRAW] && paths[FOLDER_CROPS] ? check_not_a_crop(l, search, place, error)
                                                     : SN_OK;
}
