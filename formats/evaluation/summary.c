/* An evaluation as a report. A terminal shows its end, so there the result comes last and the
 * tables hold only their worst rows. Files get the result first, and every row. */

#include "core/base/numbers.h"
#include "core/measure/evaluation/figures.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/sections.h"

#define MOST_TERMINAL_ROWS 10

typedef struct {
    const sn_evaluation *e, *baseline; /* the second may be NULL */
    sn_report *report;
    sn_arena *arena; /* the report's, as keys and labels must last as long as it does */
    sn_figure *figures, *baseline_figures;
    int figure_count;
    sn_change *changes;
    int change_count;
} summary;

static sn_cell figure_cell(double value)
{
    return value == SN_NO_FIGURE ? sn_cell_empty() : sn_cell_number(value, 4);
}

static sn_cell drop_cell(const summary *s, int index)
{
    double drop;
    return sn_figure_drop(&s->baseline_figures[index], &s->figures[index], &drop)
               ? sn_cell_number(drop, 4)
               : sn_cell_empty();
}

/* ---- Classes ---- */

static void add_class_row(const summary *s, int index)
{
    const sn_evaluation *e = s->e;
    const sn_dataset_class *given = &e->dataset->classes[index];
    const sn_cell name = sn_cell_text(given->name), label = sn_cell_text(e->class_names[index]);
    if (e->class_metrics) {
        const sn_class_figures *own = &e->class_metrics->classes[index];
        sn_report_add_row(s->report, (sn_cell[]){ name, label, sn_cell_integer(own->images),
                                                  figure_cell(own->top1), figure_cell(own->top5),
                                                  figure_cell(own->precision) });
        return;
    }
    const sn_box_figures *own = &e->metrics[SN_IOU_BOXES]->classes[index];
    sn_cell cells[8 + SN_IOU_TYPE_COUNT] = {
        name,
        label,
        sn_cell_text(given->id),
        sn_cell_integer(own->true_count),
        sn_cell_integer(own->found_count),
        figure_cell(own->figures[SN_COCO_MAP]),
        figure_cell(own->figures[SN_COCO_MAP50]),
        figure_cell(own->figures[SN_COCO_MAP75]),
        figure_cell(own->figures[SN_COCO_MAR100]),
    };
    for (int type = SN_IOU_BOXES + 1; type < SN_IOU_TYPE_COUNT; type++)
        if (e->metrics[type])
            cells[8 + type] = figure_cell(e->metrics[type]->classes[index].figures[SN_COCO_MAP]);
    sn_report_add_row(s->report, cells);
}

static void add_class_table(const summary *s, const char *key, const char *title)
{
    static const sn_column class_columns[] = {
        { "name", NULL },    { "label", "class" }, { "images", "images" },
        { "top1", "top-1" }, { "top5", "top-5" },  { "precision", "precision" },
    };
    static const sn_column box_columns[8 + SN_IOU_TYPE_COUNT] = {
        { "name", NULL },
        { "label", "class" },
        { "id", NULL },
        { "objects", "objects" },
        { "detections", "detections" },
        { "map", "AP" },
        { "map50", "AP50" },
        { "map75", "AP75" },
        { "mar100", "AR100" },
        { "mask_map", "mask AP" },
        { "keypoint_map", "keypoint AP" },
        { "rotated_map", "rotated AP" },
    };
    if (s->e->class_metrics) {
        sn_report_add_table(s->report, key, title, class_columns, SN_COUNT_OF(class_columns));
        return;
    }
    sn_column *columns = sn_arena_copy(s->arena, box_columns, sizeof box_columns);
    for (int type = SN_IOU_BOXES + 1; columns && type < SN_IOU_TYPE_COUNT; type++)
        if (!s->e->metrics[type])
            columns[8 + type] = (sn_column){ 0 };
    sn_report_add_table(s->report, key, title, columns, SN_COUNT_OF(box_columns));
}

static void add_worst_classes(const summary *s)
{
    int count;
    const sn_ranked *classes = sn_evaluation_weakest_classes(s->e, s->arena, &count);
    const char *title =
        count > MOST_TERMINAL_ROWS
            ? sn_arena_format(s->arena, "The worst %d of %d classes", MOST_TERMINAL_ROWS, count)
            : "Classes";
    add_class_table(s, NULL, title);
    sn_report_keep_for(s->report, SN_FOR_TERMINAL);
    bool *is_shown = sn_arena_array(s->arena, s->e->class_count, sizeof *is_shown);
    for (int i = 0; is_shown && i < sn_min(count, MOST_TERMINAL_ROWS); i++)
        is_shown[classes[i].index] = true;
    for (int i = 0; is_shown && i < s->e->class_count; i++)
        if (is_shown[s->e->class_order[i]])
            add_class_row(s, s->e->class_order[i]);
}

static void add_all_classes(const summary *s)
{
    add_class_table(s, "classes", "Classes");
    sn_report_keep_for(s->report, SN_FOR_FILES);
    for (int i = 0; i < s->e->class_count; i++)
        if (sn_evaluation_examples(s->e, s->e->class_order[i]) > 0)
            add_class_row(s, s->e->class_order[i]);
}

/* ---- Changes since the baseline ---- */

static sn_cell class_cell(const sn_evaluation *e, int index)
{
    return sn_cell_text(index == SN_NO_CLASS ? NULL : e->class_names[index]);
}

static void add_change_row(const summary *s, const sn_change *change)
{
    const sn_evaluation *e = s->e;
    const sn_cell input = sn_cell_text(e->dataset->images[change->image].path);
    if (!e->class_metrics) {
        sn_report_add_row(s->report, (sn_cell[]){ input, sn_cell_integer(change->lost),
                                                  sn_cell_integer(change->gained),
                                                  sn_cell_integer(change->more_spurious) });
        return;
    }
    const sn_class_answer *answer = &e->class_answers[change->image];
    const char *outcome = change->lost ? "now wrong" : change->gained ? "now right" : "still wrong";
    const int before = s->baseline->class_answers[change->image].top[0];
    sn_report_add_row(
        s->report, (sn_cell[]){ input, sn_cell_text(outcome), class_cell(e, answer->truth),
                                class_cell(s->baseline, before), class_cell(e, answer->top[0]) });
}

static void add_changes(const summary *s, sn_audience audience)
{
    static const sn_column class_columns[] = {
        { "input", "input" },       { "outcome", "outcome" }, { "truth", NULL },
        { "baseline", "baseline" }, { "answer", "answer" },
    };
    static const sn_column box_columns[] = {
        { "input", "input" },
        { "lost", "objects lost" },
        { "gained", "gained" },
        { "more_false", "more false boxes" },
    };
    const bool is_cut = audience == SN_FOR_TERMINAL && s->change_count > MOST_TERMINAL_ROWS;
    const char *title = is_cut ? sn_arena_format(s->arena, "The worst %d of %d changed answers",
                                                 MOST_TERMINAL_ROWS, s->change_count)
                               : "Changed answers";
    const char *key = audience == SN_FOR_FILES ? "changes" : NULL;
    if (s->e->class_metrics)
        sn_report_add_table(s->report, key, title, class_columns, SN_COUNT_OF(class_columns));
    else
        sn_report_add_table(s->report, key, title, box_columns, SN_COUNT_OF(box_columns));
    sn_report_keep_for(s->report, audience);
    for (int i = 0; i < (is_cut ? MOST_TERMINAL_ROWS : s->change_count); i++)
        add_change_row(s, &s->changes[i]);
}

/* ---- Figures ---- */

static void add_figures_for_files(const summary *s)
{
    for (int i = 0; i < s->figure_count; i++) {
        const sn_figure *figure = &s->figures[i];
        if (!figure->is_scored)
            continue;
        sn_report_add_fact(s->report, figure->key, figure->label, figure_cell(figure->value));
        sn_report_keep_for(s->report, SN_FOR_FILES);
        if (!s->baseline)
            continue;
        sn_report_add_fact(s->report, sn_arena_format(s->arena, "baseline_%s", figure->key), NULL,
                           figure_cell(s->baseline_figures[i].value));
        sn_report_add_fact(s->report, figure->drop_key, NULL, drop_cell(s, i));
    }
}

static void add_figures_for_terminal(const summary *s, bool headlines)
{
    for (const sn_figure *figure = s->figures; figure < s->figures + s->figure_count; figure++) {
        if (figure->is_scored && figure->is_headline == headlines) {
            sn_report_add_fact(s->report, NULL, figure->label, figure_cell(figure->value));
            sn_report_keep_for(s->report, SN_FOR_TERMINAL);
        }
    }
}

static void add_drops(const summary *s)
{
    static const sn_column columns[] = {
        { NULL, "figure" },
        { NULL, "baseline" },
        { NULL, "model" },
        { NULL, "drop" },
    };
    sn_report_add_fact(s->report, "changed", "changed answers", sn_cell_integer(s->change_count));
    sn_report_add_table(s->report, NULL, "Against the baseline", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < s->figure_count; i++)
        if (s->figures[i].is_scored && s->figures[i].is_headline)
            sn_report_add_row(s->report,
                              (sn_cell[]){ sn_cell_text(s->figures[i].label),
                                           figure_cell(s->baseline_figures[i].value),
                                           figure_cell(s->figures[i].value), drop_cell(s, i) });
}

static void add_counts(const sn_evaluation *e, sn_report *report)
{
    const sn_dataset *dataset = e->dataset;
    const int unanswered = dataset->image_count - e->answered_count;
    sn_report_add_fact(report, "task", NULL,
                       sn_cell_text(dataset->has_boxes ? "detect" : "classify"));
    if (dataset->split)
        sn_report_add_fact(report, "split", "split", sn_cell_text(dataset->split));
    sn_report_add_fact(report, "images", "images", sn_cell_integer(dataset->image_count));
    sn_report_add_fact(report, "unanswered", unanswered > 0 ? "without a result" : NULL,
                       sn_cell_integer(unanswered));
    if (!dataset->has_boxes)
        return;
    sn_report_add_fact(report, "objects", "objects", sn_cell_integer(dataset->box_count));
    sn_report_add_fact(report, "detections", "detections", sn_cell_integer(e->found_count));
    sn_report_add_fact(report, "definition", "definition",
                       sn_cell_text("COCO's: overlaps of 0.50 to 0.95, 101 recall steps"));
}

void sn_evaluation_summarize(const sn_evaluation *e, const sn_evaluation *baseline,
                             sn_report *report)
{
    summary s = { .e = e, .baseline = baseline, .report = report, .arena = &report->arena };
    s.figures = sn_arena_array(s.arena, SN_MOST_FIGURES, sizeof(sn_figure));
    s.baseline_figures = sn_arena_array(s.arena, SN_MOST_FIGURES, sizeof(sn_figure));
    if (s.arena->failed)
        return;
    s.figure_count = sn_evaluation_figures(e, s.figures);
    if (baseline) {
        sn_evaluation_figures(baseline, s.baseline_figures);
        s.changes = sn_evaluation_changes(e, baseline, s.arena, &s.change_count);
    }

    add_counts(e, report);
    add_figures_for_files(&s);
    if (baseline) {
        add_changes(&s, SN_FOR_TERMINAL);
        add_drops(&s);
        add_changes(&s, SN_FOR_FILES);
    } else {
        add_worst_classes(&s);
        add_figures_for_terminal(&s, false);
        add_figures_for_terminal(&s, true);
    }
    add_all_classes(&s);
}
