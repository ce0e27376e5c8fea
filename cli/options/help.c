#include "cli/options/help.h"

#include <string.h>

#include "cli/options/table.h"
#include "cli/terminal/print.h"

#define HELP_COLUMN 28
#define LINE_WIDTH 80

static void print_title(FILE *out, const char *title)
{
    fprintf(out, "\n%s%s%s\n", colour(out, COLOUR_BOLD), title, colour(out, COLOUR_OFF));
}

static void print_wrapped(FILE *out, int column, const char *text)
{
    bool starts_line = true;
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (starts_line ? column >= HELP_COLUMN - 1 : column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        const int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", length, text);
        text += length + (text[length] == ' ');
        starts_line = false;
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const option_spec *spec)
{
    int column = fprintf(out, "  ");
    if (spec->letter)
        column += fprintf(out, "-%c, ", spec->letter);
    column += fprintf(out, "--%s", spec->name);
    if (spec->argument)
        column += fprintf(out, " %s", spec->argument);
    print_wrapped(out, column, spec->help);
}

void help_print_command(FILE *out, const cli_command *command)
{
    fprintf(out, "Usage: sennet %s %s [OPTION]...\n  %s\n", command->name, command->operands,
            command->summary);
    print_title(out, "Example");
    fprintf(out, "  sennet %s\n", command->example);
    for (option_group group = 0; group < GROUP_COUNT; group++) {
        int shown = 0;
        for (int row = 0; option_at(row); row++) {
            const option_spec *spec = option_at(row);
            if (spec->group != group || !(spec->commands & command->id))
                continue;
            if (shown++ == 0)
                print_title(out, option_group_title(group));
            print_option(out, spec);
        }
    }
}

void help_print_overview(FILE *out)
{
    fputs("Usage: sennet [COMMAND] MODEL [IMAGE|FOLDER]... [OPTION]...\n"
          "  Runs ONNX models on the CPU. The default command is run.\n"
          "  MODEL is a file, a folder that holds one, or hf:OWNER/NAME on the Hugging Face Hub.\n",
          out);
    print_title(out, "Commands");
    for (int i = 0; i < command_count; i++)
        fprintf(out, "  %-7s %s\n", command_table[i].name, command_table[i].summary);
    print_title(out, "Examples");
    fputs("  sennet yolo11n.onnx street.jpg\n", out);
    for (int i = 0; i < command_count; i++)
        fprintf(out, "  sennet %s\n", command_table[i].example);
    print_title(out, "Exit status");
    for (exit_status status = EXIT_OK; exit_status_meaning(status); status++)
        fprintf(out, "  %d  %s\n", status, exit_status_meaning(status));
    fputs("\n'sennet COMMAND --help' lists a command's options.\n", out);
}
