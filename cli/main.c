#include <errno.h>
#include <string.h>

#include "cli/common/models.h"
#include "cli/options/help.h"
#include "cli/options/manual.h"
#include "cli/options/options.h"
#include "cli/terminal/print.h"
#include "core/base/suggest.h"
#include "core/sys/files.h"
#include "core/sys/path.h"
#include "core/sys/process.h"
#include "core/sys/streams.h"

static const cli_command *find_command(const char *name)
{
    for (int i = 0; i < command_count; i++)
        if (strcmp(command_table[i].name, name) == 0)
            return &command_table[i];
    return NULL;
}

/* The command that `word` was meant to be, unless it could be a model. */
static const char *mistyped_command(const char *word)
{
    if (word[0] == '-' || strchr(word, '.') || sn_path_name(word) != word || sn_file_exists(word))
        return NULL;
    sn_suggestion nearest = { .typed = word };
    for (int i = 0; i < command_count; i++)
        sn_suggestion_offer(&nearest, command_table[i].name);
    sn_suggestion_offer(&nearest, "--version");
    return nearest.best;
}

static exit_status show_help(const cli_command *command)
{
    if (command)
        help_print_command(stdout, command);
    else
        help_print_overview(stdout);
    return EXIT_OK;
}

static exit_status show_topic(const char *topic)
{
    if (strcmp(topic, "man") == 0)
        manual_print_man_page(stdout);
    else if (strcmp(topic, "markdown") == 0)
        manual_print_markdown(stdout);
    else if (strcmp(topic, "bash") == 0)
        manual_print_bash_completion(stdout);
    else if (strcmp(topic, "zsh") == 0)
        manual_print_zsh_completion(stdout);
    else
        return show_help(find_command(topic));
    return EXIT_OK;
}

static exit_status dispatch(const cli_options *options, const cli_command *named)
{
    const cli_command *command = options->command;
    if (options->help)
        return show_help(named || options->operand_count > 0 ? command : NULL);
    if (options->version) {
        printf("sennet %s\n", sn_version());
        return EXIT_OK;
    }
    if (options->operand_count < command->min_operands)
        return usage_error("too few arguments; usage: sennet %s %s", command->name,
                           command->operands);
    if (command->max_operands != ANY_NUMBER && options->operand_count > command->max_operands)
        return usage_error("unexpected argument '%s'; usage: sennet %s %s",
                           options->operands[command->max_operands], command->name,
                           command->operands);
    print_set_quiet(options->quiet);
    models_start(options);
    const exit_status status = command->main(options);
    models_end();
    return status;
}

static exit_status run_command_line(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "help") == 0)
        return show_topic(argc > 2 ? argv[2] : "");

    const cli_command *named = find_command(argv[1]);
    const char *meant = named ? NULL : mistyped_command(argv[1]);
    if (meant)
        return usage_error("'%s' is neither a command nor a file; did you mean 'sennet %s'?",
                           argv[1], meant);

    const int skipped = named ? 1 : 0;
    cli_options options;
    exit_status status =
        options_parse(&options, named ? named : &command_table[0], argc - skipped, argv + skipped);
    if (status == EXIT_OK)
        status = dispatch(&options, named);
    options_release(&options);
    return status;
}

int main(int argc, char **argv)
{
    if (!sn_process_start(&argc, &argv))
        return (int)report_no_memory();

    const exit_status status = run_command_line(argc, argv);
    errno = 0;
    const bool lost_output = fflush(stdout) != 0 || ferror(stdout);
    if (lost_output && !sn_reader_has_left() && status != EXIT_CANNOT_RUN) {
        print_error("cannot write to standard output: %s", strerror(errno ? errno : EIO));
        return EXIT_CANNOT_RUN;
    }
    return (int)status;
}
