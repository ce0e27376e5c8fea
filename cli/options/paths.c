#include "cli/options/paths.h"

#include <string.h>

#include "core/sys/files.h"
#include "core/sys/path.h"
#include "core/sys/process.h"
#include "core/sys/wildcards.h"

/* [NAME=]FILE, where the name may hold anything, and a model's text may stand for the file. */
static void settle_input(char *text)
{
    char *path = strchr(text, '\\') ? text : NULL;
    while (path && !sn_file_exists(path)) {
        char *equals = strchr(path, '=');
        path = equals ? equals + 1 : NULL;
    }
    if (path)
        sn_path_use_slashes(path);
}

void paths_settle_value(const option_spec *spec, char *text)
{
    if (strcmp(spec->name, "input") == 0)
        settle_input(text);
    else if (spec->kind == VALUE_FILE || spec->kind == VALUE_FOLDER ||
             strcmp(spec->name, "to") == 0)
        sn_path_use_slashes(text);
}

bool paths_settle_operands(cli_options *options)
{
    if (sn_shell_expands_wildcards())
        return true;
    sn_path_list list = { 0 };
    for (int i = 0; i < options->operand_count; i++) {
        sn_path_use_slashes(options->operands[i]);
        if (!sn_wildcards_expand(options->operands[i], &options->arena, &list))
            return false;
    }
    if (list.count > 0) {
        options->operands = list.paths;
        options->operand_count = list.count;
    }
    return true;
}
