#include "formats/text/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/sys/files.h"

/* A dataset's whole COCO file may serve as labels; a model given by mistake is not text. */
#define MAX_BYTES ((size_t)1 << 30)
#define DEFAULT_MAX_DEPTH 64

static sn_status read_stream(FILE *file, char **bytes, size_t *size, sn_error *error)
{
    for (size_t capacity = 1 << 16; capacity <= MAX_BYTES; capacity *= 2) {
        char *larger = realloc(*bytes, capacity);
        if (!larger)
            return sn_fail_no_memory(error);
        *bytes = larger;
        *size += fread(larger + *size, 1, capacity - *size, file);
        if (ferror(file))
            return sn_fail(error, SN_IO, "%s", strerror(errno));
        if (*size < capacity)
            return SN_OK;
    }
    return sn_fail(error, SN_BAD_FILE, "at over 1 GiB, this is not labels or settings");
}

/* These two fill zeroed `text` up to the first fault or zero, and say whether there was none. */
static bool copy_utf8(const char *bytes, size_t size, char *text)
{
    memcpy(text, bytes, size);
    char *end = text;
    uint32_t character;
    for (int length; (length = sn_utf8_decode(end, &character)) > 0;)
        end += length;
    *end = '\0';
    return end == text + size;
}

static bool convert_utf16(const unsigned char *bytes, size_t size, char *text)
{
    const int high = bytes[0] == 0xFF;
    uint32_t lead = 0; /* the first half of a surrogate pair */
    for (size_t at = 2; at + 1 < size; at += 2) {
        const uint32_t unit = (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high];
        if (unit == 0 || (lead != 0) != (unit >> 10 == 0xDC00 >> 10))
            return false;
        if (lead)
            text += sn_utf8_encode(0x10000 + ((lead & 0x3FF) << 10) + (unit & 0x3FF), text);
        lead = unit >> 10 == 0xD800 >> 10 ? unit : 0;
        if (unit >> 11 != 0xD800 >> 11)
            text += sn_utf8_encode(unit, text);
    }
    return lead == 0 && size % 2 == 0;
}

/* Only a byte-order mark says that it is UTF-16. */
static sn_status decode(const char *bytes, size_t size, char *text, sn_error *error)
{
    const bool is_utf16 =
        size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
    if (is_utf16 ? convert_utf16((const unsigned char *)bytes, size, text)
                 : copy_utf8(bytes, size, text))
        return SN_OK;
    int line = 1;
    for (const char *at = text; *at; at++)
        line += *at == '\n';
    return sn_fail(error, SN_BAD_FILE, "line %d is not UTF-8 text; save the file as UTF-8", line);
}

sn_status sn_read_text_file(const char *path, char **out, sn_error *error)
{
    FILE *file = sn_file_open(path, "rb");
    char *bytes = NULL;
    size_t size = 0;
    *out = NULL;
    if (!file)
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    sn_status status = read_stream(file, &bytes, &size, error);
    fclose(file);
    if (status != SN_OK) {
        free(bytes);
        return status;
    }
    const size_t mark = size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    const size_t room = size + size / 2;
    char *text = calloc(room + 1, 1);
    status = text ? decode(bytes + mark, size - mark, text, error) : sn_fail_no_memory(error);
    free(bytes);
    if (status == SN_OK)
        *out = text;
    else
        free(text);
    return status;
}

size_t sn_line_break_length(const char *text)
{
    const size_t returns = text[0] == '\r' && text[1] == '\r' ? 2 : text[0] == '\r';
    return text[returns] == '\n' ? returns + 1 : text[0] != '\0';
}

char *sn_trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

sn_status sn_parse_json(const char *text, json_t **out, sn_error *error)
{
    json_error_t problem;
    *out = json_loads(text, 0, &problem);
    if (*out)
        return SN_OK;
    return sn_fail(error, SN_BAD_FILE, "line %d is not valid JSON: %s", problem.line, problem.text);
}

sn_status sn_check_depth(const char *text, int max_depth, sn_error *error)
{
    const int limit = max_depth > 0 ? max_depth : DEFAULT_MAX_DEPTH;
    bool is_quoted = false;
    for (int depth = 0; *text; text++) {
        if (is_quoted && text[0] == '\\' && text[1] != '\0')
            text++;
        else if (*text == '"' || *text == '\n')
            is_quoted = *text == '"' && !is_quoted;
        else if (!is_quoted && strchr("]}", *text))
            depth -= depth > 0;
        else if (!is_quoted && strchr("[{", *text) && ++depth > limit)
            return sn_fail(error, SN_LIMIT,
                           "it is nested more than %d deep; --max-depth raises the limit", limit);
    }
    return SN_OK;
}

sn_status sn_read_json_file(const char *path, int max_depth, json_t **out, sn_error *error)
{
    char *text;
    sn_status status = sn_read_text_file(path, &text, error);
    *out = NULL;
    if (!text)
        return status;
    status = sn_check_depth(text, max_depth, error);
    if (status == SN_OK)
        status = sn_parse_json(text, out, error);
    free(text);
    return status;
}
