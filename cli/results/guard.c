#include "cli/results/guard.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/print.h"
#include "sennet_codec.h"

void guard_init(write_guard *guard, const cli_options *options, const name_list *inputs)
{
    *guard = (write_guard){
        .options = options,
        .inputs = inputs,
        .may_replace = options_has(options, "overwrite"),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void guard_release(write_guard *guard)
{
    free(guard->named_files.ids);
    free(guard->input_files.ids);
}

static void add_file(file_set *set, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0)
        set->ids[set->count++] = (file_id){ facts.st_dev, facts.st_ino };
}

static bool names_an_output(const option_spec *spec)
{
    return !strcmp(spec->name, "output") || !strcmp(spec->name, "junit") ||
           !strcmp(spec->name, "markdown");
}

static bool find_named_files(const cli_options *options, file_set *set)
{
    const size_t most = (size_t)options->operand_count + 2 * (size_t)options->given_count;
    set->ids = calloc(most, sizeof *set->ids);
    if (!set->ids)
        return false;
    for (int i = 0; i < options->operand_count; i++)
        add_file(set, options->operands[i]);
    for (int i = 0; i < options->given_count; i++) {
        const given_option *given = &options->given[i];
        if (given->spec->kind == VALUE_FILE && !names_an_output(given->spec))
            add_file(set, given->text);
        if (strchr(given->text, '='))
            add_file(set, strchr(given->text, '=') + 1);
    }
    qsort(set->ids, set->count, sizeof *set->ids, compare_file_ids);
    return true;
}

static bool find_input_files(const name_list *inputs, file_set *set)
{
    set->ids = calloc((size_t)inputs->count + 1, sizeof *set->ids);
    if (!set->ids)
        return false;
    for (int64_t i = 0; i < inputs->count; i++)
        add_file(set, names_at(inputs, i));
    qsort(set->ids, set->count, sizeof *set->ids, compare_file_ids);
    return true;
}

static bool holds(const file_set *set, const struct stat *facts)
{
    const file_id id = { facts->st_dev, facts->st_ino };
    return bsearch(&id, set->ids, set->count, sizeof id, compare_file_ids) != NULL;
}

static bool may_be_picture(const char *path)
{
    sn_image_info info;
    sn_error error;
    return sn_path_is_image(path) || sn_image_probe(path, &info, &error) == SN_OK;
}

sn_status guard_refuse_input(const char *path, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s is an input, and inputs are never replaced; write somewhere else", path);
}

sn_status guard_check(write_guard *guard, const char *path, sn_error *error)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return SN_OK;
    if (S_ISDIR(facts.st_mode))
        return sn_fail(error, SN_BAD_ARGUMENT, "%s is a folder; give the name of a file", path);

    const bool may_be_input = guard->inputs && S_ISREG(facts.st_mode) && may_be_picture(path);
    pthread_mutex_lock(&guard->lock);
    bool is_ready = guard->named_files.ids || find_named_files(guard->options, &guard->named_files);
    if (is_ready && may_be_input && !guard->input_files.ids)
        is_ready = find_input_files(guard->inputs, &guard->input_files);
    pthread_mutex_unlock(&guard->lock);
    if (!is_ready)
        return fail_no_memory(error);
    if (holds(&guard->named_files, &facts) || (may_be_input && holds(&guard->input_files, &facts)))
        return guard_refuse_input(path, error);
    if (!guard->may_replace && facts.st_size > 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s exists; add --overwrite to replace it", path);
    return SN_OK;
}
