/* Where -o and --format send the records. */
#ifndef CLI_RESULTS_DESTINATION_H
#define CLI_RESULTS_DESTINATION_H

#include "cli/common/files.h"
#include "cli/options/options.h"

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

#define MOST_DOCUMENT_FILES 2

/* Gives the document's file, then the names of a matrix's rows, and returns how many there are:
 * none for a stream or a folder of labels. */
int destination_files(const destination *to, sn_path paths[MOST_DOCUMENT_FILES]);

#endif
