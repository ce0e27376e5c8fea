/* Making a job's output folders ready, through the owner of its files. */
#include <string.h>

#include "core/sys/path_map.h"
#include "formats/image/identify.h"
#include "formats/image/pages.h"
#include "formats/jobs/sinks/sinks.h"

/* The path of that kind of folder, if the job writes images there. */
static const char *image_folder(const sn_job *job, int kind)
{
    return sn_folder_sinks[kind]->writes_images ? job->folders[kind] : NULL;
}

/* ---- Inputs ---- */

static bool holds_an_image(const char *path)
{
    sn_image_info info;
    sn_error ignored;
    return path && sn_file_is_regular(path) &&
           (sn_path_is_image(path) || sn_image_probe(path, &info, &ignored) == SN_OK);
}

/* That means examining every input, so it is left out where no image could be replaced. */
static sn_status protect_inputs(sn_job *job, sn_error *error)
{
    bool is_needed = job->video || holds_an_image(job->image) || holds_an_image(job->tensors) ||
                     holds_an_image(job->to.path);
    for (int kind = 0; kind < SN_FOLDER_KINDS && (job->overwrites || job->resumes); kind++)
        is_needed |= image_folder(job, kind) && sn_file_exists(job->folders[kind]);
    const sn_names *names = &job->source->names;
    sn_status status = SN_OK;
    for (int64_t i = 0; is_needed && i < names->count && status == SN_OK; i++)
        status =
            sn_owner_protect(job->owner, sn_page_from_name(sn_names_at(names, i)).file.text, error);
    return status;
}

/* Images written among the inputs would be inputs of the next run. */
static sn_status check_folders_are_no_inputs(const sn_job *job, sn_error *error)
{
    const sn_source_options *inputs = &job->source->wanted;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        for (int i = 0; image_folder(job, kind) && i < inputs->operand_count; i++)
            if (sn_files_are_same(job->folders[kind], inputs->operands[i]))
                return sn_fail(error, SN_BAD_ARGUMENT,
                               "%s is an input; write the images to another folder, which may lie "
                               "inside it",
                               job->folders[kind]);
    return SN_OK;
}

/* ---- Clashes among the job's own names ---- */

typedef struct {
    sn_arena arena;
    sn_map folders;                         /* that some file lies in */
    const char *draw_folder, *crops_folder; /* as keys, if the job has both */
} clash_search;

static sn_status note_folders(clash_search *search, const sn_place *place, sn_error *error)
{
    const char *name = place->stem.text[0] ? place->stem.text : place->drawing.text;
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const size_t length = (size_t)(slash - name);
        if (sn_path_map_get(&search->folders, name, length))
            continue;
        char *folder = sn_arena_text(&search->arena, name, length);
        if (!folder || !sn_path_map_put(&search->folders, &search->arena, folder, length, folder))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

static sn_status check_not_a_folder(const clash_search *search, const char *folder,
                                    const char *name, sn_error *error)
{
    if (!folder || !sn_path_map_get_name(&search->folders, name))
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

/* Equal for two ways to write one folder. */
static const char *key_of_folder(const char *path, sn_arena *arena)
{
    const char *resolved = resolve_new_folder(path, arena);
    return resolved ? sn_arena_format(arena, "%s", sn_path_key(resolved).text) : NULL;
}

static sn_status check_clashes(const sn_job *job, const clash_search *search, const sn_place *place,
                               sn_error *error)
{
    const char *drawings = job->folders[SN_FOLDER_DRAW];
    if (check_not_a_folder(search, job->folders[SN_FOLDER_LABELS], sn_layout_label_name(place).text,
                           error))
        return error->status;
    for (int kind = SN_FOLDER_KINDS - 1; kind >= 0; kind--) {
        const sn_folder_sink *sink = sn_folder_sinks[kind];
        if (job->folders[kind] && sink->name &&
            check_not_a_folder(search, job->folders[kind], sink->name(place).text, error))
            return error->status;
    }
    if (!search->crops_folder)
        return SN_OK;
    /* One of the two folders may hold the other. */
    const sn_path path =
        sn_path_format("%s/%s", search->draw_folder, sn_path_key(place->drawing.text).text);
    const size_t top = strlen(search->crops_folder);
    if (strncmp(path.text, search->crops_folder, top) != 0 || path.text[top] != '/' ||
        !sn_could_be_crop(&job->layout, path.text + top + 1))
        return SN_OK;
    return sn_fail(
        error, SN_BAD_ARGUMENT,
        "%s/%s could be both a drawing and a crop; give --draw and --crops separate folders",
        drawings, place->drawing.text);
}

static bool lies_in(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Only drawings and crops may share a folder, as their names are checked against each other. */
static sn_status check_folders_are_apart(const sn_job *job, sn_arena *arena, sn_error *error)
{
    const char *resolved[SN_FOLDER_KINDS] = { NULL };
    for (int a = 0; a < SN_FOLDER_KINDS; a++) {
        resolved[a] = image_folder(job, a) ? key_of_folder(job->folders[a], arena) : NULL;
        for (int b = 0; resolved[a] && b < a; b++)
            if (resolved[b] && !(a == SN_FOLDER_DRAW && b == SN_FOLDER_CROPS) &&
                (lies_in(resolved[a], resolved[b]) || lies_in(resolved[b], resolved[a])))
                return sn_fail(error, SN_BAD_ARGUMENT,
                               "give %s and %s separate folders, neither inside the other",
                               sn_folder_sinks[b]->flag, sn_folder_sinks[a]->flag);
    }
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}

/* Names are given out over all shards, so that these agree. */
static sn_status name_all_files(sn_job *job, sn_error *error)
{
    clash_search search = { 0 };
    sn_place place;
    if (job->folders[SN_FOLDER_DRAW] && job->folders[SN_FOLDER_CROPS]) {
        search.draw_folder = key_of_folder(job->folders[SN_FOLDER_DRAW], &search.arena);
        search.crops_folder = key_of_folder(job->folders[SN_FOLDER_CROPS], &search.arena);
    }
    sn_status status = check_folders_are_apart(job, &search.arena, error);
    for (int64_t i = 0; i < job->source->names.count && status == SN_OK; i++)
        if (sn_job_place_at(job, i, &place, error) || note_folders(&search, &place, error))
            status = error->status;
    for (int64_t i = 0; i < job->source->names.count && status == SN_OK; i++)
        if (sn_job_place_at(job, i, &place, error) || check_clashes(job, &search, &place, error))
            status = error->status;
    sn_arena_clear(&search.arena);
    return status;
}

/* A later stage's classes may name folders too. */
static sn_status name_class_folders(sn_job *job, sn_error *error)
{
    if (!job->folders[SN_FOLDER_CROPS] && !job->folders[SN_FOLDER_SORTED])
        return SN_OK;
    sn_status status = sn_layout_add_classes(&job->layout, job->state.context.labels, error);
    const sn_recipe *recipe = job->pipeline->stage_count ? job->pipeline->stages[0].recipe : NULL;
    for (int i = 0; recipe && i < recipe->stage_count && status == SN_OK; i++)
        status = sn_layout_add_classes(&job->layout, recipe->stages[i].recipe->labels, error);
    return status;
}

sn_status sn_job_plan_folders(sn_job *job, sn_error *error)
{
    sn_layout_options wanted = {
        .base = job->state.context.base,
        .labels = job->state.context.labels,
        .draws_model_image = job->state.context.task == SN_TASK_IMAGE,
        .records_one_case = job->source->names.count == 1,
        .takes_videos = job->source->videos != NULL,
    };
    memcpy(wanted.paths, job->folders, sizeof wanted.paths);
    for (int i = 0; i < job->pipeline->stage_count; i++)
        wanted.is_random |= sn_stage_is_random(&job->pipeline->stages[i]);
    if (check_folders_are_no_inputs(job, error) || protect_inputs(job, error) ||
        sn_layout_open(&job->layout, &wanted, error) || name_class_folders(job, error))
        return error->status;
    return sn_layout_has_folders(&job->layout) ? name_all_files(job, error) : SN_OK;
}

/* ---- An output folder among the inputs ---- */

typedef struct {
    const sn_job *job;
    int kind;
    sn_names images;
} image_search;

static sn_status list_images(void *context, const char *path, const sn_folder *folder,
                             bool *descend, sn_error *error)
{
    image_search *search = context;
    const sn_job *job = search->job;
    bool is_of_another_kind = false;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        is_of_another_kind |=
            image_folder(job, kind) && sn_files_are_same(path, job->folders[kind]);
    *descend = !is_of_another_kind || sn_files_are_same(path, job->folders[search->kind]);
    for (int i = 0; *descend && i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        if (!entry->is_folder && sn_path_has_extension_of(entry->name, job->source->searched) &&
            !sn_names_add(&search->images, entry->path))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

static sn_status pass_unreadable(void *context, const char *path, sn_error *error)
{
    (void)context;
    return sn_file_exists(path) ? error->status : SN_OK;
}

/* The ledgers are read after the folder, as other shards may be writing there. */
static sn_status check_hides_no_inputs(const sn_job *job, int kind, sn_error *error)
{
    const char *folder = image_folder(job, kind);
    if (!folder || !sn_source_kept_out_of(job->source, folder))
        return SN_OK;
    const sn_path root = sn_path_format("%s%s", folder, sn_path_ends_with(folder, "/") ? "" : "/");
    image_search search = { .job = job, .kind = kind };
    const sn_folder_walker walker = { list_images, pass_unreadable, .context = &search };
    sn_status status = sn_folder_walk_with(root.text, &walker, error);
    for (int64_t i = 0; i < search.images.count && status == SN_OK; i++) {
        const char *path = sn_names_at(&search.images, i);
        bool is_known;
        status =
            sn_owner_knows(job->layout.folders[kind], path + strlen(root.text), &is_known, error);
        if (status == SN_OK && !is_known && sn_file_exists(path))
            status = sn_fail(error, SN_BAD_ARGUMENT,
                             "%s is an input, but lies in a folder for output, and would be passed "
                             "over; write the images to another folder",
                             path);
    }
    sn_names_release(&search.images);
    return status;
}

sn_status sn_job_start_folders(sn_job *job, const sn_owner_job *ownership, bool checks_inputs,
                               sn_error *error)
{
    sn_owner_start(job->owner, ownership);
    sn_status status = sn_layout_attach(&job->layout, job->owner, error);
    for (int kind = 0; checks_inputs && kind < SN_FOLDER_KINDS && status == SN_OK; kind++)
        status = check_hides_no_inputs(job, kind, error);
    return status;
}

/* ---- Making way ---- */

static sn_status make_way_at(sn_job *job, int64_t index, sn_error *error)
{
    sn_place place;
    if (sn_job_place_at(job, index, &place, error) != SN_OK)
        return error->status;
    if (index % job->shard.count == job->shard.index) {
        if (!job->is_kept || !job->is_kept[index / job->shard.count])
            return sn_layout_make_way(&job->layout, &place, error);
        return sn_layout_make_way_for_label(&job->layout, &place, error);
    }
    /* The input may have been this shard's. Its new shard, which may be running, sees to it. */
    if (place.is_repeat || !(job->is_kept || job->overwrites))
        return SN_OK;
    const sn_status status = sn_owner_set_fate(job->owner, place.source, SN_FATE_KEPT, error);
    return status == SN_OK ? sn_owner_set_fate(job->owner, place.label_source, SN_FATE_KEPT, error)
                           : status;
}

sn_status sn_job_make_way(sn_job *job, sn_error *error)
{
    if (!sn_layout_has_folders(&job->layout))
        return SN_OK;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < job->source->names.count && status == SN_OK; i++)
        status = make_way_at(job, i, error);
    return status == SN_OK ? sn_owner_drop_stale(job->owner, error) : status;
}

sn_status sn_job_make_way_for(sn_job *job, const sn_sample *sample, sn_error *error)
{
    if (job->image && sample->index >= job->shard.count)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s holds one image; for many, use --draw DIR",
                       job->image);
    if (!sn_layout_has_folders(&job->layout))
        return SN_OK;
    const bool starts_video = sn_sample_video_frame(sample) && sample->part == 0;
    const bool is_new_file = job->source->kind->is_stream && (starts_video || !sample->is_frame);
    for (int kind = 0; kind < SN_FOLDER_KINDS && is_new_file; kind++)
        if (image_folder(job, kind) && sn_owner_protect(job->owner, sample->name, error) != SN_OK)
            return error->status;
    sn_place video;
    if (is_new_file && starts_video &&
        (sn_layout_place(&job->layout, &(sn_record){ .input = sample->name }, sample->index, &video,
                         error) ||
         sn_layout_make_way(&job->layout, &video, error)))
        return error->status;
    const sn_status status = sn_layout_make_way(&job->layout, sample->sink_notes, error);
    return status == SN_OK ? sn_owner_sweep(job->owner, error) : status;
}
