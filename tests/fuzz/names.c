/* What a server says, and the names that users type on Windows. Besides doing no harm, no text may
 * get through as a path that leads out of its folder. */
#include <stdlib.h>
#include <string.h>

#include "core/sys/wildcards.h"
#include "core/sys/windows_names.h"
#include "formats/hub/listing.h"
#include "formats/hub/reply.h"
#include "formats/hub/url.h"
#include "tests/fuzz/targets.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void require_inside(const char *path)
{
    require(path[0] != '/' && !strpbrk(path, "\\:"));
    require(strncmp(path, "../", 3) != 0 && !strstr(path, "/../") && strcmp(path, "..") != 0);
}

static bool read_listing(const void *bytes, size_t size, sn_arena *arena)
{
    sn_listing listing;
    sn_error error;
    if (sn_listing_parse(bytes, size, arena, &listing, &error) != SN_OK)
        return false;
    free(sn_listing_to_text(&listing));
    const char *model = NULL, *side_files[SN_MOST_SIDE_FILES];
    const sn_listing_place place = { "hf:a/b/", "@c" };
    if (sn_listing_choose(&listing, size % 3 ? "" : "onnx", place, &model, &error) != SN_OK)
        return true;
    for (int i = 0, count = sn_side_files_of(model, arena, side_files); i < count; i++)
        if (sn_hub_is_safe_path(side_files[i]))
            require_inside(side_files[i]);
    return true;
}

static bool read_name(const char *line, const char *before, sn_arena *arena)
{
    const char *joined = sn_hub_join(arena, before, line);
    if (joined)
        require_inside(joined);
    sn_hub_name_for_address(line, arena);
    sn_url_has_origin_of(line, before);
    sn_url_may_lead_to(before, line);
    sn_url_host(arena, line);
    sn_hub_escape(arena, line, true);

    sn_hub_name name;
    sn_error error;
    if (sn_hub_name_parse(line, arena, &name, &error) != SN_OK)
        return false;
    require_inside(name.repository);
    require_inside(name.file);
    require_inside(name.revision);
    return true;
}

/* Each buffer has just the room that its function asks for. */
static void read_as_windows_does(const char *line, const char *before)
{
    const size_t length = strlen(line);
    char *text = malloc(length + 2), *narrow = malloc(length + 1);
    char **words = calloc(length / 2 + 2, sizeof *words);
    uint16_t *wide = calloc(length + 1, sizeof *wide);
    require(text && narrow && words && wide);

    if (sn_text_widen(line, wide, length + 1) > 0)
        require(sn_text_narrow(wide, narrow, length + 1) > 0);
    const int count = sn_windows_split_command_line(memcpy(text, line, length + 1), words);
    for (int i = 0; i < count; i++)
        fuzz_read_text(words[i]);
    sn_windows_use_slashes(memcpy(text, line, length + 1));
    require(sn_windows_root_length(text) <= strlen(text));
    sn_windows_mend_name(memcpy(text, line, length + 1));
    require(length == 0 || !sn_windows_refuses_name(text, strlen(text)));
    sn_wildcard_matches(before, line);

    free(text);
    free(narrow);
    free((void *)words);
    free(wide);
}

bool fuzz_read_names(const void *bytes, size_t size)
{
    sn_arena arena = { 0 };
    bool accepted = read_listing(bytes, size, &arena);
    sn_hub_reply reply = sn_hub_reply_empty();
    const char *before = "onnx/model.onnx";
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        const char *start = (const char *)bytes + at, *end = memchr(start, '\n', size - at);
        length = end ? (size_t)(end - start) : size - at;
        const char *line = sn_arena_text(&arena, start, length);
        require(line != NULL);
        sn_hub_reply_read_line(&reply, start, length);
        require_inside(reply.commit);
        require_inside(reply.etag);
        require_inside(reply.linked_etag);
        accepted |= read_name(line, before, &arena);
        read_as_windows_does(line, before);
        before = line;
    }
    sn_arena_clear(&arena);
    return accepted || reply.status > 0;
}
