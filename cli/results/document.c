#include "cli/results/document.h"

#include <errno.h>
#include <string.h>

#include "core/sys/files.h"

static sn_status put_labels(void *context, const char *text, sn_error *error)
{
    const document *doc = context;
    if (doc->place->is_repeat)
        return SN_OK;
    return sn_owner_put(doc->label_folder, layout_label_name(doc->place).text,
                        doc->place->label_source, text, strlen(text), error);
}

static sn_status open_streams(document *doc, sn_error *error)
{
    const char *path = doc->to.path;
    if (destination_is_stream(&doc->to)) {
        doc->stream = path ? fopen(path, "wb") : stdout;
        return doc->stream ? SN_OK : sn_fail_to_write(path, error);
    }
    sn_path paths[MOST_DOCUMENT_FILES];
    const int count = destination_files(&doc->to, paths);
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = sn_owner_open_named(paths[i].text, &doc->files[i], error);
    return status;
}

sn_status document_open(document *doc, const destination *to, const sn_results_context *context,
                        sn_owner *owner, sn_output_folder *label_folder, sn_error *error)
{
    *doc = (document){ .to = *to, .owner = owner, .label_folder = label_folder };
    const sn_status status = open_streams(doc, error);
    if (status != SN_OK)
        return status;
    const sn_results_target target = {
        .stream = doc->stream ? doc->stream : doc->files[0].stream,
        .row_names = doc->files[1].stream,
        .put_labels = put_labels,
        .context = doc,
    };
    return sn_results_writer_create(to->format, context, &target, &doc->writer, error);
}

static sn_status name_the_file(document *doc, sn_status status, sn_error *error)
{
    FILE *stream = doc->stream ? doc->stream : doc->files[0].stream;
    if (!stream || !ferror(stream))
        return status;
    doc->reader_has_left = errno == EPIPE;
    status = sn_fail_to_write(doc->to.path ? doc->to.path : "to standard output", error);
    if (doc->stream)
        clearerr(doc->stream);
    return status;
}

sn_status document_add(document *doc, sn_record *record, const placement *place, sn_error *error)
{
    doc->place = place;
    const sn_status status = sn_results_writer_add(doc->writer, record, error);
    /* Whoever reads the stream may be waiting for this answer before asking again. */
    if (doc->stream)
        fflush(doc->stream);
    return name_the_file(doc, status, error);
}

sn_status document_end(document *doc, sn_error *error)
{
    const sn_status status =
        name_the_file(doc, sn_results_writer_finish(doc->writer, error), error);
    FILE *row_names = doc->files[1].stream;
    if (status == SN_OK && row_names && (fflush(row_names) != 0 || ferror(row_names)))
        return sn_fail_to_write(doc->files[1].path, error);
    return status;
}

sn_status document_place(document *doc, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = MOST_DOCUMENT_FILES - 1; i >= 0; i--)
        status = sn_owner_close_named(doc->owner, &doc->files[i], status, error);
    return status;
}

void document_close(document *doc)
{
    sn_error unused;
    sn_results_writer_destroy(doc->writer);
    for (int i = 0; i < MOST_DOCUMENT_FILES; i++)
        sn_atomic_file_close(&doc->files[i], SN_CANCELLED, &unused);
    if (doc->stream && doc->stream != stdout)
        fclose(doc->stream);
    *doc = (document){ 0 };
}
