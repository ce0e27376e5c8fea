/* ONNX test cases: a model with stored inputs and outputs. Conventions are in sennet.h. */
#ifndef SN_FORMATS_JOBS_CHECK_CASES_H
#define SN_FORMATS_JOBS_CHECK_CASES_H

#include "core/base/arena.h"
#include "core/measure/compare/compare.h"
#include "sennet_load.h"

/* A case is a folder. Its model is model.onnx, model.nn or its only .onnx file. Its data sets are
 * its test_data_set_N folders or, failing those, the folder itself. Each holds input_K.pb and
 * output_K.pb. */
typedef struct {
    const char *folder;
    const char *model; /* NULL if it has none */
    int data_set_count;
    const char *const *data_sets; /* by their numbers */
} sn_case;

/* Zeroed, it is empty. Clear its arena whatever the outcome. */
typedef struct {
    sn_arena arena;
    sn_case *cases;
    int count;
} sn_case_list;

/* Finds the cases at or under `path`, in sorted order. A model file stands for its folder. */
sn_status sn_case_list_load(const char *path, sn_case_list *list, sn_error *error);

typedef struct {
    const double *rtol, *atol;  /* NULL for those of the case's data.json, or else ONNX's */
    const char *const *ignored; /* outputs that are not compared */
    int ignored_count;
    bool refuses_zeros; /* as all that is compared; for an operator they can be the right answer */
    sn_load_options load;
    sn_worker_options worker;
} sn_case_options;

/* Runs the data sets in order on one worker. A file goes to the input or output that it names, or
 * else to the one with its number. An output that differs, an output without a file, and a case
 * with nothing to compare, or only NaN, are SN_BAD_VALUE. */
sn_status sn_case_check(const sn_case *test, const sn_case_options *options, sn_error *error);

#endif
