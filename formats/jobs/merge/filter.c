#include <stdlib.h>
#include <strings.h>

#include "core/vision/page/page.h"
#include "formats/jobs/merge/merge.h"

/* `index` is -1 for a class that only its label can name. */
static bool is_listed(sn_record_filter *filter, int index, const char *label)
{
    bool is_found = filter->classes.count == 0;
    for (int64_t i = 0; i < filter->classes.count; i++) {
        const char *name = sn_names_at(&filter->classes, i);
        char *end;
        const long long number = strtoll(name, &end, 10);
        const bool is_number = end != name && !*end && number >= 0;
        if (strcasecmp(name, label) == 0 || (is_number && number == index))
            is_found = filter->was_seen[i] = true;
    }
    return is_found;
}

void sn_record_filter_apply(sn_record_filter *filter, sn_record *record)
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
    if (sn_result_is_page(result)) {
        const char *text = sn_page_text(result, result->detections, kept);
        result->text = text ? text : "";
    } else if (result->text && result->text_score < filter->lowest_score) {
        result->text = "";
    }
}
