/* The files that folders of classes held at the start. An input's classes are not known before it
 * has run, so any of them that has its name may be in its way. */
#include <string.h>

#include "core/sys/path_map.h"
#include "formats/jobs/sinks/sinks.h"

typedef struct found_file {
    const char *name; /* with its class's folder */
    const struct found_file *next;
} found_file;

typedef struct {
    sn_arena *arena;
    sn_map *found;
    size_t (*key_length)(const char *name);
    size_t class_start, name_start; /* in the paths of the walk */
} search;

static sn_status note_files(void *context, const char *path, const sn_folder *folder, bool *descend,
                            sn_error *error)
{
    const search *s = context;
    (void)path;
    *descend = true;
    for (int i = 0; i < folder->count; i++) {
        const char *whole = folder->entries[i].path;
        const size_t length = s->key_length(whole + s->name_start);
        if (length == 0)
            continue;
        const char *name = sn_arena_format(s->arena, "%s", whole + s->class_start);
        found_file *file = sn_arena_alloc(s->arena, sizeof *file);
        if (!name || !file)
            return sn_fail_no_memory(error);
        const char *key = name + (s->name_start - s->class_start);
        *file = (found_file){ name, sn_path_map_get(s->found, key, length) };
        if (!sn_path_map_put(s->found, s->arena, key, length, file))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

sn_status sn_sink_note_found(sn_layout *l, sn_folder_kind kind, const sn_folder_entry *class,
                             size_t (*key_length)(const char *name), sn_error *error)
{
    search s = { &l->arena, &l->found[kind], key_length, (size_t)(class->name - class->path),
                 strlen(class->path) + 1 };
    const sn_status status = sn_folder_walk(class->path, NULL, note_files, &s, error);
    /* Another shard may have swept a folder away meanwhile. Writing checks each name again. */
    return status == SN_IO ? SN_OK : status;
}

sn_status sn_sink_visit_found(const sn_layout *l, sn_folder_kind kind, const char *key,
                              sn_layout_visitor *visit, void *context, sn_error *error)
{
    sn_status status = SN_OK;
    for (const found_file *file = sn_path_map_get_name(&l->found[kind], key);
         file && status == SN_OK; file = file->next)
        status = visit(context, l->folders[kind], file->name, error);
    return status;
}
