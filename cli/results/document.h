/* Where -o and --format send the records. A file appears only when its document is complete. */
#ifndef CLI_RESULTS_DOCUMENT_H
#define CLI_RESULTS_DOCUMENT_H

#include "cli/common/files.h"
#include "cli/results/guard.h"

typedef struct {
    const char *path; /* NULL for stdout; a folder for YOLO */
    sn_results_format format;
} destination;

bool names_a_video(const char *path);
/* Takes the format from --format, or else from the extension of `path`. Prints what is wrong. */
exit_status destination_choose(const cli_options *options, const char *path, destination *out);
/* Prints why, if the format cannot hold the task's results. */
exit_status destination_check_task(const destination *to, sn_task task);
/* Stdout, a pipe or a device: written as the records come, and never resumed. */
bool destination_is_stream(const destination *to);
/* Asks the guard about the destination's files, other than YOLO's. */
sn_status destination_check_files(const destination *to, write_guard *guard, sn_error *error);

typedef struct {
    destination to;
    write_guard *guard;
    sn_results_writer *writer;
    FILE *stream;
    whole_file file, row_names;
    bool is_replaying;    /* the records were written before, so their YOLO files are left alone */
    bool reader_has_left; /* the last failure was a closed pipe */
} document;

/* `mirror` is used for YOLO only. Close the document whatever the outcome. */
sn_status document_open(document *doc, const destination *to, const sn_results_context *context,
                        sn_mirror *mirror, write_guard *guard, sn_error *error);
sn_status document_add(document *doc, sn_record *record, sn_error *error);
sn_status document_finish(document *doc, sn_error *error);
/* Drops what is unfinished. Accepts a zeroed document. */
void document_close(document *doc);

#endif
