/* Finding the images that a CSV or a COCO file names. */
#include <string.h>

#include "core/base/numbers.h"
#include "formats/dataset/dataset.h"

#define PROBED_IMAGES 8

/* The file at `name` under `folder`, or NULL. A bare id is tried with the usual extensions. */
static const char *find_as_named(sn_arena *arena, const char *folder, const char *name)
{
    static const char *const extensions[] = { "", ".jpg", ".png", ".jpeg", ".JPEG", ".JPG" };
    const int choices = sn_path_is_image(name) ? 1 : SN_COUNT_OF(extensions);
    for (int i = 0; i < choices; i++) {
        const sn_arena_mark mark = sn_arena_save(arena);
        const char *joined = sn_path_join(arena, folder, name);
        const char *path =
            joined && i > 0 ? sn_arena_format(arena, "%s%s", joined, extensions[i]) : joined;
        if (path && sn_path_is_file(path))
            return path;
        sn_arena_rewind(arena, mark);
    }
    return NULL;
}

/* Paths from another machine are tried with ever fewer of their folders. */
static const char *find_image(sn_arena *arena, const char *folder, const char *name)
{
    const char *path = find_as_named(arena, folder, name);
    for (const char *slash = strchr(name, '/'); slash && !path; slash = strchr(slash + 1, '/'))
        path = find_as_named(arena, folder, slash + 1);
    return path;
}

typedef const char *finder(sn_arena *arena, const char *folder, const char *name);

/* "val2017", from "annotations/instances_val2017.json". */
static const char *split_in_name(sn_arena *arena, const char *annotations)
{
    const char *name = sn_path_name(annotations), *underscore = strrchr(name, '_');
    if (underscore)
        name = underscore + 1;
    return sn_arena_text(arena, name, strcspn(name, "."));
}

static const char *find_folder(sn_dataset_builder *b, const char *home, const char *split,
                               finder *find)
{
    static const struct {
        const char *folder;
        bool has_split;
    } places[] = {
        { "", true },           { "", false },   { "images/", true },
        { "images", false },    { "../", true }, { "../images/", true },
        { "../images", false }, { "..", false }, { "data", false },
    };
    for (int i = 0; i < SN_COUNT_OF(places); i++) {
        const char *relative =
            sn_arena_format(&b->arena, "%s%s", places[i].folder, places[i].has_split ? split : "");
        const char *folder = relative ? sn_path_join(&b->arena, home, relative) : NULL;
        for (int image = 0; folder && image < sn_min(b->dataset.image_count, PROBED_IMAGES);
             image++)
            if (find(&b->arena, folder, b->images[image].path))
                return folder;
    }
    return NULL;
}

void sn_dataset_locate_images(sn_dataset_builder *b, const char *annotations)
{
    const char *home = sn_path_parent(&b->arena, annotations);
    const char *split = split_in_name(&b->arena, annotations);
    if (!home || !split)
        return;
    /* Whole paths go first, or train/1.jpg could be taken for val/1.jpg. */
    const char *folder = b->options.images;
    if (!folder)
        folder = find_folder(b, home, split, find_as_named);
    if (!folder)
        folder = find_folder(b, home, split, find_image);
    /* Then the paths are relative to the current folder, or only results are being scored. */
    if (!folder)
        return;
    for (int i = 0; i < b->dataset.image_count; i++) {
        const char *name = b->images[i].path, *found = find_image(&b->arena, folder, name);
        b->images[i].path = found ? found : sn_path_join(&b->arena, folder, name);
    }
}
