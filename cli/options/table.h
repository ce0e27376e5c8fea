/* The one table of options. The parser, --help, the man page and the completions all read it. */
#ifndef CLI_OPTIONS_TABLE_H
#define CLI_OPTIONS_TABLE_H

#include "cli/command.h"

/* What the parser accepts after an option. */
typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_CHOICE,   /* one of the words in `argument`, which are joined by '|' */
    VALUE_COUNT,    /* an int, from 1 */
    VALUE_INDEX,    /* an int, from 0 */
    VALUE_SEED,     /* any uint64_t */
    VALUE_NUMBER,   /* finite */
    VALUE_AMOUNT,   /* finite, from 0 */
    VALUE_FRACTION, /* 0 to 1 */
    VALUE_BYTES,    /* "512M", "2GiB", "1e9" */
} value_kind;

typedef enum {
    GROUP_COMMAND, /* the command's own */
    GROUP_RESULTS,
    GROUP_MANY_INPUTS,
    GROUP_IMAGE,  /* passed on as settings of the same name */
    GROUP_OUTPUT, /* likewise */
    GROUP_SECOND_STAGE,
    GROUP_TENSORS,
    GROUP_ENGINE,
    GROUP_LIMITS,
    GROUP_GENERAL,
    GROUP_COUNT,
} option_group;

/* A name may have several rows, for different commands. */
typedef struct {
    const char *name;
    char letter; /* or 0 */
    value_kind kind;
    const char *argument; /* as the help shows it */
    unsigned commands;    /* command_id bits */
    option_group group;
    const char *help;
} option_spec;

const option_spec *option_at(int row); /* NULL past the last */
int option_count(void);

const char *option_group_title(option_group group);

#endif
