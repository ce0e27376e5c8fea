/* Writes records to their outlet. A file appears only when its document is complete. */
#ifndef SN_FORMATS_JOBS_OUTPUT_DOCUMENT_H
#define SN_FORMATS_JOBS_OUTPUT_DOCUMENT_H

#include "formats/jobs/output/layout.h"

typedef struct {
    const char *path; /* NULL for stdout; a folder for YOLO */
    sn_results_format format;
} sn_outlet;

#define SN_MOST_DOCUMENT_FILES 2

/* Stdout, a pipe or a device: written as the records come, and never resumed. */
bool sn_outlet_is_stream(const sn_outlet *to);
/* Gives the document's file, then the names of a matrix's rows, and returns how many there are:
 * none for a stream or a folder of labels. */
int sn_outlet_files(const sn_outlet *to, sn_path paths[SN_MOST_DOCUMENT_FILES]);

typedef struct {
    sn_outlet to;
    sn_owner *owner;
    sn_output_folder *label_folder;
    const sn_place *place; /* of the record at hand */
    sn_results_writer *writer;
    bool has_files;
    FILE *stream; /* that of the first file, if it has files; NULL for YOLO */
    sn_atomic_file files[SN_MOST_DOCUMENT_FILES];
    bool reader_has_left; /* the last failure was a closed pipe */
} sn_document;

/* The owner has reserved the outlet's files. `label_folder` is used for YOLO only. Close the
 * document whatever the outcome. */
sn_status sn_document_open(sn_document *doc, const sn_outlet *to, const sn_results_context *context,
                           sn_owner *owner, sn_output_folder *label_folder, sn_error *error);
/* `place` is used for YOLO only. */
sn_status sn_document_add(sn_document *doc, sn_record *record, const sn_place *place,
                          sn_error *error);
/* Ends the document, and leaves its files under their temporary names. */
sn_status sn_document_end(sn_document *doc, sn_error *error);
/* Puts the files of an ended document in place. */
sn_status sn_document_place(sn_document *doc, sn_error *error);
/* Drops what is not in place. Accepts a zeroed document. */
void sn_document_close(sn_document *doc);

#endif
