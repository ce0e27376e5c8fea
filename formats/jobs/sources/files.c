/* Image files whose names are known at the start: those named, those in folders, and a list. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "formats/image/identify.h"
#include "formats/image/pages.h"
#include "formats/jobs/sources/earlier_outputs.h"
#include "formats/jobs/sources/source.h"

#define EXTENSIONS_SHOWN 6

typedef struct {
    sn_image_source *source;
    const char *root;
    sn_earlier_outputs outputs; /* in the folders under the root */
    sn_names left_out;          /* the images among those */
} walk;

static void count_passed_over(sn_image_source *source, const char *name)
{
    sn_extension_count seen = { .count = 1 };
    const char *dot = strrchr(name, '.');
    if (dot && strncmp(dot, ".sennet", strlen(".sennet")) == 0)
        return;
    for (size_t i = 0; dot && dot[i] && strlen(dot) < sizeof seen.extension; i++)
        seen.extension[i] = (char)tolower((unsigned char)dot[i]);

    source->passed_over++;
    for (int i = 0; i < source->extension_count; i++) {
        if (strcmp(source->extensions[i].extension, seen.extension) == 0) {
            source->extensions[i].count++;
            return;
        }
    }
    if (source->extension_count < SN_MOST_EXTENSIONS)
        source->extensions[source->extension_count++] = seen;
}

static bool keeps_out_of(sn_image_source *source, const char *path)
{
    for (int i = 0; i < SN_MOST_OUTPUT_FOLDERS; i++) {
        if (source->wanted.outputs[i] && sn_files_are_same(path, source->wanted.outputs[i])) {
            source->has_met_output[i] = true;
            return true;
        }
    }
    return false;
}

static sn_status add_images(void *context, const char *path, const sn_folder *folder, bool *descend,
                            sn_error *error)
{
    walk *w = context;
    const bool is_root = strcmp(path, w->root) == 0;
    *descend = is_root || !keeps_out_of(w->source, path);
    if (*descend && !is_root && sn_earlier_outputs_add(&w->outputs, path, error) != SN_OK)
        return error->status;
    for (int i = 0; *descend && i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        const bool is_image = entry->kind == SN_FILE_REGULAR &&
                              sn_path_has_extension_of(entry->name, w->source->searched);
        /* What cannot be reached may be a whole drive of images, so it must fail aloud later. */
        if (is_image || entry->kind == SN_FILE_UNREACHABLE) {
            const bool is_output = sn_is_earlier_output(&w->outputs, entry->path);
            if (!sn_names_add(is_output ? &w->left_out : &w->source->names, entry->path))
                return sn_fail_no_memory(error);
        } else if (!entry->is_folder) {
            count_passed_over(w->source, entry->name);
        }
    }
    return SN_OK;
}

static sn_status add_name(void *context, const char *path, sn_error *error)
{
    const walk *w = context;
    return sn_names_add(&w->source->names, path) ? SN_OK : sn_fail_no_memory(error);
}

/* Where a folder holds nothing else, they are what the user means. */
static sn_status settle_outputs(walk *w, bool has_other_images, sn_error *error)
{
    const sn_names *outputs = &w->left_out;
    if (has_other_images && outputs->count > 0)
        w->source->wanted.messages->note(
            "skipped %" PRId64 " of sennet's own earlier outputs, such as %s; to read such "
            "files, name their folder",
            outputs->count, sn_names_at(outputs, 0));
    sn_status status = SN_OK;
    for (int64_t i = 0; !has_other_images && i < outputs->count && status == SN_OK; i++)
        status = add_name(w, sn_names_at(outputs, i), error);
    return status;
}

/* A folder that cannot be read is added itself, so that it fails aloud later. */
static sn_status add_operand(sn_image_source *source, const char *operand, sn_error *error)
{
    /* With the slash, the names keep the "./" that the user typed. */
    walk w = { .source = source, .root = strcmp(operand, ".") == 0 ? "./" : operand };
    const sn_folder_walker walker = { add_images, add_name, .context = &w };
    const int64_t first = source->names.count;
    if (!sn_path_is_folder(operand))
        return add_name(&w, operand, error);
    sn_status status = sn_folder_walk_with(w.root, &walker, error);
    if (status == SN_OK)
        status = settle_outputs(&w, source->names.count > first, error);
    sn_arena_clear(&w.outputs.arena);
    sn_names_release(&w.left_out);
    if (status != SN_OK)
        return status;
    sn_names_sort_from(&source->names, first);
    /* It may be where a drive should have been mounted. The caller refuses a lone one. */
    if (source->names.count == first && (source->wanted.operand_count > 1 || source->wanted.list))
        source->wanted.messages->warning("no images in %s", operand);
    return SN_OK;
}

static sn_status split_into_pages(sn_names *names, sn_error *error)
{
    sn_names pages = { 0 };
    bool has_memory = true;
    for (int64_t i = 0; i < names->count && has_memory; i++) {
        const char *name = sn_names_at(names, i);
        const int count = sn_count_pages(name);
        for (int page = 1; page <= count && has_memory; page++)
            has_memory = sn_names_add(&pages, count > 1 ? sn_page_name(name, page).text : name);
    }
    sn_names_release(names);
    *names = pages;
    return has_memory ? SN_OK : sn_fail_no_memory(error);
}

static sn_status open_files(sn_image_source *source, sn_error *error)
{
    const sn_source_options *wanted = &source->wanted;
    const sn_names *names = &source->names;
    for (int i = 0; i < wanted->operand_count; i++)
        if (add_operand(source, wanted->operands[i], error) != SN_OK)
            return error->status;
    if (wanted->list && sn_source_add_list(source, error) != SN_OK)
        return error->status;
    if (wanted->takes_pages && split_into_pages(&source->names, error) != SN_OK)
        return error->status;

    /* A list on stdin never has a base, as it may be answered before its later names are known. */
    if (names->count == 0 || (wanted->list && strcmp(wanted->list, "-") == 0))
        return SN_OK;
    source->base = sn_path_format("%s", sn_names_at(names, 0));
    for (int64_t i = 0; i < names->count; i++)
        sn_path_narrow(&source->base, sn_names_at(names, i));
    /* A folder that was named is the base even if all its images lie further down. */
    for (int i = 0; i < wanted->operand_count; i++)
        sn_path_narrow(&source->base, sn_path_format("%s/", wanted->operands[i]).text);
    return SN_OK;
}

const sn_source_kind sn_source_files = { .open = open_files };

bool sn_source_kept_out_of(const sn_image_source *source, const char *folder)
{
    for (int i = 0; i < SN_MOST_OUTPUT_FOLDERS; i++) {
        const char *met = source->has_met_output[i] ? source->wanted.outputs[i] : NULL;
        /* One output folder may lie inside another that was met. */
        if (met && (sn_files_are_same(met, folder) ||
                    (strncmp(folder, met, strlen(met)) == 0 && folder[strlen(met)] == '/')))
            return true;
    }
    return false;
}

static int by_falling_count(const void *a, const void *b)
{
    const sn_extension_count *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->extension, second->extension);
}

sn_phrase sn_source_describe_passed_over(sn_image_source *source)
{
    sn_phrase said = { "" };
    int64_t others = source->passed_over;
    sn_sort(source->extensions, (size_t)source->extension_count, sizeof *source->extensions,
            by_falling_count);
    for (int i = 0; i < source->extension_count && i < EXTENSIONS_SHOWN; i++) {
        const sn_extension_count *kind = &source->extensions[i];
        sn_text_append(said.text, sizeof said.text, "%s%" PRId64 " %s", i > 0 ? ", " : "skipped ",
                       kind->count, kind->extension[0] ? kind->extension : "without an extension");
        others -= kind->count;
    }
    if (others > 0)
        sn_text_append(said.text, sizeof said.text, " and %" PRId64 " more", others);
    return said;
}
