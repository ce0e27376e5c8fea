#include "cli/common/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/terminal/print.h"

const char *names_at(const name_list *names, int64_t index)
{
    return names->text + names->starts[index];
}

bool names_add(name_list *names, const char *name)
{
    const size_t size = strlen(name) + 1;
    if (names->text_size + size > names->text_capacity) {
        const size_t capacity = 2 * (names->text_size + size);
        char *text = realloc(names->text, capacity);
        if (!text)
            return false;
        names->text = text;
        names->text_capacity = capacity;
    }
    if ((size_t)names->count == names->capacity) {
        const size_t capacity = 2 * names->capacity + 16;
        size_t *starts = realloc(names->starts, capacity * sizeof *starts);
        if (!starts)
            return false;
        names->starts = starts;
        names->capacity = capacity;
    }
    memcpy(names->text + names->text_size, name, size);
    names->starts[names->count++] = names->text_size;
    names->text_size += size;
    return true;
}

bool names_add_each(name_list *names, const char *list)
{
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ",");
        while (list[length - 1] == ' ')
            length--;
        if (!names_add(names, path_format("%.*s", (int)length, list).text))
            return false;
        list += length;
    }
    return true;
}

static int compare_names(const void *a, const void *b, void *text)
{
    return strcmp((char *)text + *(const size_t *)a, (char *)text + *(const size_t *)b);
}

void names_sort_from(name_list *names, int64_t first)
{
    if (first < names->count)
        qsort_r(names->starts + first, (size_t)(names->count - first), sizeof *names->starts,
                compare_names, names->text);
}

void names_release(name_list *names)
{
    free(names->text);
    free(names->starts);
    *names = (name_list){ 0 };
}

exit_status list_reader_open(const cli_options *options, list_reader *reader)
{
    const char *path = options_text(options, "list", "-");
    *reader = (list_reader){
        .stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb"),
        .path = path,
        .separator = options_has(options, "null") ? '\0' : '\n',
    };
    return reader->stream ? EXIT_OK : usage_error("--list %s: %s", path, strerror(errno));
}

exit_status list_reader_next(list_reader *reader, const char **name)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *name = NULL;
    ssize_t length;
    while ((length = getdelim(&reader->line, &reader->capacity, reader->separator,
                              reader->stream)) > 0) {
        char *line = reader->line;
        length -= line[length - 1] == reader->separator;
        if (reader->separator == '\n' && length > 0 && line[length - 1] == '\r')
            length--;
        line[length] = '\0';
        if (strlen(line) != (size_t)length)
            return usage_error("--list %s holds NUL bytes; add -0 if they separate its names, or "
                               "save it as UTF-8",
                               reader->path);
        if (!reader->has_started && strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
            line += strlen(byte_order_mark);
        reader->has_started = true;
        if (line[strspn(line, " \t")]) {
            *name = line;
            reader->has_names = true;
            return EXIT_OK;
        }
    }
    if (!feof(reader->stream))
        return usage_error("--list %s: %s", reader->path, strerror(errno));
    return reader->has_names ? EXIT_OK
                             : usage_error("--list %s is empty: it names no images", reader->path);
}

void list_reader_close(list_reader *reader)
{
    if (reader->stream && reader->stream != stdin)
        fclose(reader->stream);
    free(reader->line);
    *reader = (list_reader){ 0 };
}

static exit_status add_list(const cli_options *options, name_list *names)
{
    list_reader reader;
    exit_status status = list_reader_open(options, &reader);
    const char *name;
    while (status == EXIT_OK && (status = list_reader_next(&reader, &name)) == EXIT_OK && name)
        status = names_add(names, name) ? EXIT_OK : report_no_memory();
    list_reader_close(&reader);
    return status;
}

exit_status sources_collect(const cli_options *options, int first_operand, folder_search *search,
                            name_list *names)
{
    exit_status status = EXIT_OK;
    for (int i = first_operand; i < options->operand_count && status == EXIT_OK; i++) {
        const char *operand = options->operands[i];
        const int64_t count_before = names->count;
        if (is_folder(operand))
            status = sources_add_folder(names, operand, search);
        else if (!names_add(names, operand))
            status = report_no_memory();
        /* It may be where a drive should have been mounted. The caller refuses a lone one. */
        const bool has_company =
            options->operand_count > first_operand + 1 || options_has(options, "list");
        if (status == EXIT_OK && names->count == count_before && has_company)
            print_warning("no images in %s", operand);
    }
    return status == EXIT_OK && options_has(options, "list") ? add_list(options, names) : status;
}
