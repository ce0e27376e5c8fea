/* Running a model over a dataset, for `eval`. Failures are printed. */
#ifndef CLI_EVAL_ANSWERS_H
#define CLI_EVAL_ANSWERS_H

#include "cli/gates/gate.h"
#include "formats/dataset/load.h"

/* The model must be set up. Pictures without an answer are logged in `failures`. */
exit_status collect_answers(const cli_options *options, cli_model *model, const sn_dataset *dataset,
                            sn_evaluation *evaluation, fault_log *failures);

#endif
