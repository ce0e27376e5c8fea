/* run --expect: compares results with stored ones. Failures are printed. */
#ifndef CLI_GATES_EXPECT_H
#define CLI_GATES_EXPECT_H

#include "cli/options/options.h"
#include "sennet_compare.h"
#include "sennet_results.h"

typedef struct expectation expectation;

/* Reads the file of --expect. Without that option it gives NULL, which the others accept. */
exit_status expect_open(const cli_options *options, const sn_recipe *recipe, expectation **out);
/* From one thread at a time. Raw results must hold their outputs. */
exit_status expect_add(expectation *expected, const sn_record *record);
/* Prints the verdict on stderr, and writes --junit and --markdown. */
exit_status expect_finish(expectation *expected);
void expect_destroy(expectation *expected);

sn_result_tolerance result_tolerance(const cli_options *options, const sn_recipe *recipe);

#endif
