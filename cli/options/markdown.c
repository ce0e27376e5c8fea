/* docs/cli.md */
#include <string.h>

#include "cli/options/manual.h"
#include "cli/options/table.h"

static const char introduction[] =
    "# The command line\n\n"
    "This page lists every command and option. It is the output of `sennet help markdown`.\n\n"
    "Options are written `--name value` or `--name=value`, in any order, and are never "
    "abbreviated;\n"
    "`--` ends them. Results go to stdout. Progress, notes and errors go to stderr, in colour only "
    "on\n"
    "a terminal and without `NO_COLOR`. `sennet help man`, `sennet help bash` and `sennet help "
    "zsh`\n"
    "print the man page and the completions, which `meson install` also installs.\n\n"
    "A `MODEL` is a file, a folder that holds one, or [`hf:OWNER/NAME`](hub.md).\n\n"
    "Other pages explain the options for [results](results.md), [many inputs](many-images.md),\n"
    "[images](images.md), [reading outputs](recipes.md), [tensors, steps and state](tensors.md),\n"
    "[gates](gates.md), [`nms`](nms.md) and [limits](limits.md).\n\n"
    "## Commands\n\nThe default command is `run`.\n\n| Command | Job |\n|---|---|\n";

static void print_cell_text(FILE *out, const char *text, const char *escaped)
{
    for (; *text; text++)
        fprintf(out, "%s%c", strchr(escaped, *text) ? "\\" : "", *text);
}

static void print_option(FILE *out, const option_spec *spec)
{
    fputs("| `", out);
    if (spec->letter)
        fprintf(out, "-%c, ", spec->letter);
    fprintf(out, "--%s%s", spec->name, spec->argument ? " " : "");
    print_cell_text(out, spec->argument ? spec->argument : "", "|");
    fputs("` | ", out);
    print_cell_text(out, spec->help, "|*");
    fprintf(out, " | %s |\n", command_names(spec->commands, ", ").text);
}

static void print_options(FILE *out, const char *title, option_group group, unsigned commands)
{
    int shown = 0;
    for (int row = 0; option_at(row); row++) {
        if (option_at(row)->group != group || !(option_at(row)->commands & commands))
            continue;
        if (shown++ == 0)
            fprintf(out, "\n## %s\n\n| Option | Meaning | Commands |\n|---|---|---|\n", title);
        print_option(out, option_at(row));
    }
}

void manual_print_markdown(FILE *out)
{
    fputs(introduction, out);
    for (const cli_command *c = command_table; c < command_table + command_count; c++) {
        fprintf(out, "| `%s%s", c->name, *c->operands ? " " : "");
        print_cell_text(out, c->operands, "|");
        fprintf(out, "` | %s |\n", c->summary);
    }
    fputs("\n## Exit status\n\n| Status | Meaning |\n|---|---|\n", out);
    for (exit_status status = EXIT_OK; exit_status_meaning(status); status++)
        fprintf(out, "| %d | %s |\n", status, exit_status_meaning(status));
    fputs("\nA run that is interrupted dies of the signal, once its files are in order. A run "
          "whose reader has\n"
          "closed the pipe ends quietly, with the status of what it had done.\n",
          out);
    for (option_group group = GROUP_COMMAND + 1; group < GROUP_COUNT; group++)
        print_options(out, option_group_title(group), group, ~0U);
    for (const cli_command *c = command_table; c < command_table + command_count; c++)
        print_options(out, sn_phrase_format("Options of `%s`", c->name).text, GROUP_COMMAND, c->id);
}
