/* A list of names. On stdin it is a source of its own, whose names are answered as they come. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/files.h"
#include "formats/image/pages.h"
#include "formats/jobs/sources/source.h"

typedef struct {
    FILE *stream;
    char *line;
    size_t capacity;
    char *rest; /* of `line`, which CRs may divide into several names; NULL once it is used up */
    bool has_started, has_names;
    const char *file; /* the latest name */
    int page_count, pages_given;
} list_reader;

/* Leaves `rest` NULL at the end of the stream. */
static sn_status read_line(list_reader *reader, const sn_source_options *wanted, sn_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char separator = wanted->ends_with_nul ? '\0' : '\n';
    ssize_t length = getdelim(&reader->line, &reader->capacity, separator, reader->stream);
    if (length <= 0)
        return SN_OK;
    char *line = reader->line;
    length -= line[length - 1] == separator;
    line[length] = '\0';
    if (strlen(line) != (size_t)length)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--list %s holds NUL bytes; add -0 if they separate its names, or save it "
                       "as UTF-8",
                       wanted->list);
    if (!reader->has_started && strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    reader->has_started = true;
    reader->rest = line;
    return SN_OK;
}

/* `name` is NULL at the end, and valid until the next call. A list without names is an error. */
static sn_status read_name(list_reader *reader, const sn_source_options *wanted, const char **name,
                           sn_error *error)
{
    *name = NULL;
    for (;;) {
        if (!reader->rest && read_line(reader, wanted, error) != SN_OK)
            return error->status;
        char *line = reader->rest;
        if (!line)
            break;
        reader->rest = wanted->ends_with_nul ? NULL : strchr(line, '\r');
        if (reader->rest)
            *reader->rest++ = '\0';
        if (line[strspn(line, " \t")]) {
            sn_path_use_slashes(line);
            *name = line;
            reader->has_names = true;
            return SN_OK;
        }
    }
    if (!feof(reader->stream))
        return sn_fail(error, SN_BAD_ARGUMENT, "--list %s: %s", wanted->list, strerror(errno));
    if (!reader->has_names)
        return sn_fail(error, SN_BAD_ARGUMENT, "--list %s is empty: it names no images",
                       wanted->list);
    return SN_OK;
}

sn_status sn_source_add_list(sn_image_source *source, sn_error *error)
{
    const char *path = source->wanted.list, *name;
    list_reader reader = { .stream = strcmp(path, "-") == 0 ? stdin : sn_file_open(path, "rb") };
    if (!reader.stream)
        return sn_fail(error, SN_BAD_ARGUMENT, "--list %s: %s", path, strerror(errno));
    sn_status status;
    do {
        status = read_name(&reader, &source->wanted, &name, error);
        if (name && !sn_names_add(&source->names, name))
            status = sn_fail_no_memory(error);
    } while (status == SN_OK && name);
    if (reader.stream != stdin)
        fclose(reader.stream);
    free(reader.line);
    return status;
}

static bool accepts(const sn_source_options *wanted)
{
    return wanted->list && strcmp(wanted->list, "-") == 0 && wanted->operand_count == 0 &&
           !wanted->needs_all_names;
}

static bool next_name(sn_sample_source *samples, sn_sample *sample)
{
    const sn_image_source *source = (const sn_image_source *)samples;
    list_reader *reader = source->reader;
    if (reader->pages_given == reader->page_count) {
        reader->file = NULL;
        if (reader->stream &&
            read_name(reader, &source->wanted, &reader->file, &sample->failure) != SN_OK) {
            reader->stream = NULL;
            sample->is_fatal = true;
        }
        const bool may_have_pages = reader->file && source->wanted.takes_pages;
        reader->page_count = may_have_pages ? sn_count_pages(reader->file) : 1;
        reader->pages_given = 0;
    }
    const sn_path page = sn_page_name(reader->file ? reader->file : "", ++reader->pages_given);
    const char *name = reader->page_count > 1 ? page.text : reader->file;
    if (name)
        sn_sample_keep_bytes(sample, name, strlen(name) + 1);
    sample->name = sample->bytes;
    return name || sample->is_fatal;
}

static sn_status open_list(sn_image_source *source, sn_error *error)
{
    list_reader *reader = source->reader = calloc(1, sizeof *reader);
    if (!reader)
        return sn_fail_no_memory(error);
    reader->stream = stdin;
    source->samples.next = next_name;
    source->samples.is_live = true;
    return SN_OK;
}

static void close_list(void *reader)
{
    free(((list_reader *)reader)->line);
    free(reader);
}

const sn_source_kind sn_source_live_list = {
    .is_stream = true,
    .accepts = accepts,
    .open = open_list,
    .close = close_list,
};
