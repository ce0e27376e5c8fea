#include "cli/options/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/paths.h"
#include "cli/options/values.h"
#include "cli/terminal/print.h"
#include "core/base/phrase.h"
#include "core/base/suggest.h"

/* getopt_long reports a long option as this plus its row in the table. */
#define FIRST_ROW_CODE (UCHAR_MAX + 1)

static const option_spec *find_row(const char *name, unsigned commands)
{
    for (int row = 0; option_at(row); row++)
        if ((option_at(row)->commands & commands) && strcmp(option_at(row)->name, name) == 0)
            return option_at(row);
    return NULL;
}

static const option_spec *row_of_code(int code, const cli_command *command)
{
    if (code >= FIRST_ROW_CODE)
        return option_at(code - FIRST_ROW_CODE);
    for (int row = 0; code && option_at(row); row++)
        if ((option_at(row)->commands & command->id) && option_at(row)->letter == code)
            return option_at(row);
    return NULL;
}

static void describe_for_getopt(const cli_command *command, struct option *longs, char *letters)
{
    *letters++ = ':';
    for (int row = 0; option_at(row); row++) {
        const option_spec *spec = option_at(row);
        if (!(spec->commands & command->id))
            continue;
        const int has_value = spec->kind == VALUE_NONE ? no_argument : required_argument;
        *longs++ = (struct option){ spec->name, has_value, NULL, FIRST_ROW_CODE + row };
        if (spec->letter)
            *letters++ = spec->letter;
        if (spec->letter && has_value)
            *letters++ = ':';
    }
}

static exit_status refuse_unknown(const cli_command *command, const char *word)
{
    char name[128];
    word += strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);

    const option_spec *elsewhere = find_row(name, ~(unsigned)command->id);
    for (int i = 0; elsewhere && i < command_count; i++)
        if (elsewhere->commands & command_table[i].id)
            return usage_error("--%s is an option of 'sennet %s', not of 'sennet %s'", name,
                               command_table[i].name, command->name);

    sn_suggestion nearest = { .typed = name };
    for (int row = 0; option_at(row); row++)
        if (option_at(row)->commands & command->id)
            sn_suggestion_offer(&nearest, option_at(row)->name);
    if (nearest.best)
        return usage_error("unknown option --%s; did you mean --%s?", name, nearest.best);
    return usage_error("unknown option --%s; 'sennet %s --help' lists them", name, command->name);
}

static exit_status refuse(const cli_command *command, const char *word)
{
    const option_spec *spec = row_of_code(optopt, command);
    if (spec && spec->kind != VALUE_NONE)
        return usage_error("--%s needs a value: --%s %s", spec->name, spec->name, spec->argument);
    if (spec)
        return usage_error("--%s takes no value", spec->name);
    if (optopt)
        return usage_error("unknown option -%c; 'sennet %s --help' lists them", optopt,
                           command->name);
    return refuse_unknown(command, word);
}

/* getopt_long accepts any unique start of a name. A script that relied on that would break when
 * an option is added. */
static bool is_abbreviated(const option_spec *spec, const char *word)
{
    return strcspn(word, "=") != strlen("--") + strlen(spec->name);
}

static bool lacks_a_dash(const cli_command *command, const char *word)
{
    if (!word || word[0] != '-')
        return false;
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 1, "="), word + 1);
    return find_row(name, command->id) != NULL;
}

/* The word that getopt_long has just read as letters, if it is a long option with one dash.
 * Otherwise -overwrite would write the results to a file called "verwrite". */
static const char *word_lacking_a_dash(const cli_command *command, int code, char **argv)
{
    const char *last = argv[optind - 1];
    if (code == '?') /* optind passes a word only at its last letter */
        return optopt && lacks_a_dash(command, argv[optind]) ? argv[optind] : NULL;
    return lacks_a_dash(command, last) && optarg == last + strlen("-o") ? last : NULL;
}

static bool append(sn_texts *list, const char *text)
{
    const char **values = realloc(list->values, ((size_t)list->count + 1) * sizeof *values);
    if (!values)
        return false;
    values[list->count++] = text;
    list->values = values;
    return true;
}

/* `text` has passed value_check. Fails only for lack of memory. */
static bool store(cli_options *options, const option_spec *spec, const char *text)
{
    void *field = (char *)options + spec->offset;
    options->given[options->given_count++] = (given_option){ spec, text };
    switch (spec->type) {
    case FIELD_NONE:
        break;
    case FIELD_BOOL:
        *(bool *)field = true;
        break;
    case FIELD_TEXT:
        *(const char **)field = text;
        break;
    case FIELD_INT:
        *(int *)field = (int)strtol(text, NULL, 10);
        break;
    case FIELD_UINT64:
        return parse_uint64(text, field) || parse_bytes(text, field);
    case FIELD_NUMBER:
        *(option_number *)field = (option_number){ true, strtod(text, NULL) };
        break;
    case FIELD_CHOICE:
        *(option_choice *)field = (option_choice){ text, parse_choice(text, spec->argument) };
        break;
    case FIELD_LIST:
        return append(field, text);
    }
    return true;
}

static exit_status read_options(cli_options *options, int argc, char **argv,
                                const struct option *longs, const char *letters)
{
    int code;
    while ((code = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
        const char *short_of_a_dash = word_lacking_a_dash(options->command, code, argv);
        if (short_of_a_dash)
            return usage_error("%s needs two dashes: -%s", short_of_a_dash, short_of_a_dash);
        if (code == '?' || code == ':')
            return refuse(options->command, argv[optind - 1]);
        const option_spec *spec = row_of_code(code, options->command);
        const char *text = spec->kind == VALUE_NONE ? "" : optarg;
        const char *word = argv[optind - (text == argv[optind - 1] ? 2 : 1)];
        if (code >= FIRST_ROW_CODE && is_abbreviated(spec, word))
            return refuse_unknown(options->command, word);
        if (value_check(spec, text) != EXIT_OK)
            return EXIT_USAGE;
        if (spec->kind != VALUE_NONE)
            paths_settle_value(spec, optarg);
        if (!store(options, spec, text))
            return report_no_memory();
    }
    options->operands = argv + optind;
    options->operand_count = argc - optind;
    return paths_settle_operands(options) ? EXIT_OK : report_no_memory();
}

exit_status options_parse(cli_options *options, const cli_command *command, int argc, char **argv)
{
    /* A word such as -q0 holds an option for each letter. */
    size_t most = 1;
    for (int i = 1; i < argc; i++)
        most += argv[i][0] == '-' ? strlen(argv[i]) : 0;

    *options = (cli_options){ .command = command, .given = calloc(most, sizeof(given_option)) };
    struct option *longs = calloc((size_t)option_count() + 1, sizeof *longs);
    char *letters = calloc(2 * (size_t)option_count() + 2, 1);
    exit_status status;
    if (options->given && longs && letters) {
        describe_for_getopt(command, longs, letters);
        status = read_options(options, argc, argv, longs, letters);
    } else {
        status = report_no_memory();
    }
    free(longs);
    free(letters);
    return status;
}

void options_release(cli_options *options)
{
    for (int row = 0; option_at(row); row++) {
        if (option_at(row)->type != FIELD_LIST)
            continue;
        sn_texts *list = (void *)((char *)options + option_at(row)->offset);
        free(list->values);
        list->values = NULL; /* rows may share a field */
    }
    free(options->given);
    sn_arena_clear(&options->arena);
    *options = (cli_options){ 0 };
}

double number_or(option_number number, double fallback)
{
    return number.given ? number.value : fallback;
}

bool choice_is(option_choice choice, const char *word)
{
    return choice.word && strcmp(choice.word, word) == 0;
}

const char *options_setting(const cli_options *options, const char *name)
{
    for (int i = options->given_count - 1; i >= 0; i--)
        if (strcmp(options->given[i].spec->name, name) == 0)
            return options->given[i].text;
    return NULL;
}

static const void *field_of(const cli_options *options, const option_spec *spec)
{
    return (const char *)options + spec->offset;
}

const char *options_first_given(const cli_options *options, const void *const *fields)
{
    for (; *fields; fields++)
        for (int i = 0; i < options->given_count; i++)
            if (field_of(options, options->given[i].spec) == *fields)
                return options->given[i].spec->name;
    return NULL;
}

/* The value of an option that is not repeatable, however it was spelled. Empty for its default. */
static sn_phrase value_in_words(const option_spec *spec, const void *field)
{
    const option_number *number = field;
    const option_choice *choice = field;
    if (spec->type == FIELD_BOOL && *(const bool *)field)
        return sn_phrase_format("true");
    if (spec->type == FIELD_INT && *(const int *)field)
        return sn_phrase_format("%d", *(const int *)field);
    if (spec->type == FIELD_UINT64 && *(const uint64_t *)field)
        return sn_phrase_format("%" PRIu64, *(const uint64_t *)field);
    if (spec->type == FIELD_NUMBER && number->given)
        return sn_phrase_format("%.17g", number->value);
    if (spec->type == FIELD_CHOICE && choice->index > 0)
        return sn_phrase_format("%s", choice->word);
    return sn_phrase_format("%s", spec->noted_default ? spec->noted_default : "");
}

void options_describe(const cli_options *options, option_effect effect, option_note *note,
                      void *context)
{
    for (int row = 0; option_at(row); row++) {
        const option_spec *spec = option_at(row);
        if (spec->effect != effect || !(spec->commands & options->command->id))
            continue;
        const void *field = field_of(options, spec);
        const sn_phrase flag = sn_phrase_format("--%s", spec->name),
                        words = value_in_words(spec, field);
        if (spec->type == FIELD_LIST) {
            const sn_texts *list = field;
            for (int i = 0; i < list->count; i++)
                note(context, flag.text, list->values[i]);
        } else if (spec->type == FIELD_TEXT && *(const char *const *)field) {
            note(context, flag.text, *(const char *const *)field);
        } else if (words.text[0]) {
            note(context, flag.text, words.text);
        }
    }
}
