/* Computing an evaluation's figures, and putting them in a report. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"

static sn_cell figure(double value)
{
    return value == SN_NO_FIGURE ? sn_cell_empty() : sn_cell_number(value, 4);
}

static void add_classes(const sn_evaluation *e, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "class" }, { "images", "images" },       { "top1", "top-1" },
        { "top5", "top-5" }, { "precision", "precision" },
    };
    const sn_dataset *dataset = e->dataset;
    sn_report_add_fact(report, "top1", "top-1", figure(e->class_metrics->top1));
    sn_report_add_fact(report, "top5", "top-5", figure(e->class_metrics->top5));
    sn_report_add_table(report, "classes", "Classes", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < dataset->class_count; i++) {
        const sn_class_figures *own = &e->class_metrics->classes[i];
        if (own->images > 0)
            sn_report_add_row(report, (sn_cell[]){ sn_cell_text(e->class_names[i]),
                                                   sn_cell_integer(own->images), figure(own->top1),
                                                   figure(own->top5), figure(own->precision) });
    }
}

static void add_box_classes(const sn_evaluation *e, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "class" },      { "id", NULL },
        { "objects", "objects" }, { "detections", "detections" },
        { "map", "AP" },          { "map50", "AP50" },
        { "map75", "AP75" },      { "mar100", "AR100" },
    };
    sn_report_add_table(report, "classes", "Classes", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < e->dataset->class_count; i++) {
        const sn_box_figures *own = &e->box_metrics->classes[i];
        const sn_cell cells[] = {
            sn_cell_text(e->class_names[i]),     sn_cell_text(e->dataset->classes[i].id),
            sn_cell_integer(own->true_count),    sn_cell_integer(own->found_count),
            figure(own->figures[SN_COCO_MAP]),   figure(own->figures[SN_COCO_MAP50]),
            figure(own->figures[SN_COCO_MAP75]), figure(own->figures[SN_COCO_MAR100]),
        };
        if (own->true_count > 0)
            sn_report_add_row(report, cells);
    }
}

static void add_boxes(const sn_evaluation *e, sn_report *report)
{
    static const char *const labels[SN_COCO_FIGURE_COUNT] = {
        "mAP",         "mAP at IoU 0.5", "mAP at IoU 0.75", "mAP, small",
        "mAP, medium", "mAP, large",     "mAR of 1 box",    "mAR of 10",
        "mAR of 100",  "mAR, small",     "mAR, medium",     "mAR, large",
    };
    const sn_dataset *dataset = e->dataset;
    sn_report_add_fact(report, "objects", "objects", sn_cell_integer(dataset->box_count));
    sn_report_add_fact(report, "detections", "detections", sn_cell_integer(e->found_count));
    sn_report_add_fact(report, "definition", "definition",
                       sn_cell_text("COCO's, for boxes: IoU 0.50 to 0.95, 101 recall steps"));
    for (int i = 0; i < SN_COCO_FIGURE_COUNT; i++)
        sn_report_add_fact(report, sn_coco_figure_name((sn_coco_figure)i), labels[i],
                           figure(e->box_metrics->figures[i]));
    add_box_classes(e, report);
}

sn_status sn_evaluation_finish(sn_evaluation *e, sn_report *report, sn_error *error)
{
    const int images = e->dataset->image_count;
    if (sn_evaluation_score(e, error) != SN_OK)
        return error->status;
    sn_report_add_fact(report, "task", NULL,
                       sn_cell_text(e->dataset->has_boxes ? "detect" : "classify"));
    if (e->dataset->split)
        sn_report_add_fact(report, "split", "split", sn_cell_text(e->dataset->split));
    sn_report_add_fact(report, "images", "images", sn_cell_integer(images));
    sn_report_add_fact(report, "unanswered", e->answered_count < images ? "without a result" : NULL,
                       sn_cell_integer(images - e->answered_count));
    if (e->dataset->has_boxes)
 add_boxes(e, report);
 else
 add_classes(e, report);
 return SN_OK;
}
