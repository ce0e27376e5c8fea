#include "formats/results/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/sys/digest.h"
#include "core/sys/path_map.h"
#include "formats/image/pages.h"

/* File systems allow 255 bytes, and suffixes are added. */
#define LONGEST_COMPONENT 200
#define LONGEST_EXTENSION 8

struct sn_mirror {
    sn_arena arena;
    const char *base;
    sn_map given[SN_MIRROR_IMAGE + 1]; /* for each kind, from a name to its holder */
};

typedef struct {
    uint64_t input; /* see identify */
    int64_t number;
    char name[];
} holder;

sn_path sn_relative_name(const char *base, const sn_record *record)
{
    sn_path name;
    const size_t cut = base && !strncmp(record->input, base, strlen(base)) ? strlen(base) : 0;
    if (sn_record_is_of_video(record))
        snprintf(name.text, sizeof name.text, "%s_%06" PRId64 ".jpg", record->input + cut,
                 record->frame);
    else if (record->is_frame)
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
    sn_path_mend_name(&name);
    return name;
}

static sn_path mirrored_name(const sn_mirror *mirror, const sn_record *record)
{
    sn_path relative = sn_relative_name(mirror->base, record);
    const sn_file_page page = sn_page_from_name(relative.text);
    if (page.number > 0) {
        const char *file = page.file.text;
        relative = sn_path_format("%.*s-page%03d%s", (int)stem_length(file), file, page.number,
                                  file + stem_length(file));
    }
    sn_path name = { "" };
    char *rest;
    for (char *part = strtok_r(relative.text, "/", &rest); part;
         part = strtok_r(NULL, "/", &rest)) {
        const size_t length = strlen(name.text);
        if (strcmp(part, ".") == 0)
            continue;
        sn_path component = shorten(strcmp(part, "..") == 0 ? "__" : part);
        sn_path_mend_name(&component);
        snprintf(name.text + length, sizeof name.text - length, "%s%.*s", length > 0 ? "/" : "",
                 LONGEST_COMPONENT + 1, component.text);
    }
    return name;
}

/* The same for "a/1.jpg" and "./a//1.jpg". */
static uint64_t identify(const char *input)
{
    uint64_t digest = input[0] == '/';
    for (input += strspn(input, "/"); *input; input += strspn(input, "/")) {
        const size_t length = strcspn(input, "/");
        if (length > 1 || input[0] != '.')
            digest = sn_digest_bytes(digest, input, length);
        input += length;
    }
    return digest;
}

/* False if it is too long. */
static bool propose(sn_mirror_kind kind, const char *name, int attempt, sn_path *out)
{
    const size_t size = sizeof out->text;
    const int stem = (int)stem_length(name);
    const char *extension = name + stem;
    const char *usual = kind == SN_MIRROR_VIDEO ? ".mp4" : ".png";
    const bool is_jpeg = !strcasecmp(extension, ".jpg") || !strcasecmp(extension, ".jpeg");
    const bool can_keep_name = kind == SN_MIRROR_FILE || !strcasecmp(extension, usual) ||
                               (is_jpeg && kind == SN_MIRROR_IMAGE);
    int length;
    if (kind != SN_MIRROR_STEM && attempt == 0)
        length = snprintf(out->text, size, "%s%s", name, can_keep_name ? "" : usual);
    else if (kind != SN_MIRROR_STEM)
        length =
            snprintf(out->text, size, "%s~%d%s", name, attempt, can_keep_name ? extension : usual);
    else if (attempt <= 1)
        length = snprintf(out->text, size, "%.*s%s", stem, name, attempt == 0 ? "" : extension);
    else
        length = snprintf(out->text, size, "%s~%d", name, attempt - 1);
    return (size_t)length < size;
}

sn_status sn_mirror_claim(sn_mirror *mirror, sn_mirror_kind kind, const sn_record *record,
                          int64_t *number, sn_path *out, sn_error *error)
{
    const sn_path name = mirrored_name(mirror, record);
    const uint64_t input = identify(record->input);
    const holder *taken = NULL;
    for (int attempt = 0; attempt == 0 || (taken && taken->input != input); attempt++) {
        if (!propose(kind, name.text, attempt, out))
            return sn_fail(error, SN_LIMIT, "%s: the name is too long", record->input);
        taken = sn_path_map_get_name(&mirror->given[kind], out->text);
    }
    if (taken)
        *number = taken->number;
    if (taken || record->is_frame)
        return SN_OK;

    const size_t size = strlen(out->text) + 1;
    holder *added = sn_arena_alloc(&mirror->arena, sizeof *added + size);
    if (!added)
        return sn_fail_no_memory(error);
    *added = (holder){ input, *number };
    memcpy(added->name, out->text, size);
    return sn_path_map_put_name(&mirror->given[kind], &mirror->arena, added->name, added)
               ? SN_OK
               : sn_fail_no_memory(error);
}

bool sn_mirror_has_stem(const sn_mirror *mirror, const char *stem)
{
    return sn_path_map_get_name(&mirror->given[SN_MIRROR_STEM], stem) != NULL;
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
