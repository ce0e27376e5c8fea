/* What each result format provides. A new one is a file here and a row in writer.c. */
#ifndef SN_RESULTS_WRITER_H
#define SN_RESULTS_WRITER_H

#include "formats/results/results.h"

typedef struct sn_format_writer sn_format_writer;

struct sn_results_writer {
    const sn_format_writer *format;
    sn_results_context context;
    sn_results_target target;
    FILE *out;     /* target.stream */
    int64_t count; /* records added before the one at hand */
    void *state;   /* the format's own, zeroed at first */
};

/* Only `add` is required. Errors of the stream are noticed by the caller. */
struct sn_format_writer {
    const char *name;
    bool (*holds)(sn_task task);
    size_t state_size;
    sn_status (*begin)(sn_results_writer *writer, sn_error *error);
    sn_status (*add)(sn_results_writer *writer, const sn_record *record, sn_error *error);
    sn_status (*finish)(sn_results_writer *writer, sn_error *error);
    void (*release)(sn_results_writer *writer);
};

extern const sn_format_writer sn_writer_text, sn_writer_jsonl, sn_writer_json, sn_writer_csv,
    sn_writer_coco, sn_writer_coco_dataset, sn_writer_yolo, sn_writer_megadetector, sn_writer_npy,
    sn_writer_mot, sn_writer_hocr;

/* A record as one JSON object on one line, without the newline. */
sn_status sn_record_write_json(FILE *out, const sn_record *record, sn_error *error);

#endif
