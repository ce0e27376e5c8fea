/* The commands of the program, and how they end. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "core/base/numbers.h"
#include "core/base/phrase.h"

typedef enum {
    EXIT_OK = 0,
    EXIT_CHECK_FAILED = 1, /* a check or pass mark */
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 3, /* the model cannot be loaded or run, or results cannot be written */
    EXIT_SOME_INPUTS_FAILED = 4,
} exit_status;

const char *exit_status_meaning(exit_status status); /* NULL past the last */

/* Bits, so that an option can name all the commands that take it. */
typedef enum {
    COMMAND_RUN = 1 << 0,
    COMMAND_INFO = 1 << 1,
    COMMAND_CHECK = 1 << 2,
    COMMAND_DIFF = 1 << 3,
    COMMAND_EVAL = 1 << 4,
    COMMAND_BENCH = 1 << 5,
    COMMAND_NMS = 1 << 6,
    COMMAND_MERGE = 1 << 7,
    COMMAND_OPS = 1 << 8,
    COMMAND_QUANTIZE = 1 << 9,
    COMMAND_SIMILAR = 1 << 10,
} command_id;

#define ANY_NUMBER (-1)

typedef struct cli_options cli_options;

typedef struct {
    command_id id;
    const char *name;
    const char *operands; /* as the usage line shows them */
    int min_operands, max_operands;
    const char *summary;
    const char *example; /* what follows "sennet " */
    exit_status (*main)(const cli_options *options);
} cli_command;

/* The first is the default. */
extern const cli_command command_table[];
extern const int command_count;

/* Of the commands whose bits are set. */
sn_phrase command_names(unsigned commands, const char *separator);

/* Each lives in command.c, in the folder of its name. */
exit_status command_run(const cli_options *options);
exit_status command_info(const cli_options *options);
exit_status command_check(const cli_options *options);
exit_status command_diff(const cli_options *options);
exit_status command_eval(const cli_options *options);
exit_status command_quantize(const cli_options *options);
exit_status command_bench(const cli_options *options);
exit_status command_nms(const cli_options *options);
exit_status command_merge(const cli_options *options);
exit_status command_similar(const cli_options *options);
exit_status command_ops(const cli_options *options);

#endif
