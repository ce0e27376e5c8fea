/* Telling the forms of label files apart. */
#include "formats/labels/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/sys/files.h"
#include "formats/labels/built_in.h"
#include "formats/labels/python.h"
#include "formats/text/file.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

bool sn_is_permutation(const int64_t *numbers, int64_t count, int first, sn_arena *scratch)
{
    bool *is_taken = sn_arena_array(scratch, count, sizeof *is_taken);
    for (int64_t i = 0; numbers && is_taken && i < count; i++) {
        const int64_t place = numbers[i] - first;
        if (place < 0 || place >= count || is_taken[place])
            return false;
        is_taken[place] = true;
    }
    return numbers && is_taken;
}

int64_t sn_class_number(const char *text)
{
    const size_t digits = strspn(text, DIGITS);
    /* A spreadsheet or a data frame may have made it "3.0". */
    const bool is_whole = text[digits] == '\0' || strcmp(text + digits, ".0") == 0;
    return digits > 0 && digits <= 9 && is_whole ? strtoll(text, NULL, 10) : -1;
}

/* ---- Telling the forms apart ---- */

static const char *next_line(const char *line)
{
    const size_t length = strcspn(line, "\r\n");
    return line[length] != '\0' ? line + length + 1 : NULL;
}

/* An alphabet may start with a bracket too, but it has nothing else on its first two lines. */
static bool is_bracketed(const char *text)
{
    const char *inside = text + 1 + strspn(text + 1, BLANKS);
    /* Python may write u'text' or b'bytes'. */
    inside += (inside[0] == 'u' || inside[0] == 'b') && (inside[1] == '\'' || inside[1] == '"');
    if (text[0] == '{')
        return strcspn(inside, "\r\n") > 1;
    return text[0] == '[' && inside[0] != '\0' && strchr("\"'{[", inside[0]) &&
           (strcspn(inside, "\r\n") > 1 || inside[0] == '{' || inside[0] == '[');
}

static bool has_line_starting(const char *text, const char *word, char then)
{
    for (const char *line = text; line; line = next_line(line)) {
        const char *at = line + strspn(line, " \t");
        at += *at == '"' || *at == '\'';
        if (strncasecmp(at, word, strlen(word)) != 0)
            continue;
        at += strlen(word);
        if (at[strspn(at, "\"' \t")] == then)
            return true;
    }
    return false;
}

/* Protocol buffers write "item {", "item: {" or "item <". */
static bool is_label_map(const char *text)
{
    if (has_line_starting(text, "item", '{'))
        return true;
    const bool has_items = has_line_starting(text, "item", '<') ||
                           (has_line_starting(text, "item", ':') && strpbrk(text, "{<"));
    return has_items && strstr(text, "id:");
}

static bool is_yaml_list(const char *text)
{
    const char *line = text;
    while (line && (strchr("#\r\n", line[0]) || strncmp(line, "---", 3) == 0))
        line = next_line(line);
    return line && strncmp(line, "- ", 2) == 0 && !strchr(BLANKS, line[2]);
}

static sn_status read_bracketed(const char *text, sn_label_list *list, sn_error *error)
{
    json_t *names = NULL;
    if (sn_parse_json(text, &names, error) != SN_OK)
        names = sn_parse_python(text);
    if (!names) {
        /* It may be YAML's flow style; if not, JSON's complaint is the one to give. */
        sn_error ignored;
        return sn_read_yaml_labels(text, list, &ignored) == SN_OK ? SN_OK : error->status;
    }
    const sn_status status = sn_read_json_labels(names, list, error);
    json_decref(names);
    return status;
}

/* The value of a line of Python such as `CLASSES = (`, or NULL. */
static const char *assigned_value(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    at += strspn(at, " ");
    if (at == text || *at != '=')
        return NULL;
    at += 1 + strspn(at + 1, " ");
    return *at != '\0' && strchr("[({", *at) ? at : NULL;
}

static sn_status read_python(const char *value, sn_label_list *list, sn_error *error)
{
    json_t *names = sn_parse_python(value);
    if (!names)
        return sn_fail(error, SN_BAD_FILE, "this Python holds more than a list of names");
    const sn_status status = sn_read_json_labels(names, list, error);
    json_decref(names);
    return status;
}

static sn_status read_any(const char *text, sn_label_list *list, sn_error *error)
{
    const char *start = text + strspn(text, BLANKS);
    if (strncasecmp(start, "<!doctype", 9) == 0 || strncasecmp(start, "<html", 5) == 0)
        return sn_fail(error, SN_BAD_FILE, "this is a web page, not labels; download the raw file");
    if (start[0] != '\0' && is_bracketed(start))
        return read_bracketed(start, list, error);
    if (assigned_value(start))
        return read_python(assigned_value(start), list, error);
    if (has_line_starting(text, "names", ':') || is_yaml_list(text))
        return sn_read_yaml_labels(text, list, error);
    if (is_label_map(text))
        return sn_read_pbtxt_labels(text, list, error);
    if (has_line_starting(text, "train", ':') && has_line_starting(text, "val", ':'))
        return sn_fail(error, SN_BAD_FILE, "this dataset has no `names:`");
    return sn_read_label_lines(text, list, error);
}

static sn_status hand_over(sn_label_list *list, sn_status status, sn_label_list **out,
                           sn_error *error)
{
    if (status == SN_OK && list->labels.count == 0)
        status = sn_fail(error, SN_BAD_FILE, "it holds no labels");
    if (status != SN_OK)
        sn_label_list_destroy(list);
    *out = status == SN_OK ? list : NULL;
    return status;
}

sn_status sn_label_list_parse(const char *text, int max_depth, sn_label_list **out, sn_error *error)
{
    *out = NULL;
    if (sn_check_depth(text, max_depth, error) != SN_OK)
        return error->status;
    sn_label_list *list = sn_label_list_create();
    return list ? hand_over(list, read_any(text, list, error), out, error)
                : sn_fail_no_memory(error);
}

sn_status sn_label_list_from_json(const json_t *names, sn_label_list **out, sn_error *error)
{
    sn_label_list *list = sn_label_list_create();
    *out = NULL;
    return list ? hand_over(list, sn_read_json_labels(names, list, error), out, error)
                : sn_fail_no_memory(error);
}

/* Undoes what copying from a page adds: Markdown's fences, `//` comments and no-break spaces. Lines
 * keep their numbers. */
static void tidy(char *text)
{
    char *out = text;
    bool is_indent = true;
    for (const char *in = text; *in;) {
        if (is_indent && (strncmp(in, "```", 3) == 0 || strncmp(in, "// ", 3) == 0)) {
            in += strcspn(in, "\r\n");
        } else if (strncmp(in, "\xC2\xA0", 2) == 0) {
            in += 2;
            *out++ = ' ';
        } else {
            is_indent = *in == '\n' || *in == '\r' || (is_indent && *in == ' ');
            *out++ = *in++;
        }
    }
    *out = '\0';
}

sn_status sn_label_list_built_in(const char *name, sn_label_list **out, sn_error *error)
{
    sn_label_list *list = sn_label_list_create();
    *out = NULL;
    return list ? hand_over(list, sn_read_built_in_labels(name, list, error), out, error)
                : sn_fail_no_memory(error);
}

sn_status sn_label_list_load(const char *path, int max_depth, sn_label_list **out, sn_error *error)
{
    /* A folder of that name is likely to be the dataset itself. */
    if (sn_names_built_in_labels(path) && sn_file_examine(path).kind != SN_FILE_REGULAR)
        return sn_label_list_built_in(path, out, error);
    char *text;
    sn_status status = sn_read_text_file(path, &text, error);
    *out = NULL;
    if (status == SN_OK) {
        tidy(text);
        status = sn_label_list_parse(text, max_depth, out, error);
    }
    free(text);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

sn_status sn_labels_load(const char *path, sn_labels **out, sn_error *error)
{
    sn_label_list *list;
    const sn_status status = sn_label_list_load(path, 0, &list, error);
    *out = list ? &list->labels : NULL;
    return status;
}
