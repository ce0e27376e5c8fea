/* A dataset while it is being read. Readers leave the dataset's own path out of their errors. */
#ifndef SN_DATASET_DATASET_H
#define SN_DATASET_DATASET_H

#include "core/base/index.h"
#include "core/sys/folder.h"
#include "formats/dataset/load.h"

typedef struct {
    sn_dataset dataset; /* first, so that either pointer stands for the other */
    sn_arena arena;
    sn_dataset_options options; /* only while loading */
    sn_dataset_class *classes;
    sn_dataset_image *images;
    sn_true_box *boxes;
    const char **warnings;
    bool has_chosen_split;
    int keypoint_count, keypoint_values; /* of YOLO's kpt_shape, or 0 */
} sn_dataset_builder;

/* These borrow their text, which lives in the arena. A failure shows in arena.failed. */
void sn_dataset_add_class(sn_dataset_builder *builder, sn_dataset_class entry);
void sn_dataset_add_image(sn_dataset_builder *builder, sn_dataset_image image);
void sn_dataset_add_box(sn_dataset_builder *builder, sn_true_box box);
void sn_dataset_warn(sn_dataset_builder *builder, const char *warning);

/* Adds every image under `folder`, in sorted order. */
sn_status sn_dataset_add_images(sn_dataset_builder *builder, const char *folder, int class_index,
                                sn_error *error);
/* Turns the images' relative paths into real ones, by finding the folder that holds them. */
void sn_dataset_locate_images(sn_dataset_builder *builder, const char *annotations);
/* A copy with Windows' backslashes turned round. */
char *sn_dataset_copy_path(sn_dataset_builder *builder, const char *path);

/* Adds the images that a text file lists. */
sn_status sn_dataset_add_listed(sn_dataset_builder *builder, const char *list, sn_error *error);

typedef enum { SN_SPLIT_NONE, SN_SPLIT_VALIDATION, SN_SPLIT_TEST, SN_SPLIT_TRAINING } sn_split_role;

/* By a name such as "val2017" or "train_set". A class may be called "bullet_train". */
sn_split_role sn_split_role_of(const char *name, bool may_be_class);
/* Whether these names, which could be those of classes, have more than one role among them. */
bool sn_are_splits(const char *const *names, int count);
/* Finds the one that the options ask for. */
sn_status sn_choose_split(sn_dataset_builder *builder, const char *const *names, int count,
                          int *index, sn_error *error);
/* Drops the images of other splits, with their boxes. `given` names that of each image, or is NULL
 * for the folders in their paths to tell. */
sn_status sn_keep_one_split(sn_dataset_builder *builder, const char *const *given, sn_error *error);
/* At the end: refuses a split in the options that has had no effect. */
sn_status sn_check_split_was_found(const sn_dataset_builder *builder, const char *path,
                                   sn_error *error);

/* Alters `text`. */
sn_status sn_read_csv_dataset(sn_dataset_builder *builder, char *text, sn_error *error);
sn_status sn_read_coco_dataset(sn_dataset_builder *builder, const char *text, sn_error *error);
sn_status sn_read_yolo_yaml(sn_dataset_builder *builder, const char *path, const char *text,
                            sn_error *error);
/* Reads the label file of each image. `names` is the file that names the classes, or NULL. */
sn_status sn_read_yolo_labels(sn_dataset_builder *builder, const char *names, sn_error *error);

#endif
