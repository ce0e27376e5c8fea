/* The files that a job writes for each input, in its output folders: what they are called, and
 * which existing ones are in their way. */
#ifndef SN_FORMATS_JOBS_OUTPUT_LAYOUT_H
#define SN_FORMATS_JOBS_OUTPUT_LAYOUT_H

#include "core/base/map.h"
#include "core/pipeline/owner.h"
#include "formats/jobs/sinks/list.h"
#include "formats/results/results.h"

typedef struct {
    const char *paths[SN_FOLDER_KINDS]; /* NULL for those that are not wanted */
    const char *base;                   /* as for sn_mirror_create */
    sn_labels labels;
    bool draws_model_image; /* the model makes an image, which takes the drawing's place */
    bool records_one_case;  /* so it needs no folder of its own */
    bool takes_videos;
    bool is_random; /* an input's results depend on its place in the list */
} sn_layout_options;

typedef struct {
    sn_layout_options wanted;
    sn_mirror *mirror;
    sn_output_folder *folders[SN_FOLDER_KINDS];
    sn_arena arena;
    sn_map found[SN_FOLDER_KINDS]; /* what the folders of classes held at the start */
    sn_map class_folders;          /* the names that are given out */
    sn_map renamed_classes;        /* from a class's usual folder to the one that it has instead */
} sn_layout;

typedef enum {
    SN_PLACE_IMAGE, /* or a frame of a stream */
    SN_PLACE_VIDEO, /* it has no stem */
    SN_PLACE_FRAME, /* of a video, whose drawing it has */
} sn_place_kind;

/* Where one input's files go, or one frame's. */
typedef struct {
    sn_place_kind kind;
    int64_t index;         /* among the inputs of all shards */
    sn_path stem, drawing; /* the second is also that of the blurred image */
    sn_path copy;          /* with the input's own extension; "" for a frame */
    bool is_repeat;        /* the input came before, and has its files */
    /* These stand for the input and all of the above. A label can be made from its record alone, so
     * it has a source of its own. */
    uint64_t source, label_source;
    uint64_t video_source; /* of a frame's video */
    uint64_t file_count;   /* written so far, without the label */
} sn_place;

/* Close the layout whatever the outcome. It accepts a zeroed one. */
sn_status sn_layout_open(sn_layout *l, const sn_layout_options *wanted, sn_error *error);
void sn_layout_close(sn_layout *l);
bool sn_layout_has_folders(const sn_layout *l);
/* Creates the folders, once the owner has started. */
sn_status sn_layout_attach(sn_layout *l, sn_owner *owner, sn_error *error);

/* The first call for an input gives it names that no other has. Later ones change nothing. */
sn_status sn_layout_place(sn_layout *l, const sn_record *record, int64_t index, sn_place *out,
                          sn_error *error);
/* Where case does not tell folders apart, a class "cardigan" after "Cardigan" gets "cardigan~1". */
sn_status sn_layout_add_classes(sn_layout *l, sn_labels labels, sn_error *error);
/* Relative to their folders. */
sn_path sn_layout_class_folder(const sn_layout *l, const char *label);
sn_path sn_layout_label_name(const sn_place *place);
sn_path sn_layout_drawing_name(const sn_place *place);
sn_path sn_layout_case_prefix(const sn_layout *l,
                              const sn_place *place); /* "", or ends in a slash */

typedef sn_status sn_layout_visitor(void *context, sn_output_folder *folder, const char *name,
                                    sn_error *error);
/* Visits every name that the input's files could take from another, but for its label. */
sn_status sn_layout_visit_names(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                                void *context, sn_error *error);
/* Has the owner make way for those and for the label. */
sn_status sn_layout_make_way(const sn_layout *l, const sn_place *place, sn_error *error);
sn_status sn_layout_make_way_for_label(const sn_layout *l, const sn_place *place, sn_error *error);

#endif
