#include "cli/results/guard.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct file_id {
    dev_t device;
    ino_t inode;
};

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
    free(guard->protected_ids);
    guard->protected_ids = NULL;
}

static int compare_ids(const void *a, const void *b)
{
    const struct file_id *first = a, *second = b;
    if (first->device != second->device)
        return first->device < second->device ? -1 : 1;
    return (first->inode > second->inode) - (first->inode < second->inode);
}

static void protect(write_guard *guard, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0)
        guard->protected_ids[guard->protected_count++] =
            (struct file_id){ facts.st_dev, facts.st_ino };
}

static bool names_an_output(const option_spec *spec)
{
    return !strcmp(spec->name, "output") || !strcmp(spec->name, "junit") ||
           !strcmp(spec->name, "markdown");
}

static bool find_protected_files(write_guard *guard)
{
    const cli_options *options = guard->options;
    const int64_t input_count = guard->inputs ? guard->inputs->count : 0;
    const int64_t most = input_count + options->operand_count + 2 * (int64_t)options->given_count;
    guard->protected_ids = calloc((size_t)most, sizeof *guard->protected_ids);
    if (!guard->protected_ids)
        return false;
    for (int64_t i = 0; i < input_count; i++)
        protect(guard, names_at(guard->inputs, i));
    for (int i = 0; i < options->operand_count; i++)
        protect(guard, options->operands[i]);
    for (int i = 0; i < options->given_count; i++) {
        const given_option *given = &options->given[i];
        if (given->spec->kind == VALUE_FILE && !names_an_output(given->spec))
            protect(guard, given->text);
        if (strchr(given->text, '='))
            protect(guard, strchr(given->text, '=') + 1);
    }
    qsort(guard->protected_ids, guard->protected_count, sizeof *guard->protected_ids, compare_ids);
    return true;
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

    pthread_mutex_lock(&guard->lock);
    const bool is_ready = guard->protected_ids || find_protected_files(guard);
    pthread_mutex_unlock(&guard->lock);
    if (!is_ready)
        return sn_fail(error, SN_NO_MEMORY, "out of memory");
    const struct file_id id = { facts.st_dev, facts.st_ino };
    if (bsearch(&id, guard->protected_ids, guard->protected_count, sizeof id, compare_ids))
        return guard_refuse_input(path, error);
    if (!guard->may_replace && facts.st_size > 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s exists; add --overwrite to replace it", path);
    return SN_OK;
}
