/* Reads one record at a time, because those of half a million images would not fit in memory. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/files.h"
#include "formats/results/parse.h"
#include "formats/text/json_stream.h"

struct sn_results_reader {
    sn_json_stream json;
    const char *name;
    char *own_name; /* set if the reader opened the stream */
    sn_results_read_options options;
    bool is_coco;

    json_t *entry; /* of the record at hand */
    sn_record record;
    sn_result *owner;
};

static sn_status keep_entry(void *context, const char *list, json_t *entry, sn_error *error)
{
    sn_results_reader *reader = context;
    (void)list;
    if (!json_is_object(entry))
        return sn_fail(error, SN_BAD_FILE, "this is not JSONL, JSON or COCO results");
    reader->entry = json_incref(entry);
    return SN_OK;
}

sn_status sn_results_reader_create_over(FILE *stream, const char *name,
                                        const sn_results_read_options *options,
                                        sn_results_reader **out, sn_error *error)
{
    sn_results_reader *reader = *out = malloc(sizeof *reader);
    if (!reader)
        return sn_fail_no_memory(error);
    *reader = (sn_results_reader){ .name = name };
    if (options)
        reader->options = *options;
    const int depth = reader->options.max_depth;
    reader->json = (sn_json_stream){
        .file = stream,
        .max_depth = depth > 0 ? depth : SN_DEFAULT_MAX_RESULTS_DEPTH,
        .visit = keep_entry,
        .context = reader,
    };
    return SN_OK;
}

sn_status sn_results_reader_create_over_text(const char *text, size_t length,
                                             sn_results_reader **out, sn_error *error)
{
    const sn_status status = sn_results_reader_create_over(NULL, "results", NULL, out, error);
    if (*out) {
        (*out)->json.text = text;
        (*out)->json.text_length = length;
    }
    return status;
}

sn_status sn_results_reader_create(const char *path, const sn_results_read_options *options,
                                   sn_results_reader **out, sn_error *error)
{
    *out = NULL;
    FILE *stream = sn_file_open(path, "rb");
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
    json_decref(reader->entry);
    if (reader->own_name)
        fclose(reader->json.file);
    free(reader->own_name);
    sn_json_stream_release(&reader->json);
    free(reader);
}

bool sn_results_reader_met_coco(const sn_results_reader *reader)
{
    return reader && reader->is_coco;
}

/* Fills `entry`, or leaves it NULL at the end. */
static sn_status read_entry(sn_results_reader *reader, sn_error *error)
{
    json_decref(reader->entry);
    reader->entry = NULL;
    sn_status status = SN_OK;
    while (status == SN_OK && !reader->entry && !reader->json.has_ended)
        status = sn_json_stream_advance(&reader->json, error);
    return status;
}

sn_status sn_results_reader_next(sn_results_reader *reader, sn_record **out, sn_error *error)
{
    *out = NULL;
    drop_record(reader);
    sn_status status = read_entry(reader, error);
    if (status == SN_OK && !reader->entry)
        return SN_OK;
    reader->is_coco = json_object_get(reader->entry, "image_id") != NULL;
    if (status == SN_OK && reader->is_coco)
        status = sn_fail(error, SN_BAD_FILE, "these are COCO results");
    else if (status == SN_OK)
        status = sn_record_parse(reader->entry, reader->options.skip_masks, &reader->record,
                                 &reader->owner, error);
    if (status != SN_OK) {
        reader->record.result = reader->owner;
        drop_record(reader);
        return sn_error_prefix(error, "%s: line %" PRId64, reader->name,
                               reader->json.line_breaks + 1);
    }
    *out = &reader->record;
    return SN_OK;
}
