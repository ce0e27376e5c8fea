/* Samples that are tensor files. Each holds the inputs for one run of a model. */
#ifndef SN_FORMATS_JOBS_SOURCES_TENSOR_FILES_H
#define SN_FORMATS_JOBS_SOURCES_TENSOR_FILES_H

#include "core/pipeline/names.h"
#include "core/pipeline/runner.h"

#define SN_TENSOR_FILE_EXTENSIONS "npz npy"

typedef struct {
    sn_sample_source samples; /* what a pipeline takes */
    const sn_names *names;
    const sn_model *model;
    sn_fed_input *inputs; /* for the stages: one for each of the model's, from the newest file */
} sn_tensor_source;

/* Borrows the names and the model. Close the source whatever the outcome; a zeroed one is closed.
 */
sn_status sn_tensor_source_open(sn_tensor_source *source, const sn_names *names,
                                const sn_model *model, sn_error *error);
void sn_tensor_source_close(sn_tensor_source *source);

#endif
