#include "cli/options/manual.h"
#include "cli/options/table.h"
#include "sennet.h"

static void print_roff(FILE *out, const char *text)
{
    fputs("\\&", out); /* or a leading dot would be a request */
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", out);
        else if (*text == '|')
            fputs("|\\:", out); /* a long list of choices may break here */
        else
            fputc(*text, out);
    }
}

static void print_option(FILE *out, const option_spec *spec)
{
    fputs(".TP\n\\fB", out);
    if (spec->letter)
        fprintf(out, "\\-%c, ", spec->letter);
    fputs("\\-\\-", out);
    print_roff(out, spec->name);
    fputs("\\fR \\fI", out);
    print_roff(out, spec->argument ? spec->argument : "");
    fputs("\\fR\n", out);
    print_roff(out, spec->help);
    if (spec->group != GROUP_COMMAND)
        fprintf(out, "\n.br\n[%s]", command_names(spec->commands, ", ").text);
    fputc('\n', out);
}

static void print_options(FILE *out, option_group group, unsigned commands)
{
    for (int row = 0; option_at(row); row++)
        if (option_at(row)->group == group && (option_at(row)->commands & commands))
            print_option(out, option_at(row));
}

static void print_command(FILE *out, const cli_command *command)
{
    fprintf(out, ".SS \"sennet %s ", command->name);
    print_roff(out, command->operands);
    fputs("\"\n", out);
    print_roff(out, command->summary);
    fputs("\n.PP\n.RS\n.EX\nsennet ", out);
    print_roff(out, command->example);
    fputs("\n.EE\n.RE\n", out);
    print_options(out, GROUP_COMMAND, command->id);
}

void manual_print_man_page(FILE *out)
{
    fprintf(out,
            ".TH SENNET 1 \"\" \"sennet %s\" \"User Commands\"\n.nh\n.ad l\n"
            ".SH NAME\nsennet \\- run ONNX models on the CPU\n"
            ".SH SYNOPSIS\n.B sennet\n[\\fICOMMAND\\fR] \\fIARGUMENT\\fR... [\\fIOPTION\\fR]...\n"
            ".SH DESCRIPTION\n"
            "sennet runs a model on images, folders, streams of frames or tensors, and prints or\n"
            "saves classes, boxes, masks, text, images or raw outputs.\n"
            "The default command is \\fBrun\\fR.\n"
            "Results go to standard output; progress, warnings and errors go to standard error.\n"
            ".SH COMMANDS\n",
            sn_version());
    for (int i = 0; i < command_count; i++)
        print_command(out, &command_table[i]);
    fputs(".SH OPTIONS\nThe commands that take an option are listed below it.\n", out);
    for (option_group group = GROUP_COMMAND + 1; group < GROUP_COUNT; group++) {
        fprintf(out, ".SS \"%s\"\n", option_group_title(group));
        print_options(out, group, ~0U);
    }
    fputs(".SH \"EXIT STATUS\"\n", out);
    for (exit_status status = EXIT_OK; exit_status_meaning(status); status++)
        fprintf(out, ".TP\n.B %d\n%s\n", status, exit_status_meaning(status));
    fputs(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nturns colour off\n"
          ".SH FILES\n.TP\n.IB RESULTS .sennet\n"
          "what \\fB\\-\\-resume\\fR and \\fBmerge\\fR need to know about a file of results\n"
          ".TP\n.IB MODEL .sennet.json\na recipe, used without being named\n",
          out);
}
