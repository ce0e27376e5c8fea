/* The list of labels, and telling the forms of label files apart. */
#include "formats/labels/labels.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/labels/python.h"
#include "formats/labels/text.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
#define SYNSET_LENGTH 9

sn_label_list *sn_label_list_create(void)
{
    return calloc(1, sizeof(sn_label_list));
}

void sn_label_list_destroy(sn_label_list *list)
{
    if (!list)
        return;
    sn_label_list_destroy(list->other_reading);
    sn_arena_clear(&list->arena);
    free(list);
}

sn_label_list *sn_label_list_add_reading(sn_label_list *list)
{
    while (list->other_reading)
        list = list->other_reading;
    return list->other_reading = sn_label_list_create();
}

static bool reserve(sn_label_list *list, int count)
{
    if (count <= list->capacity)
        return true;
    const int capacity = (int)sn_max(count, 2 * list->capacity + 16);
    const char **names = sn_arena_array(&list->arena, capacity, sizeof *names);
    const char **synsets = sn_arena_array(&list->arena, capacity, sizeof *synsets);
    if (!names || !synsets)
        return false;
    for (int i = 0; i < list->labels.count; i++) {
        names[i] = list->names[i];
        synsets[i] = list->synsets[i];
    }
    list->labels.names = list->names = names;
    list->synsets = synsets;
    list->capacity = capacity;
    return true;
}

static bool begins_with_synset(const char *text)
{
    return text[0] == 'n' && strspn(text + 1, DIGITS) == SYNSET_LENGTH - 1 &&
           strchr(" \t,;:", text[SYNSET_LENGTH]);
}

sn_status sn_label_list_set(sn_label_list *list, int64_t index, const char *name, sn_error *error)
{
    if (index < 0 || index >= SN_MAX_LABELS)
        return sn_fail(error, SN_BAD_FILE, "class numbers go from 0 to %d", SN_MAX_LABELS - 1);
    if (!reserve(list, (int)index + 1))
        return sn_fail_no_memory(error);
    list->labels.count = (int)sn_max(list->labels.count, index + 1);
    if (!name || name[0] == '\0')
        return SN_OK;
    if (list->names[index])
        return sn_fail(error, SN_BAD_FILE, "class %lld is named twice, as \"%s\" and \"%s\"",
                       (long long)index, list->names[index], name);
    if (begins_with_synset(name)) {
        const char *rest = name + SYNSET_LENGTH + strspn(name + SYNSET_LENGTH, " \t,;:");
        list->synsets[index] = sn_arena_text(&list->arena, name, SYNSET_LENGTH);
        name = rest[0] != '\0' ? rest : name;
    }
    list->names[index] = sn_arena_text(&list->arena, name, strlen(name));
    return list->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

void sn_label_list_prepend(sn_label_list *list, const char *name)
{
    const size_t size = (size_t)list->labels.count * sizeof *list->names;
    if (!reserve(list, list->labels.count + 1))
        return;
    memmove(list->names + 1, list->names, size);
    memmove(list->synsets + 1, list->synsets, size);
    list->names[0] = name;
    list->synsets[0] = NULL;
    list->labels.count++;
}

void sn_label_list_drop_first(sn_label_list *list)
{
    list->labels.names = ++list->names;
    list->synsets++;
    list->labels.count--;
    list->capacity--;
}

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

/* Whether `text` is one of the words, whatever its case and whatever separates its parts. */
static bool is_title(const char *text, const char *spaced_words)
{
    char word[40] = " ";
    size_t length = 1;
    for (; *text && length < sizeof word - 2; text++)
        if (!strchr(" _-", *text))
            word[length++] = *text;
    word[length] = ' ';
    return *text == '\0' && length > 1 && strcasestr(spaced_words, word);
}

bool sn_is_name_title(const char *text)
{
    return is_title(text, " name names label labels class classes classname classnames labelname "
                          "labelnames displayname category categories categoryname id2label "
                          "detectioncategories species ");
}

bool sn_is_number_title(const char *text)
{
    return is_title(text,
                    " id index idx number no # classid classindex classidx labelid labelindex "
                    "labelidx categoryid ");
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

static sn_status read_any(const char *text, sn_label_list *list, sn_error *error)
{
    const char *start = text + strspn(text, BLANKS);
    if (strncasecmp(start, "<!doctype", 9) == 0 || strncasecmp(start, "<html", 5) == 0)
        return sn_fail(error, SN_BAD_FILE, "this is a web page, not labels; download the raw file");
    if (start[0] != '\0' && is_bracketed(start))
        return read_bracketed(start, list, error);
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

sn_status sn_label_list_load(const char *path, int max_depth, sn_label_list **out, sn_error *error)
{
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

/* ---- The public interface ---- */

sn_status sn_labels_load(const char *path, sn_labels **out, sn_error *error)
{
    sn_label_list *list;
    const sn_status status = sn_label_list_load(path, 0, &list, error);
    *out = list ? &list->labels : NULL;
    return status;
}

void sn_labels_destroy(sn_labels *labels)
{
    sn_label_list_destroy((sn_label_list *)labels);
}

const char *sn_labels_synset(const sn_labels *labels, int index)
{
    const sn_label_list *list = (const sn_label_list *)labels;
    return list->synsets && index >= 0 && index < labels->count ? list->synsets[index] : NULL;
}
