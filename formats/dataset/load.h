/* Reading labelled datasets. Their layouts are in docs/gates.md. */
#ifndef SN_DATASET_LOAD_H
#define SN_DATASET_LOAD_H

#include "core/measure/evaluation/dataset.h"
#include "sennet_codec.h"

typedef struct {
    const char *images;         /* the folder of the images; default: looked for near the dataset */
    const char *split;          /* default: the one for validation, or else that for tests */
    sn_orientation orientation; /* of the images whose fractions YOLO labels are */
    int max_depth;              /* of YAML */
} sn_dataset_options;

/* `path` is a folder, a CSV, a COCO JSON or a YOLO dataset's YAML. The dataset may be empty. */
sn_status sn_dataset_load(const char *path, const sn_dataset_options *options, sn_dataset **out,
                          sn_error *error);
void sn_dataset_destroy(sn_dataset *dataset);

#endif
