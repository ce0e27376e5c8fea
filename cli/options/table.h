/* The one table of options. The parser, --help, the man page and the completions all read it. */
#ifndef CLI_OPTIONS_TABLE_H
#define CLI_OPTIONS_TABLE_H

#include <stddef.h>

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
    GROUP_VIDEO,
    GROUP_IMAGE,  /* passed on as settings of the same name */
    GROUP_OUTPUT, /* likewise */
    GROUP_LATER_STAGES,
    GROUP_TENSORS,
    GROUP_ENGINE,
    GROUP_LIMITS,
    GROUP_GENERAL,
    GROUP_COUNT,
} option_group;

/* The type of an option's field in cli_options. */
typedef enum {
    FIELD_NONE, /* a setting, which the library parses */
    FIELD_BOOL,
    FIELD_TEXT,
    FIELD_INT,
    FIELD_UINT64,
    FIELD_NUMBER,
    FIELD_CHOICE,
    FIELD_LIST,
} field_type;

/* What a run must keep the same in order to be resumed. */
typedef enum {
    AFFECTS_NOTHING,
    AFFECTS_RESULTS, /* compared by its value */
    AFFECTS_SETUP,   /* compared by the recipe, the tensors or the model that it resolves to */
    AFFECTS_FILES,   /* leaves the results alone, but changes which files hold them */
} option_effect;

/* A name may have several rows, for different commands. */
typedef struct {
    const char *name;
    char letter; /* or 0 */
    value_kind kind;
    const char *argument; /* as the help shows it */
    unsigned commands;    /* command_id bits */
    option_group group;
    const char *help;
    size_t offset; /* of its field */
    field_type type;
    option_effect effect;
    const char *noted_default; /* what a side file holds if it is not given; usually nothing */
} option_spec;

const option_spec *option_at(int row); /* NULL past the last */
int option_count(void);

const char *option_group_title(option_group group);

#endif
