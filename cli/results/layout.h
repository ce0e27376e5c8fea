/* The files that a job writes for each input, in the folders of --draw, --crops, --record and YOLO
 * labels: what they are called, and which existing ones are in their way. */
#ifndef CLI_RESULTS_LAYOUT_H
#define CLI_RESULTS_LAYOUT_H

#include "core/base/map.h"
#include "core/pipeline/owner.h"
#include "formats/results/results.h"

typedef enum { FOLDER_LABELS, FOLDER_DRAW, FOLDER_CROPS, FOLDER_RECORD, FOLDER_KINDS } folder_kind;

typedef struct {
    const char *paths[FOLDER_KINDS]; /* NULL for those that are not wanted */
    const char *base;                /* as for sn_mirror_create */
    sn_labels labels;
    bool draws_model_image; /* the model makes an image, which takes the drawing's place */
    bool records_one_case;  /* so it needs no folder of its own */
    bool is_random;         /* an input's results depend on its place in the list */
} layout_options;

typedef struct {
    layout_options wanted;
    sn_mirror *mirror;
    sn_output_folder *folders[FOLDER_KINDS];
    sn_arena arena;
    sn_map crops; /* from a stem to the crops that were there at the start */
} layout;

/* Where one input's files go. */
typedef struct {
    int64_t index; /* among the inputs of all shards */
    sn_path stem, drawing;
    bool is_repeat; /* the input came before, and has its files */
    /* These stand for the input and all of the above. A label can be made from its record alone, so
     * it has a source of its own. */
    uint64_t source, label_source;
} placement;

/* Close the layout whatever the outcome. It accepts a zeroed one. */
sn_status layout_open(layout *l, const layout_options *wanted, sn_error *error);
void layout_close(layout *l);
bool layout_has_folders(const layout *l);
/* Creates the folders, once the owner has started. */
sn_status layout_attach(layout *l, sn_owner *owner, sn_error *error);

/* The first call for an input gives it names that no other has. Later ones change nothing. */
sn_status layout_place(layout *l, const sn_record *record, int64_t index, placement *out,
                       sn_error *error);
/* Relative to their folders. */
sn_path layout_label_name(const placement *place);
sn_path layout_crop_name(const placement *place, const sn_detection *found, int number);
sn_path layout_case_prefix(const layout *l, const placement *place); /* "", or ends in a slash */

typedef sn_status layout_visitor(void *context, sn_output_folder *folder, const char *name,
                                 sn_error *error);
/* Visits every name that the input's drawing, crops and recorded values could take from a file. */
sn_status layout_visit_names(const layout *l, const placement *place, layout_visitor *visit,
                             void *context, sn_error *error);
/* Has the owner make way for those and for the label. */
sn_status layout_make_way(const layout *l, const placement *place, sn_error *error);
sn_status layout_make_way_for_label(const layout *l, const placement *place, sn_error *error);

/* Finds clashes among the names of one job. Zeroed, it is ready. */
typedef struct {
    sn_arena arena;
    sn_map folders;                         /* that some file lies in */
    const char *draw_folder, *crops_folder; /* resolved */
} clash_search;

/* Call the first for every input, and then the second. Clear the arena afterwards. */
sn_status layout_note_folders(clash_search *search, const placement *place, sn_error *error);
sn_status layout_check_clashes(const layout *l, clash_search *search, const placement *place,
                               sn_error *error);

#endif
