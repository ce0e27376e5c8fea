#include <stdlib.h>
#include <string.h>

#include "cli/common/phrase.h"
#include "cli/merge/parts.h"
#include "cli/terminal/print.h"

static int compare_shards(const void *a, const void *b)
{
    const part *first = a, *second = b;
    const int order = first->state.shard.index - second->state.shard.index;
    return order != 0 ? order : strcmp(first->name, second->name);
}

/* NULL if both are shards of one run. */
static const char *difference(const run_state *a, const run_state *b)
{
    if (a->shard.count != b->shard.count)
        return "their numbers of shards";
    if (a->model_checksum != b->model_checksum)
        return "their models";
    if (choices_contrast(a->settings, b->settings).text[0])
        return "their options";
    const bool are_counted = a->input_count >= 0 && b->input_count >= 0;
    const bool lists_differ =
        a->checksums == b->checksums && a->inputs_checksum != b->inputs_checksum;
    if (are_counted && (a->input_count != b->input_count || lists_differ))
        return "their inputs";
    return NULL;
}

static exit_status check_one_run(const part_list *list)
{
    const part *first = &list->parts[0];
    for (int i = 0; i < list->count; i++) {
        const part *current = &list->parts[i];
        if (!current->has_state) {
            print_error("%s has no %s" STATE_SUFFIX " beside it, so its place among the shards is "
                        "unknown",
                        current->name, path_last_part(current->name));
            return EXIT_CHECK_FAILED;
        }
        const char *how = difference(&first->state, &current->state);
        if (how) {
            const phrase which = choices_contrast(first->state.settings, current->state.settings);
            print_error("%s and %s are not shards of one run: %s differ%s", first->name,
                        current->name, how, which.text);
            return EXIT_CHECK_FAILED;
        }
    }
    return EXIT_OK;
}

/* As "2,5-7", which sbatch --array takes. */
static void list_missing(const part_list *list, char *text, size_t size)
{
    int next = 0;
    for (int i = 0; i <= list->count; i++) {
        const int present =
            i < list->count ? list->parts[i].state.shard.index : list->parts[0].state.shard.count;
        if (present == next + 1)
            text_append(text, size, "%s%d", *text ? "," : "", next);
        else if (present > next)
            text_append(text, size, "%s%d-%d", *text ? "," : "", next, present - 1);
        next = present + (i < list->count);
    }
}

/* Some shards of a run may have begun under version 1, and others since. */
static void reconcile_checksums(part_list *list)
{
    for (int i = 0; i < list->count; i++)
        list->mixes_checksums |= list->parts[i].state.checksums != list->parts[0].state.checksums;
    for (int i = 0; list->mixes_checksums && i < list->count; i++) {
        const run_state *state = &list->parts[i].state;
        const phrase labels = choices_describe_labels(&state->context.labels, CHECKSUM_XXH3);
        if (json_object_get(state->settings, "--labels"))
            json_object_set_new(state->settings, "--labels", json_string(labels.text));
    }
}

exit_status parts_check_shards(part_list *list)
{
    reconcile_checksums(list);
    exit_status status = check_one_run(list);
    if (status != EXIT_OK)
        return status;
    qsort(list->parts, (size_t)list->count, sizeof *list->parts, compare_shards);
    const int shard_count = list->parts[0].state.shard.count;
    for (int i = 1; i < list->count; i++) {
        const part *before = &list->parts[i - 1], *current = &list->parts[i];
        if (before->state.shard.index == current->state.shard.index) {
            print_error("shard %d/%d is doubled: %s and %s", current->state.shard.index,
                        shard_count, before->name, current->name);
            status = EXIT_CHECK_FAILED;
        }
    }

    char missing[1024] = "";
    list_missing(list, missing, sizeof missing);
    const char *noun = strpbrk(missing, ",-") ? "shards" : "shard";
    if (*missing && options_has(list->options, "partial")) {
        print_warning("missing %s %s of %d", noun, missing, shard_count);
    } else if (*missing) {
        print_error("missing %s %s of %d; add --partial to go without", noun, missing, shard_count);
        status = EXIT_CHECK_FAILED;
    }
    return status;
}
