#include "formats/results/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/base/map.h"
#include "core/base/memory.h"

/* File systems allow 255 bytes, and suffixes are added. */
#define LONGEST_COMPONENT 200
#define LONGEST_EXTENSION 8

struct sn_mirror {
    sn_arena arena;
    const char *base;
    sn_map owners; /* from each stem that was given out to the name that has it */
};

sn_path sn_relative_name(const char *base, const sn_record *record)
{
    sn_path name;
    const size_t cut = base && !strncmp(record->input, base, strlen(base)) ? strlen(base) : 0;
    if (record->is_frame)
        snprintf(name.text, sizeof name.text, "frame_%06" PRId64 ".jpg", record->frame);
    else
        snprintf(name.text, sizeof name.text, "%s", record->input + cut);
    return name;
}

/* Where the extension starts, or the end if there is none. */
static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    const bool is_extension = dot && dot > name && dot[-1] != '/' && !strchr(dot, '/') &&
                              strlen(dot) <= LONGEST_EXTENSION;
    return is_extension ? (size_t)(dot - name) : strlen(name);
}

/* Keeps the extension, and puts a checksum in place of what is cut. */
static sn_path shorten(const char *name)
{
    sn_path path;
    if (strlen(name) <= LONGEST_COMPONENT) {
        snprintf(path.text, sizeof path.text, "%s", name);
        return path;
    }
    int kept = LONGEST_COMPONENT - 2 * LONGEST_EXTENSION - 1;
    while (kept > 0 && (name[kept] & 0xC0) == 0x80)
        kept--;
    snprintf(path.text, sizeof path.text, "%.*s~%08lx%s", kept, name,
             crc32_z(0, (const Bytef *)name, strlen(name)), name + stem_length(name));
    return path;
}

sn_path sn_path_component(const char *text)
{
    sn_path name = shorten(*text ? text : "_");
    for (char *at = name.text; *at; at++) {
        /* Memory cards and Windows refuse the punctuation. */
        const bool is_refused = (unsigned char)*at < ' ' || strchr("/\\:*?\"<>|\x7F", *at);
        if (is_refused || (*at == '.' && (at == name.text || !at[1])))
            *at = '_';
    }
    return name;
}

sn_path sn_mirror_name(const sn_mirror *mirror, const sn_record *record)
{
    sn_path relative = sn_relative_name(mirror->base, record);
    sn_path name = { "" };
    char *rest;
    for (char *part = strtok_r(relative.text, "/", &rest); part;
         part = strtok_r(NULL, "/", &rest)) {
        const size_t length = strlen(name.text);
        if (strcmp(part, ".") != 0)
            snprintf(name.text + length, sizeof name.text - length, "%s%.*s", length > 0 ? "/" : "",
                     LONGEST_COMPONENT, strcmp(part, "..") == 0 ? "__" : shorten(part).text);
    }
    return name;
}

sn_status sn_mirror_stem(sn_mirror *mirror, const sn_record *record, sn_path *out, sn_error *error)
{
    const sn_path name = sn_mirror_name(mirror, record);
    *out = name;
    out->text[stem_length(name.text)] = '\0';
    if (record->is_frame)
        return SN_OK;

    const char *owner;
    for (int attempt = 0; (owner = sn_map_get_name(&mirror->owners, out->text)); attempt++) {
        if (strcmp(owner, name.text) == 0)
            return SN_OK;
        const size_t length = strlen(name.text);
        *out = name;
        if (attempt > 0 && length + 16 > sizeof out->text)
            return sn_fail(error, SN_LIMIT, "%s: the name is too long", record->input);
        if (attempt > 0)
            snprintf(out->text + length, sizeof out->text - length, "~%d", attempt);
    }
    char *stored = sn_arena_format(&mirror->arena, "%s", name.text);
    const size_t length = strlen(out->text);
    const char *key =
        length <= strlen(name.text) ? stored : sn_arena_format(&mirror->arena, "%s", out->text);
    if (!stored || !key || !sn_map_put(&mirror->owners, &mirror->arena, key, length, stored))
        return sn_fail_no_memory(error);
    return SN_OK;
}

sn_status sn_mirror_create(const char *base, sn_mirror **out, sn_error *error)
{
    *out = calloc(1, sizeof **out);
    if (*out)
        (*out)->base = sn_arena_format(&(*out)->arena, "%s", base ? base : "");
    if (*out && (*out)->base)
        return SN_OK;
    sn_mirror_destroy(*out);
    *out = NULL;
    return sn_fail_no_memory(error);
}

void sn_mirror_destroy(sn_mirror *mirror)
{
    if (mirror)
        sn_arena_clear(&mirror->arena);
    free(mirror);
}
