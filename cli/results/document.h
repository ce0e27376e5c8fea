/* Writes records to their destination. A file appears only when its document is complete. */
#ifndef CLI_RESULTS_DOCUMENT_H
#define CLI_RESULTS_DOCUMENT_H

#include "cli/results/destination.h"
#include "cli/results/layout.h"

typedef struct {
    destination to;
    sn_owner *owner;
    sn_output_folder *label_folder;
    const placement *place; /* of the record at hand */
    sn_results_writer *writer;
    FILE *stream; /* unless it goes to files */
    sn_atomic_file files[MOST_DOCUMENT_FILES];
    bool reader_has_left; /* the last failure was a closed pipe */
} document;

/* The owner has reserved the destination's files. `label_folder` is used for YOLO only. Close the
 * document whatever the outcome. */
sn_status document_open(document *doc, const destination *to, const sn_results_context *context,
                        sn_owner *owner, sn_output_folder *label_folder, sn_error *error);
/* `place` is used for YOLO only. */
sn_status document_add(document *doc, sn_record *record, const placement *place, sn_error *error);
/* Ends the document, and leaves its files under their temporary names. */
sn_status document_end(document *doc, sn_error *error);
/* Puts the files of an ended document in place. */
sn_status document_place(document *doc, sn_error *error);
/* Drops what is not in place. Accepts a zeroed document. */
void document_close(document *doc);

#endif
