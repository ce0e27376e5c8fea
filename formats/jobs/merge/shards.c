#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "formats/jobs/merge/merge.h"

static int compare_shards(const void *a, const void *b)
{
    const sn_merge_part *first = a, *second = b;
    const int order = first->state.shard.index - second->state.shard.index;
    return order != 0 ? order : strcmp(first->name, second->name);
}

/* NULL if both are shards of one run. */
static const char *difference(const sn_job_state *a, const sn_job_state *b)
{
    if (a->shard.count != b->shard.count)
        return "their numbers of shards";
    if (a->model_checksum != b->model_checksum)
        return "their models";
    if (sn_identity_contrast(a->settings, b->settings, false).text[0])
        return "their options";
    const bool are_counted = a->input_count >= 0 && b->input_count >= 0;
    const bool lists_differ =
        a->checksums == b->checksums && a->inputs_checksum != b->inputs_checksum;
    if (are_counted && (a->input_count != b->input_count || lists_differ))
        return "their inputs";
    return NULL;
}

static bool are_of_one_run(const sn_merge *merge)
{
    const sn_merge_part *first = &merge->parts[0];
    for (int i = 0; i < merge->count; i++) {
        const sn_merge_part *current = &merge->parts[i];
        if (!current->state.version) {
            merge->messages->error("%s has no %s" SN_STATE_SUFFIX
                                   " beside it, so its place among the shards is "
                                   "unknown",
                                   current->name, sn_path_name(current->name));
            return false;
        }
        const char *how = difference(&first->state, &current->state);
        if (how) {
            const sn_phrase which =
                sn_identity_contrast(first->state.settings, current->state.settings, false);
            const sn_phrase commits = sn_state_contrast_commits(&first->state, &current->state);
            merge->messages->error("%s and %s are not shards of one run: %s differ%s%s",
                                   first->name, current->name, how, which.text, commits.text);
            return false;
        }
    }
    return true;
}

/* As "2,5-7", which sbatch --array takes. */
static void list_missing(const sn_merge *merge, char *text, size_t size)
{
    int next = 0;
    for (int i = 0; i <= merge->count; i++) {
        const int present = i < merge->count ? merge->parts[i].state.shard.index
                                             : merge->parts[0].state.shard.count;
        if (present == next + 1)
            sn_text_append(text, size, "%s%d", *text ? "," : "", next);
        else if (present > next)
            sn_text_append(text, size, "%s%d-%d", *text ? "," : "", next, present - 1);
        next = present + (i < merge->count);
    }
}

/* Some shards of a run may have begun under version 1, and others since. */
static void reconcile_checksums(sn_merge *merge)
{
    for (int i = 0; i < merge->count; i++)
        merge->mixes_checksums |=
            merge->parts[i].state.checksums != merge->parts[0].state.checksums;
    for (int i = 0; merge->mixes_checksums && i < merge->count; i++) {
        const sn_job_state *state = &merge->parts[i].state;
        const sn_phrase labels =
            sn_identity_describe_labels(&state->context.labels, SN_CHECKSUM_XXH3);
        if (json_object_get(state->settings, "--labels"))
            json_object_set_new(state->settings, "--labels", json_string(labels.text));
    }
}

void sn_merge_check_shards(sn_merge *merge)
{
    reconcile_checksums(merge);
    merge->is_refused = !are_of_one_run(merge);
    if (merge->is_refused)
        return;
    sn_sort(merge->parts, (size_t)merge->count, sizeof *merge->parts, compare_shards);
    const int shard_count = merge->parts[0].state.shard.count;
    for (int i = 1; i < merge->count; i++) {
        const sn_merge_part *before = &merge->parts[i - 1], *current = &merge->parts[i];
        if (before->state.shard.index == current->state.shard.index) {
            merge->messages->error("shard %d/%d is doubled: %s and %s", current->state.shard.index,
                                   shard_count, before->name, current->name);
            merge->is_refused = true;
        }
    }

    char missing[1024] = "";
    list_missing(merge, missing, sizeof missing);
    const char *noun = strpbrk(missing, ",-") ? "shards" : "shard";
    if (*missing && merge->accepts_partial) {
        merge->messages->warning("missing %s %s of %d", noun, missing, shard_count);
    } else if (*missing) {
        merge->messages->error("missing %s %s of %d; add --partial to go without", noun, missing,
                               shard_count);
        merge->is_refused = true;
    }
}
