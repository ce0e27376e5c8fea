/* run --expect: compares results with stored ones. Failures are printed. */
#ifndef CLI_GATES_EXPECT_H
#define CLI_GATES_EXPECT_H

#include "cli/options/options.h"
#include "core/measure/compare/compare.h"
#include "core/pipeline/names.h"
#include "formats/results/results.h"

#define NOTHING_COMPARED                                                                           \
    "nothing was compared: no input gave a box, any text, a class that stands out, or a number "   \
    "other than 0; add an input on which the model finds something"

typedef struct expectation expectation;

/* Reads the file of --expect. Without that option it gives NULL, which the others accept. */
exit_status expect_open(const cli_options *options, const sn_recipe *recipe, expectation **out);
/* Tells a shard the inputs of the whole job, where they are known, so that it can see a stored
 * result for which no shard has an input. */
void expect_note_inputs(expectation *expected, const sn_names *names);
/* From one thread at a time. Raw results must hold their outputs. */
sn_status expect_add(expectation *expected, const sn_record *record, sn_error *error);
/* Prints the verdict on stderr, and writes --junit and --markdown. */
exit_status expect_finish(expectation *expected);
/* The same, as a failure, when the reader of the results has left before the last input. */
exit_status expect_abandon(expectation *expected);
void expect_destroy(expectation *expected);

sn_result_tolerance result_tolerance(const cli_options *options, const sn_recipe *recipe);

#endif
