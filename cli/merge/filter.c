#include "cli/merge/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/options/values.h"
#include "cli/terminal/print.h"
#include "core/base/suggest.h"

static exit_status check_class(const char *name, const sn_labels *labels)
{
    if (sn_labels_find(labels, name) >= 0)
        return EXIT_OK;
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < labels->count; i++)
        if (labels->names[i])
            sn_suggestion_offer(&nearest, labels->names[i]);
    if (nearest.best)
        return usage_error("the model has no class '%s'; did you mean '%s'?", name, nearest.best);
    return usage_error("the model has no class '%s'", name);
}

static exit_status check_task(const cli_options *options, sn_task task)
{
    const bool has_classes = task == SN_TASK_CLASSIFY || sn_task_finds_objects(task);
    const bool has_scores = has_classes || task == SN_TASK_TEXT;
    if (!has_classes && options_has(options, "classes"))
        return usage_error("--classes cannot apply: results of the task '%s' have no classes",
                           sn_task_name(task));
    if (!has_scores && options_has(options, "conf"))
        return usage_error("--conf cannot apply: results of the task '%s' have no scores",
                           sn_task_name(task));
    if (!has_scores && options_has(options, "select") && !options_is(options, "select", "failed"))
        return usage_error(
            "results of the task '%s' are neither found nor empty; only --select failed applies",
            sn_task_name(task));
    return EXIT_OK;
}

exit_status filter_create(record_filter *filter, const cli_options *options,
                          const sn_results_context *context)
{
    const char *list = options_text(options, "classes", "");
    *filter = (record_filter){
        .lowest_score = (float)options_number(options, "conf", -INFINITY),
        .was_seen = calloc(strlen(list) + 1, sizeof(bool)),
    };
    /* A classifier lists its best few classes for every image, however low they score. */
    filter->reads_only_top_class = options_has(options, "select") && !options_has(options, "conf");
    if (check_task(options, context->task) != EXIT_OK)
        return EXIT_USAGE;
    /* A label may hold commas itself. */
    const bool is_one_label = strchr(list, ',') && sn_labels_find(&context->labels, list) >= 0;
    const bool has_names =
        is_one_label ? names_add(&filter->classes, list) : names_add_each(&filter->classes, list);
    if (!filter->was_seen || !has_names)
        return report_no_memory();

    const bool knows_labels = context->labels.count > 0 && !context->has_second_stage;
    exit_status status = EXIT_OK;
    for (int64_t i = 0; knows_labels && i < filter->classes.count && status == EXIT_OK; i++) {
        status = check_class(names_at(&filter->classes, i), &context->labels);
        filter->was_seen[i] = true;
    }
    return status;
}

void filter_release(record_filter *filter)
{
    names_release(&filter->classes);
    free(filter->was_seen);
}

/* `index` is -1 for a class that only its label can name. */
static bool is_listed(record_filter *filter, int index, const char *label)
{
    bool is_found = filter->classes.count == 0;
    for (int64_t i = 0; i < filter->classes.count; i++) {
        const char *name = names_at(&filter->classes, i);
        int64_t number;
        if (strcasecmp(name, label) == 0 ||
            (parse_int64(name, &number) && number >= 0 && number == index))
            is_found = filter->was_seen[i] = true;
    }
    return is_found;
}

void filter_apply(record_filter *filter, sn_record *record)
{
    sn_result *result = record->result;
    if (!result)
        return;
    int kept = 0;
    for (int i = 0; i < result->class_count; i++) {
        const sn_class *class = &result->classes[i];
        if (is_listed(filter, class->index, class->label) && class->score >= filter->lowest_score &&
            (i == 0 || !filter->reads_only_top_class))
            result->classes[kept++] = *class;
    }
    result->class_count = kept;

    kept = 0;
    for (int i = 0; i < result->detection_count; i++) {
        const sn_detection *found = &result->detections[i];
        const bool is_wanted =
            is_listed(filter, found->index, found->label) ||
            (found->class_count > 0 && is_listed(filter, -1, found->classes[0].label));
        if (is_wanted && found->score >= filter->lowest_score)
            result->detections[kept++] = *found;
    }
    result->detection_count = kept;
    if (result->text && result->text_score < filter->lowest_score)
        result->text = "";
}

void filter_warn_of_unseen(const record_filter *filter)
{
    for (int64_t i = 0; i < filter->classes.count; i++)
        if (!filter->was_seen[i])
            print_warning("no result has the class '%s'", names_at(&filter->classes, i));
}
