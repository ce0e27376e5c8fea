#include <string.h>

#include "cli/options/manual.h"
#include "cli/options/table.h"
#include "sennet_recipe.h"

/* The words that may follow an option, each after a space. */
static void print_choices(FILE *out, const option_spec *spec)
{
    sn_head_info head;
    sn_preset_info preset;
    for (int i = 0; strcmp(spec->name, "head") == 0 && sn_head_at(i, &head); i++)
        fprintf(out, " %s", head.name);
    for (int i = 0; strcmp(spec->name, "preset") == 0 && sn_preset_at(i, &preset); i++)
        fprintf(out, " %s", preset.name);
    for (int i = 0; strcmp(spec->name, "task") == 0 && sn_task_name((sn_task)i); i++)
        fprintf(out, " %s", sn_task_name((sn_task)i));
    if (spec->kind != VALUE_CHOICE)
        return;
    fputc(' ', out);
    for (const char *at = spec->argument; *at; at++)
        fputc(*at == '|' ? ' ' : *at, out);
}

static void print_bash_value(FILE *out, const option_spec *spec)
{
    fprintf(out, "        --%s", spec->name);
    if (spec->letter)
        fprintf(out, " | -%c", spec->letter);
    if (spec->kind == VALUE_FILE || spec->kind == VALUE_FOLDER) {
        fputs(") return ;;\n", out);
        return;
    }
    fputs(") values='", out);
    print_choices(out, spec);
    fputs(" ' ;;\n", out);
}

static void print_bash_command(FILE *out, const cli_command *command)
{
    fprintf(out, "    %s)\n        options='", command->name);
    for (int row = 0; option_at(row); row++)
        if (option_at(row)->commands & command->id)
            fprintf(out, " --%s", option_at(row)->name);
    fputs("'\n        case $previous in\n", out);
    for (int row = 0; option_at(row); row++)
        if ((option_at(row)->commands & command->id) && option_at(row)->argument)
            print_bash_value(out, option_at(row));
    fputs("        esac\n        ;;\n", out);
}

/* With no reply, "-o default" has the shell complete a file's name. */
void manual_print_bash_completion(FILE *out)
{
    fputs("_sennet() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local command=run options='' values=''\n"
          "    COMPREPLY=()\n"
          "    [[ $current == = ]] && current=''\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    case ${COMP_WORDS[1]} in ",
          out);
    fputs(command_names(~0U, "|").text, out);
    fputs(") command=${COMP_WORDS[1]} ;; esac\n    case $command in\n", out);
    for (int i = 0; i < command_count; i++)
        print_bash_command(out, &command_table[i]);
    fputs("    esac\n"
          "    if [[ -n $values ]]; then\n"
          "        compopt +o default 2>/dev/null\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$values\" -- \"$current\")\n"
          "    elif [[ $current == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$current\")\n"
          "    elif ((COMP_CWORD == 1)); then\n"
          "        compopt -o filenames 2>/dev/null\n"
          "        mapfile -t COMPREPLY < <(compgen -f -W '",
          out);
    fputs(command_names(~0U, " ").text, out);
    fputs("' -- \"$current\")\n    fi\n}\ncomplete -o default -F _sennet sennet\n", out);
}

/* For a description inside single quotes. */
static void print_zsh_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("[]:\\", *text))
            fputc('\\', out);
        if (*text == '\'')
            fputs("'\\'", out); /* ends the quote, and the character itself reopens it */
        fputc(*text, out);
    }
}

static void print_zsh_option(FILE *out, const option_spec *spec, bool by_letter)
{
    if (by_letter)
        fprintf(out, "        '*-%c%s[", spec->letter, spec->argument ? "+" : "");
    else
        fprintf(out, "        '*--%s%s[", spec->name, spec->argument ? "=" : "");
    print_zsh_text(out, spec->help);
    fputc(']', out);
    if (spec->kind == VALUE_FILE || spec->kind == VALUE_FOLDER) {
        fputs(spec->kind == VALUE_FILE ? ":file:_files" : ":folder:_files -/", out);
    } else if (spec->argument) {
        fputc(':', out);
        print_zsh_text(out, spec->argument);
        fputs(":(", out);
        print_choices(out, spec);
        fputc(')', out);
    }
    fputs("' \\\n", out);
}

static void print_zsh_command(FILE *out, const cli_command *command)
{
    fprintf(out, "%s)\n    _arguments -s -S \\\n", command->name);
    for (int row = 0; option_at(row); row++) {
        const option_spec *spec = option_at(row);
        if (spec->commands & command->id)
            print_zsh_option(out, spec, false);
        if ((spec->commands & command->id) && spec->letter)
            print_zsh_option(out, spec, true);
    }
    fputs("        '*:file:_files'\n    ;;\n", out);
}

void manual_print_zsh_completion(FILE *out)
{
    fputs("#compdef sennet\n\nlocal command=run\nlocal -a subcommands=(\n", out);
    for (int i = 0; i < command_count; i++) {
        fprintf(out, "    '%s:", command_table[i].name);
        print_zsh_text(out, command_table[i].summary);
        fputs("'\n", out);
    }
    fputs(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\nelif [[ $words[2] == (",
          out);
    fputs(command_names(~0U, "|").text, out);
    fputs(") ]]; then\n    command=$words[2]\n    shift words\n    ((CURRENT--))\nfi\n"
          "case $command in\n",
          out);
    for (int i = 0; i < command_count; i++)
        print_zsh_command(out, &command_table[i]);
    fputs("esac\n", out);
}
