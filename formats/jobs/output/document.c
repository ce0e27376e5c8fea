#include "formats/jobs/output/document.h"

#include <errno.h>
#include <string.h>

#include "core/sys/files.h"
#include "core/sys/folder.h"
#include "core/sys/streams.h"

bool sn_outlet_is_stream(const sn_outlet *to)
{
    return !to->path || (sn_file_exists(to->path) && !sn_file_is_regular(to->path) &&
                         !sn_path_is_folder(to->path));
}

int sn_outlet_files(const sn_outlet *to, sn_path paths[SN_MOST_DOCUMENT_FILES])
{
    if (sn_outlet_is_stream(to) || to->format == SN_RESULTS_YOLO)
        return 0;
    paths[0] = sn_path_format("%s", to->path);
    if (to->format != SN_RESULTS_NPY)
        return 1;
    /* "vectors.npy" has "vectors.files.txt". */
    const size_t cut = sn_path_ends_with(to->path, ".npy") ? strlen(".npy") : 0;
    paths[1] = sn_path_format("%.*s.files.txt", (int)(strlen(to->path) - cut), to->path);
    return 2;
}

static sn_status put_labels(void *context, const char *text, sn_error *error)
{
    const sn_document *doc = context;
    if (doc->place->is_repeat)
        return SN_OK;
    return sn_owner_put(doc->label_folder, sn_layout_label_name(doc->place).text,
                        doc->place->label_source, text, strlen(text), error);
}

static sn_status open_streams(sn_document *doc, sn_error *error)
{
    const char *path = doc->to.path;
    doc->has_files = !sn_outlet_is_stream(&doc->to);
    if (!doc->has_files) {
        doc->stream = path ? sn_file_open(path, "wb") : stdout;
        return doc->stream ? SN_OK : sn_fail_to_write(path, error);
    }
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const int count = sn_outlet_files(&doc->to, paths);
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = sn_owner_open_named(paths[i].text, &doc->files[i], error);
    doc->stream = doc->files[0].stream;
    return status;
}

sn_status sn_document_open(sn_document *doc, const sn_outlet *to, const sn_results_context *context,
                           sn_owner *owner, sn_output_folder *label_folder, sn_error *error)
{
    *doc = (sn_document){ .to = *to, .owner = owner, .label_folder = label_folder };
    const sn_status status = open_streams(doc, error);
    if (status != SN_OK)
        return status;
    const sn_results_target target = {
        .stream = doc->stream,
        .row_names = doc->files[1].stream,
        .put_labels = put_labels,
        .context = doc,
    };
    return sn_results_writer_create(to->format, context, &target, &doc->writer, error);
}

static sn_status name_the_file(sn_document *doc, sn_status status, sn_error *error)
{
    if (!doc->stream || !ferror(doc->stream))
        return status;
    doc->reader_has_left = sn_reader_has_left();
    status = sn_fail_to_write(doc->to.path ? doc->to.path : "to standard output", error);
    if (!doc->has_files)
        clearerr(doc->stream);
    return status;
}

sn_status sn_document_add(sn_document *doc, sn_record *record, const sn_place *place,
                          sn_error *error)
{
    doc->place = place;
    const sn_status status = sn_results_writer_add(doc->writer, record, error);
    /* Whoever reads the stream may be waiting for this answer before asking again. */
    if (!doc->has_files)
        fflush(doc->stream);
    return name_the_file(doc, status, error);
}

sn_status sn_document_end(sn_document *doc, sn_error *error)
{
    const sn_status status =
        name_the_file(doc, sn_results_writer_finish(doc->writer, error), error);
    FILE *row_names = doc->files[1].stream;
    if (status == SN_OK && row_names && (fflush(row_names) != 0 || ferror(row_names)))
        return sn_fail_to_write(doc->files[1].path, error);
    return status;
}

sn_status sn_document_place(sn_document *doc, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = SN_MOST_DOCUMENT_FILES - 1; i >= 0; i--)
        status = sn_owner_close_named(doc->owner, &doc->files[i], status, error);
    return status;
}

void sn_document_close(sn_document *doc)
{
    sn_error unused;
    sn_results_writer_destroy(doc->writer);
    for (int i = 0; i < SN_MOST_DOCUMENT_FILES; i++)
        sn_atomic_file_close(&doc->files[i], SN_CANCELLED, &unused);
    if (!doc->has_files && doc->stream && doc->stream != stdout)
        fclose(doc->stream);
    *doc = (sn_document){ 0 };
}
