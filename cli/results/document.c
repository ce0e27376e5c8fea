#include "cli/results/document.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/print.h"
#include "core/base/numbers.h"
#include "sennet_codec.h"

static sn_results_format format_by_extension(const char *path)
{
    if (has_extension(path, ".jsonl") || has_extension(path, ".ndjson"))
        return SN_RESULTS_JSONL;
    if (has_extension(path, ".json"))
        return SN_RESULTS_JSON;
    if (has_extension(path, ".csv"))
        return SN_RESULTS_CSV;
    return has_extension(path, ".npy") ? SN_RESULTS_NPY : SN_RESULTS_TEXT;
}

/* Whoever asks for found.xlsx does not expect plain text in it. */
static void warn_of_misleading_extension(const destination *to)
{
    if (to->format != SN_RESULTS_TEXT || destination_is_stream(to))
        return;
    const bool promises_a_format = strchr(path_last_part(to->path), '.') &&
                                   !has_extension(to->path, ".txt") &&
                                   !has_extension(to->path, ".log");
    if (promises_a_format)
        print_warning("%s gets plain text; for a table or records, end its name in .csv, .json or "
                      ".jsonl, or give --format",
                      to->path);
}

bool names_a_video(const char *path)
{
    static const char *const extensions[] = { ".mp4", ".m4v",  ".mov",  ".mkv", ".webm",
                                              ".avi", ".mpg",  ".mpeg", ".wmv", ".flv",
                                              ".mts", ".m2ts", ".ts",   ".ogv", ".3gp" };
    for (int i = 0; i < SN_COUNT_OF(extensions); i++)
        if (has_extension(path, extensions[i]))
            return !is_folder(path);
    return false;
}

static exit_status check_name(const char *path)
{
    if (names_a_video(path))
        return usage_error("-o %s: sennet does not write videos; write the frames with --draw DIR, "
                           "and join them with ffmpeg",
                           path);
    if (!is_folder(path) && (sn_path_is_image(path) || has_extension(path, ".npz")))
        return usage_error("-o %s: records are not written as an image or as .npz; end the name "
                           "in .csv, .json or .jsonl",
                           path);
    return EXIT_OK;
}

exit_status destination_choose(const cli_options *options, const char *path, destination *out)
{
    if (path && check_name(path) != EXIT_OK)
        return EXIT_USAGE;
    out->path = path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0 ? path : NULL;
    out->format = (sn_results_format)options_choice(
        options, "format", (int)(path ? format_by_extension(path) : SN_RESULTS_TEXT));
    if (out->format == SN_RESULTS_YOLO && (destination_is_stream(out) || is_regular_file(path)))
        return usage_error("--format yolo writes a file for each image; name a folder with -o");
    if (out->format == SN_RESULTS_NPY && destination_is_stream(out))
        return usage_error("--format npy needs a file; add -o NAME.npy");
    if (out->format != SN_RESULTS_YOLO && out->path &&
        (is_folder(path) || has_extension(path, "/")))
        return usage_error("-o %s is a folder; name a file, or use --draw or --format yolo", path);
    if (options_has(options, "yolo-scores") && out->format != SN_RESULTS_YOLO)
        return usage_error("--yolo-scores is for label files; add --format yolo");
    if (!options_has(options, "format"))
        warn_of_misleading_extension(out);
    return EXIT_OK;
}

exit_status destination_check_task(const destination *to, sn_task task)
{
    if (sn_results_format_holds(to->format, task))
        return EXIT_OK;
    return usage_error("--format %s cannot hold the results of the task '%s'; jsonl and csv can",
                       sn_results_format_name(to->format), sn_task_name(task));
}

bool destination_is_stream(const destination *to)
{
    return !to->path ||
           (path_exists(to->path) && !is_regular_file(to->path) && !is_folder(to->path));
}

/* "vectors.npy" has "vectors.files.txt". */
static sn_path row_names_path(const char *path)
{
    const size_t cut = has_extension(path, ".npy") ? strlen(".npy") : 0;
    return path_format("%.*s.files.txt", (int)(strlen(path) - cut), path);
}

sn_status destination_check_files(const destination *to, write_guard *guard, sn_error *error)
{
    if (destination_is_stream(to) || to->format == SN_RESULTS_YOLO)
        return SN_OK;
    const sn_status status = guard_check(guard, to->path, error);
    if (status != SN_OK || to->format != SN_RESULTS_NPY)
        return status;
    return guard_check(guard, row_names_path(to->path).text, error);
}

static sn_status put_label_file(void *context, const char *name, const char *text, sn_error *error)
{
    document *doc = context;
    const sn_path path = path_format("%s/%s", doc->to.path, name);
    if (doc->is_replaying && path_exists(path.text))
        return SN_OK;
    sn_status status = guard_check(doc->guard, path.text, error);
    if (status == SN_OK && !text)
        unlink(path.text);
    if (status != SN_OK || !text)
        return status;
    whole_file file;
    status = whole_file_open(&file, path.text, error);
    if (status == SN_OK)
        fputs(text, file.stream);
    return whole_file_close(&file, status, error);
}

static sn_status open_streams(document *doc, sn_error *error)
{
    const char *path = doc->to.path;
    if (doc->to.format == SN_RESULTS_YOLO)
        return make_parent_folders(path_format("%s/", path).text, error);
    if (destination_is_stream(&doc->to)) {
        doc->stream = path ? fopen(path, "wb") : stdout;
        return doc->stream ? SN_OK : fail_to_write(path, error);
    }
    const sn_status status = whole_file_open(&doc->file, path, error);
    if (status != SN_OK || doc->to.format != SN_RESULTS_NPY)
        return status;
    return whole_file_open(&doc->row_names, row_names_path(path).text, error);
}

sn_status document_open(document *doc, const destination *to, const sn_results_context *context,
                        sn_mirror *mirror, write_guard *guard, sn_error *error)
{
    *doc = (document){ .to = *to, .guard = guard };
    const sn_status status = open_streams(doc, error);
    if (status != SN_OK)
        return status;
    const sn_results_target target = {
        .stream = doc->stream ? doc->stream : doc->file.stream,
        .row_names = doc->row_names.stream,
        .mirror = mirror,
        .put_file = put_label_file,
        .context = doc,
    };
    return sn_results_writer_create(to->format, context, &target, &doc->writer, error);
}

static sn_status name_the_file(document *doc, sn_status status, sn_error *error)
{
    FILE *stream = doc->stream ? doc->stream : doc->file.stream;
    if (!stream || !ferror(stream))
        return status;
    doc->reader_has_left = errno == EPIPE;
    status = fail_to_write(doc->to.path ? doc->to.path : "to standard output", error);
    if (doc->stream)
        clearerr(doc->stream);
    return status;
}

sn_status document_add(document *doc, sn_record *record, sn_error *error)
{
    const sn_status status = sn_results_writer_add(doc->writer, record, error);
    /* Whoever reads the stream may be waiting for this answer before asking again. */
    if (doc->stream)
        fflush(doc->stream);
    return name_the_file(doc, status, error);
}

sn_status document_finish(document *doc, sn_error *error)
{
    sn_status status = name_the_file(doc, sn_results_writer_finish(doc->writer, error), error);
    status = whole_file_close(&doc->row_names, status, error);
    return whole_file_close(&doc->file, status, error);
}

void document_close(document *doc)
{
    sn_error unused;
    sn_results_writer_destroy(doc->writer);
    whole_file_close(&doc->row_names, SN_CANCELLED, &unused);
    whole_file_close(&doc->file, SN_CANCELLED, &unused);
    if (doc->stream && doc->stream != stdout)
        fclose(doc->stream);
    *doc = (document){ 0 };
}
