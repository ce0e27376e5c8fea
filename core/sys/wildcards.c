#include "core/sys/wildcards.h"

#include <string.h>

#include "core/base/utf8.h"
#include "core/sys/folder.h"

/* Only the latest star is ever tried again, so the time is at most the product of the lengths. */
bool sn_wildcard_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *taken_to = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            taken_to = name;
        } else if (*pattern == '?') {
            pattern++;
            sn_utf8_next(&name);
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            sn_utf8_next(&taken_to);
            pattern = after_star;
            name = taken_to;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static bool add(const char *path, sn_arena *arena, sn_path_list *list)
{
    char **paths = sn_arena_grow(arena, list->paths, list->count, sizeof *paths);
    char *copy = sn_arena_copy(arena, path, strlen(path) + 1);
    if (!paths || !copy)
        return false;
    paths[list->count++] = copy;
    list->paths = paths;
    return true;
}

/* The first `settled` bytes have matched already. */
static bool add_matches(const char *pattern, size_t settled, sn_arena *arena, sn_path_list *list)
{
    const char *wildcard = strpbrk(pattern + settled, "*?");
    if (!wildcard)
        return !sn_file_exists(pattern) || add(pattern, arena, list);
    const char *part = wildcard, *rest = wildcard + strcspn(wildcard, "/");
    while (part > pattern + settled && part[-1] != '/')
        part--;

    sn_arena scratch = { 0 };
    const int length = (int)(part - pattern);
    const char *folder = sn_arena_text(&scratch, pattern, (size_t)length);
    const sn_path wanted = sn_path_key(sn_path_format("%.*s", (int)(rest - part), part).text);
    sn_folder listing = { 0 };
    sn_error error;
    bool has_room =
        folder && sn_folder_list(length ? folder : ".", &scratch, &listing, &error) != SN_NO_MEMORY;
    for (int i = 0; i < listing.count && has_room; i++) {
        const sn_folder_entry *entry = &listing.entries[i];
        if ((*rest && !entry->is_folder) ||
            !sn_wildcard_matches(wanted.text, sn_path_key(entry->name).text))
            continue;
        const char *path = sn_arena_format(&scratch, "%s%s%s", folder, entry->name, rest);
        has_room = path && (*rest ? add_matches(path, strlen(path) - strlen(rest), arena, list)
                                  : add(path, arena, list));
    }
    sn_arena_clear(&scratch);
    return has_room;
}

bool sn_wildcards_expand(const char *pattern, sn_arena *arena, sn_path_list *list)
{
    const int before = list->count;
    const size_t root = sn_path_root_length(pattern);
    if (strpbrk(pattern + root, "*?") && !sn_file_exists(pattern) &&
        !add_matches(pattern, root, arena, list))
        return false;
    return list->count > before || add(pattern, arena, list);
}
