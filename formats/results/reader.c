/* Cuts a file into its top-level objects and parses one at a time, because the tree of a whole
 * file of half a million records would not fit in memory. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/results/parse.h"

struct sn_results_reader {
    FILE *stream;
    const char *name;
    char *own_name; /* set if the reader opened the stream */
    sn_results_read_options options;
    int64_t line;
    bool in_array, has_array, is_coco;

    char *text; /* of the object at hand */
    size_t size, capacity;
    json_t *ahead; /* the COCO entry that ended the last record */
    sn_record record;
    sn_result *owner;
};

sn_status sn_results_reader_create_over(FILE *stream, const char *name,
                                        const sn_results_read_options *options,
                                        sn_results_reader **out, sn_error *error)
{
    sn_results_reader *reader = *out = malloc(sizeof *reader);
    if (!reader)
        return sn_fail_no_memory(error);
    *reader = (sn_results_reader){ .stream = stream, .name = name, .line = 1 };
    if (options)
        reader->options = *options;
    if (reader->options.max_depth <= 0)
        reader->options.max_depth = SN_DEFAULT_MAX_RESULTS_DEPTH;
    return SN_OK;
}

sn_status sn_results_reader_create(const char *path, const sn_results_read_options *options,
                                   sn_results_reader **out, sn_error *error)
{
    *out = NULL;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));
    char *name = strdup(path);
    if (name)
        sn_results_reader_create_over(stream, name, options, out, error);
    if (!*out) {
        free(name);
        fclose(stream);
        return sn_fail_no_memory(error);
    }
    (*out)->own_name = name;
    return SN_OK;
}

static void drop_record(sn_results_reader *reader)
{
    const bool was_taken = !reader->record.result && !reader->record.error;
    if (!was_taken)
        sn_result_destroy(reader->owner);
    reader->owner = NULL;
    reader->record = (sn_record){ 0 };
}

void sn_results_reader_destroy(sn_results_reader *reader)
{
    if (!reader)
        return;
    drop_record(reader);
    json_decref(reader->ahead);
    if (reader->own_name)
        fclose(reader->stream);
    free(reader->own_name);
    free(reader->text);
    free(reader);
}

sn_results_format sn_results_reader_format(const sn_results_reader *reader)
{
    if (reader->is_coco)
        return SN_RESULTS_COCO;
    return reader->has_array ? SN_RESULTS_JSON : SN_RESULTS_JSONL;
}

static int next_byte(sn_results_reader *reader)
{
    const int byte = getc_unlocked(reader->stream);
    reader->line += byte == '\n';
    return byte;
}

static sn_status fail_at_end(const sn_results_reader *reader, sn_error *error)
{
    if (ferror(reader->stream))
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    return sn_fail(error, SN_BAD_FILE, "the file ends early; was its run interrupted?");
}

/* Passes over what lies between objects, up to and including the next opening brace. */
static sn_status find_object(sn_results_reader *reader, bool *found, sn_error *error)
{
    static const char fillers[] = " \t\r\n,\xEF\xBB\xBF"; /* with a byte-order mark */
    int byte;
    while ((byte = next_byte(reader)) != '{' && byte != EOF) {
        if (byte == (reader->in_array ? ']' : '[')) {
            reader->in_array = !reader->in_array;
            reader->has_array = true;
        } else if (byte == 0xFF || byte == 0xFE) {
            return sn_fail(error, SN_BAD_FILE, "this is not UTF-8 text; save it as UTF-8");
        } else if (byte == 0 || !strchr(fillers, byte)) {
            return sn_fail(error, SN_BAD_FILE, "this is not JSONL, JSON or COCO results");
        }
    }
    *found = byte == '{';
    if (!*found && (reader->in_array || ferror(reader->stream)))
        return fail_at_end(reader, error);
    return SN_OK;
}

/* Leaves room for a stray byte's mark. */
static bool append(sn_results_reader *reader, int byte)
{
    if (reader->size + sizeof SN_STRAY_BYTE_ESCAPE >= reader->capacity) {
        const size_t capacity = 2 * reader->capacity + 1024;
        char *text = realloc(reader->text, capacity);
        if (!text)
            return false;
        reader->text = text;
        reader->capacity = capacity;
    }
    reader->text[reader->size++] = (char)byte;
    return true;
}

/* Rewrites the escape at the end of the text, if it is \udc80 to \udcff and no half of a pair. */
static void mark_stray_byte(sn_results_reader *reader, size_t escape_at, size_t *pair_ends_at)
{
    char *escape = reader->text + escape_at;
    reader->text[reader->size] = '\0';
    const unsigned long unit = escape[1] == 'u' ? strtoul(escape + 2, NULL, 16) : 0;
    if (unit >= 0xD800 && unit < 0xDC00)
        *pair_ends_at = reader->size;
    if (unit >= 0xDC80 && unit <= 0xDCFF && escape_at != *pair_ends_at)
        reader->size = escape_at + (size_t)snprintf(escape, reader->capacity - escape_at,
                                                    SN_STRAY_BYTE_ESCAPE "\\u00%02lx", unit & 0xFF);
}

/* Copies the rest of a string, whose opening quote has been copied. */
static sn_status copy_string(sn_results_reader *reader, sn_error *error)
{
    size_t escape_at = 0, pair_ends_at = 0;
    for (;;) {
        const bool is_escaped = escape_at > 0 && reader->size == escape_at + 1;
        const int byte = next_byte(reader);
        if (byte == EOF)
            return fail_at_end(reader, error);
        if (!append(reader, byte))
            return sn_fail_no_memory(error);
        if (byte == '"' && !is_escaped)
            return SN_OK;
        if (byte == '\\' && !is_escaped)
            escape_at = reader->size - 1;
        if (escape_at > 0 && reader->size == escape_at + strlen("\\udc80"))
            mark_stray_byte(reader, escape_at, &pair_ends_at);
    }
}

static sn_status copy_object(sn_results_reader *reader, sn_error *error)
{
    reader->size = 0;
    sn_status status = append(reader, '{') ? SN_OK : sn_fail_no_memory(error);
    for (int depth = 1; depth > 0 && status == SN_OK;) {
        const int byte = next_byte(reader);
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (byte == EOF)
            status = fail_at_end(reader, error);
        else if (depth > reader->options.max_depth)
            status =
                sn_fail(error, SN_LIMIT, "the JSON is nested more than %d deep; see --max-depth",
                        reader->options.max_depth);
        else if (!append(reader, byte))
            status = sn_fail_no_memory(error);
        else if (byte == '"')
            status = copy_string(reader, error);
    }
    return status;
}

/* Fills `ahead`, or leaves it NULL at the end. */
static sn_status read_ahead(sn_results_reader *reader, sn_error *error)
{
    json_decref(reader->ahead);
    reader->ahead = NULL;
    bool found = false;
    sn_status status = find_object(reader, &found, error);
    if (status == SN_OK && found)
        status = copy_object(reader, error);
    if (status != SN_OK || !found)
        return status;
    json_error_t fault;
    reader->ahead = json_loadb(reader->text, reader->size, 0, &fault);
    return reader->ahead ? SN_OK : sn_fail(error, SN_BAD_FILE, "malformed JSON: %s", fault.text);
}

static sn_status read_coco_record(sn_results_reader *reader, sn_error *error)
{
    json_t *image_id = json_incref(json_object_get(reader->ahead, "image_id"));
    sn_status status;
    do {
        status = sn_record_parse_coco(reader->ahead, &reader->record, &reader->owner, error);
        if (status == SN_OK)
            status = read_ahead(reader, error);
    } while (status == SN_OK && json_equal(json_object_get(reader->ahead, "image_id"), image_id));
    json_decref(image_id);
    return status;
}

sn_status sn_results_reader_next(sn_results_reader *reader, sn_record **out, sn_error *error)
{
    *out = NULL;
    drop_record(reader);
    sn_status status = reader->is_coco ? SN_OK : read_ahead(reader, error);
    if (status == SN_OK && !reader->ahead)
        return SN_OK;
    reader->is_coco = reader->is_coco || json_object_get(reader->ahead, "image_id");
    if (status == SN_OK && reader->is_coco)
        status = read_coco_record(reader, error);
    else if (status == SN_OK)
        status = sn_record_parse(reader->ahead, reader->options.skip_masks, &reader->record,
                                 &reader->owner, error);
    if (status != SN_OK) {
        reader->record.result = reader->owner;
        drop_record(reader);
        return sn_error_prefix(error, "%s: line %" PRId64, reader->name, reader->line);
    }
    *out = &reader->record;
    return SN_OK;
}
