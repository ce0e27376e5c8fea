#include "formats/hub/name.h"

#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/sys/path.h"
#include "core/sys/windows_names.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define FORM SN_HUB_PREFIX "OWNER/NAME[/FILE][@REVISION]"

enum { LONGEST_ID = 96, LONGEST_PART = 255, LONGEST_PATH = 900 };

/* What follows `prefix`, or NULL if `text` does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* ---- Paths ---- */

/* The strictest rules hold everywhere. That against a final dot also covers "." and "..". */
static bool is_safe_part(const char *part, size_t length)
{
    return length > 0 && length <= LONGEST_PART && !sn_windows_refuses_name(part, length);
}

static bool is_printable(const char *text)
{
    while (*text) {
        uint32_t character;
        const int length = sn_utf8_decode(text, &character);
        if (length == 0 || character < ' ' || (character >= 0x7f && character < 0xa0))
            return false;
        text += length;
    }
    return true;
}

bool sn_hub_is_safe_path(const char *path)
{
    if (strlen(path) > LONGEST_PATH || !is_printable(path))
        return false;
    for (const char *part = path;; part++) {
        const size_t length = strcspn(part, "/");
        if (!is_safe_part(part, length))
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

const char *sn_hub_join(sn_arena *arena, const char *from, const char *relative)
{
    const char *slash = strrchr(from, '/');
    size_t kept = slash ? (size_t)(slash - from) + 1 : 0;
    while (after(relative, "./") || after(relative, "../")) {
        if (after(relative, "../")) {
            if (kept == 0)
                return NULL;
            do
                kept--;
            while (kept > 0 && from[kept - 1] != '/');
        }
        relative = strchr(relative, '/') + 1;
    }
    const char *path = sn_arena_format(arena, "%.*s%s", (int)kept, from, relative);
    return path && sn_hub_is_safe_path(path) ? path : NULL;
}

bool sn_hub_is_hex(const char *text, size_t length)
{
    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

const char *sn_hub_escape(sn_arena *arena, const char *text, bool keeps_slashes)
{
    char *escaped = sn_arena_alloc(arena, 3 * strlen(text) + 1);
    for (char *end = escaped; escaped && *text; text++) {
        if (strchr(LETTERS_AND_DIGITS "-._~", *text) || (*text == '/' && keeps_slashes))
            *end++ = *text;
        else
            end += snprintf(end, sizeof "%00", "%%%02X", (unsigned char)*text);
    }
    return escaped;
}

/* ---- Names ---- */

bool sn_hub_is_name(const char *text)
{
    return after(text, SN_HUB_PREFIX) != NULL;
}

/* An owner or a name, by the Hub's rules. The cache joins the two with "--". */
static bool is_id(const char *text)
{
    const size_t length = strlen(text);
    return length > 0 && length <= LONGEST_ID && strspn(text, LETTERS_AND_DIGITS "_-.") == length &&
           !strchr("-.", text[0]) && !strchr("-.", text[length - 1]) && !strstr(text, "--") &&
           !strstr(text, "..");
}

/* Ends `text` at the first `mark`, and returns what follows; NULL if there is no such mark. */
static char *cut_at(char *text, char mark)
{
    char *found = strchr(text, mark);
    if (found)
        *found++ = '\0';
    return found;
}

sn_status sn_hub_name_parse(const char *text, sn_arena *arena, sn_hub_name *out, sn_error *error)
{
    const char *rest = after(text, SN_HUB_PREFIX);
    char *owner = sn_arena_format(arena, "%s", rest ? rest : "");
    if (!owner)
        return sn_fail_no_memory(error);
    const char *revision = cut_at(owner, '@');
    char *name = cut_at(owner, '/');
    char *file = name ? cut_at(name, '/') : NULL;
    if (file && sn_path_ends_with(file, "/"))
        file[strlen(file) - 1] = '\0';

    if (!name || !is_id(owner) || !is_id(name))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "a model on the Hub is named " FORM
                       ", where OWNER and NAME are letters and digits, with single - _ or . "
                       "between them");
    if (file && *file && !sn_hub_is_safe_path(file))
        return sn_fail(error, SN_BAD_ARGUMENT, "'%s' cannot be a file of a repository", file);
    if (revision && sn_path_ends_with(revision, ".onnx"))
        return sn_fail(error, SN_BAD_ARGUMENT, "the revision comes last: " FORM);
    if (revision && !sn_hub_is_safe_path(revision))
        return sn_fail(error, SN_BAD_ARGUMENT, "'%s' cannot be a branch, a tag or a commit",
                       revision);
    *out = (sn_hub_name){
        .repository = sn_arena_format(arena, "%s/%s", owner, name),
        .file = file ? file : "",
        .revision = revision ? revision : "main",
    };
    return out->repository ? SN_OK : sn_fail_no_memory(error);
}

const char *sn_hub_name_for_address(const char *text, sn_arena *arena)
{
    if (after(text, SN_HUB_PREFIX "//"))
        return sn_arena_format(arena, SN_HUB_PREFIX "%s", after(text, SN_HUB_PREFIX "//"));
    const char *path = after(text, "https://huggingface.co/");
    /* OWNER/NAME, and perhaps /blob/REVISION/FILE or the like. */
    char *owner = path ? sn_arena_text(arena, path, strcspn(path, "?#")) : NULL;
    char *name = owner ? cut_at(owner, '/') : NULL;
    if (!name)
        return NULL;
    char *view = cut_at(name, '/');
    char *revision = view ? cut_at(view, '/') : NULL;
    const char *file = revision ? cut_at(revision, '/') : NULL;
    const bool shows_revision = revision && strcmp(revision, "main") != 0;
    return sn_arena_format(arena, SN_HUB_PREFIX "%s/%s%s%s%s%s", owner, name, file ? "/" : "",
                           file ? file : "", shows_revision ? "@" : "",
                           shows_revision ? revision : "");
}
