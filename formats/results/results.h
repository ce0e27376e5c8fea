/* Result files: writing them in the formats that other tools read, and reading them back.
 * Conventions are in sennet.h, and the formats in docs/results.md. Numbers are written with printf,
 * so LC_NUMERIC must be "C". */
#ifndef SN_RESULTS_RESULTS_H
#define SN_RESULTS_RESULTS_H

#include <stdio.h>

#include "core/sys/path.h"
#include "core/vision/chain/chain.h"

/* ---- Records ---- */

/* The error of an image that was read, but that the model failed on, starts with this. */
#define SN_MODEL_FAILURE "the model failed: "

/* What became of one input. It has either a result or an error. */
typedef struct {
    const char *input;
    bool is_frame; /* of a video, or of the stream "-" */
    int64_t frame;
    bool has_time;
    double time;       /* in seconds */
    double frame_rate; /* of a video, in the record of its frame 0; else 0 */
    const char *error;
    sn_result *result;
} sn_record;

bool sn_record_failed_in_model(const sn_record *record);
bool sn_record_is_of_video(const sn_record *record);
/* Whether it is not the first record of its input. A video's first is of frame 0, or a failure. */
bool sn_record_continues_input(const sn_record *record);

typedef enum {
    SN_RESULTS_TEXT,
    SN_RESULTS_JSONL,
    SN_RESULTS_JSON,
    SN_RESULTS_CSV,
    SN_RESULTS_COCO,
    SN_RESULTS_COCO_DATASET,
    SN_RESULTS_YOLO,
    SN_RESULTS_MEGADETECTOR,
    SN_RESULTS_NPY,
    SN_RESULTS_MOT,
    SN_RESULTS_HOCR,
} sn_results_format;

const char *sn_results_format_name(sn_results_format format); /* NULL past the last */
bool sn_results_format_holds(sn_results_format format, sn_task task);

/* ---- Reading ---- */

#define SN_DEFAULT_MAX_RESULTS_DEPTH 64

typedef struct {
    int max_depth;   /* of the JSON */
    bool skip_masks; /* they are the slowest part to read */
} sn_results_read_options;

/* Reads JSONL or JSON, whichever the content is, one record at a time. */
typedef struct sn_results_reader sn_results_reader;

sn_status sn_results_reader_create(const char *path, const sn_results_read_options *options,
                                   sn_results_reader **out, sn_error *error);
/* Reads on from where `stream` is, and leaves it open. `name` is for messages, and is borrowed. */
sn_status sn_results_reader_create_over(FILE *stream, const char *name,
                                        const sn_results_read_options *options,
                                        sn_results_reader **out, sn_error *error);
/* The same for results in memory, which are borrowed. */
sn_status sn_results_reader_create_over_text(const char *text, size_t length,
                                             sn_results_reader **out, sn_error *error);
void sn_results_reader_destroy(sn_results_reader *reader);
/* Gives NULL at the end. The record is valid until the next call, and may be edited. To keep its
 * result longer, take it and set `result` to NULL; `input` lives as long as the result. */
sn_status sn_results_reader_next(sn_results_reader *reader, sn_record **out, sn_error *error);
/* Whether it failed because these are COCO results, which hold no records. */
bool sn_results_reader_met_coco(const sn_results_reader *reader);

/* COCO's id for a class: its index, plus 1 unless label 0 stands for no class, and with COCO's gaps
 * if these are COCO's 80 labels. */
int sn_coco_category(const sn_labels *labels, int index);

/* ---- Names of files that mirror the inputs ---- */

/* Gives each input a relative path that cannot leave the folder it is put under. */
typedef struct sn_mirror sn_mirror;

/* `base` is cut from the start of the inputs that have it. It is "" or ends in a slash. */
sn_status sn_mirror_create(const char *base, sn_mirror **out, sn_error *error);
void sn_mirror_destroy(sn_mirror *mirror);

typedef enum {
    SN_MIRROR_STEM,  /* "photos/a/1.jpg" gives "a/1"; a later "photos/a/1.png" gives "a/1.png" */
    SN_MIRROR_VIDEO, /* "a/1.mp4", with ".mp4" added unless it ends so */
    SN_MIRROR_FILE,  /* "a/1.jpg", whatever its extension */
    SN_MIRROR_IMAGE, /* "a/1.jpg", with ".png" added unless it ends like a JPEG or a PNG */
} sn_mirror_kind;

/* Gives a name that no other input has, and the same one whenever this input asks again. `number`
 * is stored with a new name, and gets the stored one for an old name. */
sn_status sn_mirror_claim(sn_mirror *mirror, sn_mirror_kind kind, const sn_record *record,
                          int64_t *number, sn_path *out, sn_error *error);
bool sn_mirror_has_stem(const sn_mirror *mirror, const char *stem);
/* `text` as the name of one file or folder. */
sn_path sn_path_component(const char *text);

/* ---- Writing ---- */

/* What a format must know before the first record. */
typedef struct {
    sn_task task;
    sn_labels labels;
    const char *model; /* the name of its file, or NULL */
    const char *base;  /* as for sn_mirror_create, or NULL */
    bool has_frames;   /* of a stream */
    bool has_videos, has_tracks;
    unsigned later_fields; /* sn_later_field bits */
    bool yolo_scores;      /* end each line of a YOLO file with the score */
    bool classes_are_ids;  /* as in sn_recipe */
} sn_results_context;

typedef struct {
    FILE *stream;    /* for every format but YOLO; seekable for a matrix */
    FILE *row_names; /* for a matrix: receives the input of each row, one a line */
    /* For YOLO: stores the label file of the record at hand. One that failed has none. */
    sn_status (*put_labels)(void *context, const char *text, sn_error *error);
    void *context;
} sn_results_target;

typedef struct sn_results_writer sn_results_writer;

/* Borrows all that `context` and `target` point to. */
sn_status sn_results_writer_create(sn_results_format format, const sn_results_context *context,
                                   const sn_results_target *target, sn_results_writer **out,
                                   sn_error *error);
void sn_results_writer_destroy(sn_results_writer *writer);
/* Rounds the record's numbers in place to what JSONL holds, so that a format comes out the same
 * whether it is written at once or from a saved file. */
sn_status sn_results_writer_add(sn_results_writer *writer, sn_record *record, sn_error *error);
/* Ends the document and flushes it. */
sn_status sn_results_writer_finish(sn_results_writer *writer, sn_error *error);

/* The range of a tensor's values, as text results and traces show it. */
void sn_results_write_tensor_summary(FILE *stream, const sn_tensor *tensor);

#endif
