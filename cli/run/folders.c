#include "cli/run/folders.h"

#include <string.h>

#include "cli/results/takeover.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"
#include "core/sys/machine.h"

static bool holds_an_image(const char *path)
{
    sn_image_info info;
    sn_error ignored;
    return path && is_regular_file(path) &&
           (sn_path_is_image(path) || sn_image_probe(path, &info, &ignored) == SN_OK);
}

/* That means examining every input, so it is left out where no image could be replaced. */
static sn_status protect_inputs(run_plan *plan, sn_error *error)
{
    const run_targets *targets = plan->targets;
    const bool replaces = options_has(plan->options, "overwrite") || asks_to_resume(plan->options);
    const bool has_images = (targets->draw_folder && path_exists(targets->draw_folder)) ||
                            (targets->crops_folder && path_exists(targets->crops_folder));
    const bool is_needed = (replaces && has_images) || holds_an_image(targets->picture) ||
                           holds_an_image(targets->tensors) ||
                           holds_an_image(targets->records.path);
    const name_list *names = &plan->intake->names;
    sn_status status = SN_OK;
    for (int64_t i = 0; is_needed && i < names->count && status == SN_OK; i++)
        status = sn_owner_protect(plan->owner, names_at(names, i), error);
    return status;
}

/* Images written among the inputs would be inputs of the next run. */
static sn_status check_not_an_input(const cli_options *options, const char *folder, sn_error *error)
{
    for (int i = 1; folder && i < options->operand_count; i++)
        if (is_same_file(folder, options->operands[i]))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is an input; write the images to another folder, which may lie "
                           "inside it",
                           folder);
    return SN_OK;
}

/* Names are given out over all shards, so that these agree. */
static sn_status name_all_files(run_plan *plan, sn_error *error)
{
    const name_list *names = &plan->intake->names;
    clash_search search = { 0 };
    placement place;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < names->count && status == SN_OK; i++) {
        status = layout_place(&plan->layout, &(sn_record){ .input = names_at(names, i) }, i, &place,
                              error);
        if (status == SN_OK)
            status = layout_note_folders(&search, &place, error);
    }
    for (int64_t i = 0; i < names->count && status == SN_OK; i++) {
        status = layout_place(&plan->layout, &(sn_record){ .input = names_at(names, i) }, i, &place,
                              error);
        if (status == SN_OK)
            status = layout_check_clashes(&plan->layout, &search, &place, error);
    }
    sn_arena_clear(&search.arena);
    return status;
}

sn_status folders_plan(run_plan *plan, sn_error *error)
{
    const run_targets *targets = plan->targets;
    const layout_options wanted = {
        .paths = {
            [FOLDER_LABELS] = targets->records.format == SN_RESULTS_YOLO ? targets->records.path : NULL,
            [FOLDER_DRAW] = targets->draw_folder,
            [FOLDER_CROPS] = targets->crops_folder,
            [FOLDER_RECORD] = targets->record_folder,
        },
        .base = plan->intake->base.text,
        .labels = plan->recipe.labels,
        .draws_model_image = plan->recipe.task == SN_TASK_IMAGE,
        .records_one_case = plan->intake->names.count == 1,
        .is_random = plan->is_random,
    };
    if (check_not_an_input(plan->options, targets->draw_folder, error) ||
        check_not_an_input(plan->options, targets->crops_folder, error) ||
        takeover_create_owner(plan->options, &plan->owner, error) || protect_inputs(plan, error) ||
        layout_open(&plan->layout, &wanted, error))
        return error->status;
    plan->intake->layout = &plan->layout;
    return layout_has_folders(&plan->layout) ? name_all_files(plan, error) : SN_OK;
}

sn_owner_job folders_job_of_stream(const cli_options *options, const intake *in)
{
    const shard part = in ? in->shard : (shard){ 0, 1 };
    uint64_t id = sn_digest_bytes(0, &part, sizeof part);
    sn_arena arena = { 0 };
    for (int i = 1; i < options->operand_count; i++) {
        const char *path = options->operands[i];
        sn_error ignored;
        sn_path_resolve(options->operands[i], &arena, &path, &ignored);
        id = sn_digest_text(id, path);
    }
    sn_arena_clear(&arena);
    for (int64_t i = 0;
         in && (options->operand_count == 1 || options_has(options, "list")) && i < in->names.count;
         i++)
        id = sn_digest_text(id, names_at(&in->names, i));
    /* Nothing tells what such a list will hold. */
    if (in && in->kind == INTAKE_LIVE_NAMES)
        id = sn_digest_number(id, sn_machine_random());
    return (sn_owner_job){
        .id = id,
        .replaced = options_has(options, "overwrite") ? id : 0,
        .shard_index = part.index,
        .shard_count = part.count,
    };
}

/* ---- An output folder among the inputs ---- */

typedef struct {
    const layout *layout;
    folder_kind kind;
    size_t name_start;
    name_list images;
} image_search;

static sn_status list_images(void *context, const char *path, const sn_folder *folder,
                             bool *descend, sn_error *error)
{
    image_search *search = context;
    const char *const *paths = search->layout->wanted.paths;
    const char *other = paths[search->kind == FOLDER_DRAW ? FOLDER_CROPS : FOLDER_DRAW];
    *descend = !other || !is_same_file(path, other) || is_same_file(path, paths[search->kind]);
    for (int i = 0; *descend && i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        if (!entry->is_folder && sn_path_is_image(entry->name) &&
            !names_add(&search->images, entry->path))
            return fail_no_memory(error);
    }
    return SN_OK;
}

static sn_status pass_unreadable(void *context, const char *path, sn_error *error)
{
    (void)context;
    return path_exists(path) ? error->status : SN_OK;
}

/* The ledgers are read after the folder, as other shards may be writing there. */
static sn_status check_hides_no_inputs(const run_plan *plan, folder_kind kind, sn_error *error)
{
    const char *folder = plan->layout.wanted.paths[kind];
    if (!folder || !intake_kept_out_of(plan->intake, folder))
        return SN_OK;
    const sn_path root = path_format("%s%s", folder, has_extension(folder, "/") ? "" : "/");
    image_search search = { &plan->layout, kind, .name_start = strlen(root.text) };
    const sn_folder_walker walker = { list_images, pass_unreadable, .context = &search };
    sn_status status = sn_folder_walk_with(root.text, &walker, error);
    for (int64_t i = 0; i < search.images.count && status == SN_OK; i++) {
        const char *path = names_at(&search.images, i);
        bool is_known;
        status =
            sn_owner_knows(plan->layout.folders[kind], path + search.name_start, &is_known, error);
        if (status == SN_OK && !is_known && path_exists(path))
            status = sn_fail(error, SN_BAD_ARGUMENT,
                             "%s is an input, but lies in a folder for output, and would be passed "
                             "over; write the images to another folder",
                             path);
    }
    names_release(&search.images);
    return status;
}

sn_status folders_start(run_plan *plan, const sn_owner_job *ownership, bool checks_inputs,
                        sn_error *error)
{
    sn_owner_start(plan->owner, ownership);
    sn_status status = layout_attach(&plan->layout, plan->owner, error);
    if (status == SN_OK && checks_inputs)
        status = check_hides_no_inputs(plan, FOLDER_DRAW, error);
    if (status == SN_OK && checks_inputs)
        status = check_hides_no_inputs(plan, FOLDER_CROPS, error);
    return status;
}

/* ---- Making way ---- */

static sn_status make_way_at(run_plan *plan, int64_t index, const bool *kept, sn_error *error)
{
    const intake *in = plan->intake;
    placement place;
    if (layout_place(&plan->layout, &(sn_record){ .input = names_at(&in->names, index) }, index,
                     &place, error))
        return error->status;
    if (index % in->shard.count == in->shard.index) {
        if (!kept || !kept[index / in->shard.count])
            return layout_make_way(&plan->layout, &place, error);
        return layout_make_way_for_label(&plan->layout, &place, error);
    }
    /* The input may have been this shard's. Its new shard, which may be running, sees to its files.
     */
    if (place.is_repeat || !(kept || options_has(plan->options, "overwrite")))
        return SN_OK;
    const sn_status status = sn_owner_set_fate(plan->owner, place.source, SN_FATE_KEPT, error);
    return status == SN_OK ? sn_owner_set_fate(plan->owner, place.label_source, SN_FATE_KEPT, error)
                           : status;
}

sn_status folders_make_way(run_plan *plan, const bool *kept, sn_error *error)
{
    if (!layout_has_folders(&plan->layout))
        return SN_OK;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < plan->intake->names.count && status == SN_OK; i++)
        status = make_way_at(plan, i, kept, error);
    return status == SN_OK ? sn_owner_drop_stale(plan->owner, error) : status;
}

sn_status folders_make_way_for(run_plan *plan, const job *next, sn_error *error)
{
    if (!layout_has_folders(&plan->layout))
        return SN_OK;
    const bool writes_images = plan->targets->draw_folder || plan->targets->crops_folder;
    if (writes_images && !next->record.is_frame &&
        sn_owner_protect(plan->owner, next->record.input, error))
        return error->status;
    const sn_status status = layout_make_way(&plan->layout, &next->place, error);
    return status == SN_OK ? sn_owner_sweep(plan->owner, error) : status;
}
