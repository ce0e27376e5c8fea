/* The precision-recall curves of the HTML page. */
#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/escape.h"

/* The plot's corner and size, in the units of the SVG. */
enum { LEFT = 50, TOP = 10, WIDTH = 340, HEIGHT = 280 };
enum { MOST_CURVES = 100 };

static const char *const colours[] = { "#d1495b", "#1f77b4", "#e69f00", "#009e73",
                                       "#9467bd", "#8c564b", "#e377c2", "#17becf" };
#define MEAN_COLOUR "#1c2430"
#define OTHER_COLOUR "#c5ccd6"

static const float *curve_of(const sn_evaluation *e, int index, bool is_strict)
{
    if (e->class_metrics)
        return e->class_metrics->classes[index].curve;
    const sn_box_figures *own = &sn_evaluation_mistakes(e)->classes[index];
    static const float flat[SN_RECALL_STEPS];
    if (own->true_count == 0) /* it has boxes, but no keypoints or masks */
        return flat;
    return is_strict ? own->precision75 : own->precision50;
}

static void write_curve(const float *curve, const char *name, const char *colour, bool is_mean,
                        FILE *stream)
{
    fprintf(stream, "<polyline%s stroke=\"%s\" points=\"", is_mean ? " class=\"mean\"" : "",
            colour);
    for (int step = 0; step < SN_RECALL_STEPS; step++)
        fprintf(stream, "%.1f,%.1f ", LEFT + WIDTH * step / (SN_RECALL_STEPS - 1.0),
                TOP + HEIGHT * (1.0 - curve[step]));
    fputs("\"><title>", stream);
    sn_write_markup(stream, name);
    fputs("</title></polyline>\n", stream);
}

static void write_axes(FILE *stream)
{
    for (int tick = 0; tick <= 5; tick++) {
        const int x = LEFT + WIDTH * tick / 5, y = TOP + HEIGHT - HEIGHT * tick / 5;
        fprintf(stream, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", x, x, TOP, TOP + HEIGHT);
        fprintf(stream, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", LEFT, LEFT + WIDTH, y,
                y);
        fprintf(stream, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%g</text>", x,
                TOP + HEIGHT + 16, tick / 5.0);
        fprintf(stream, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%g</text>\n", LEFT - 6, y + 4,
                tick / 5.0);
    }
    fprintf(stream,
            "<text transform=\"translate(14 %d) rotate(-90)\" "
            "text-anchor=\"middle\">precision</text>\n",
            TOP + HEIGHT / 2);
}

static void write_chart(const sn_evaluation *e, const sn_ranked *classes, int count, bool is_strict,
                        const char *axis, FILE *stream)
{
    fprintf(stream, "<svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\">\n", LEFT + WIDTH + 10,
            TOP + HEIGHT + 40);
    write_axes(stream);
    fprintf(stream, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", LEFT + WIDTH / 2,
            TOP + HEIGHT + 34, axis);
    float mean[SN_RECALL_STEPS] = { 0 };
    /* Backwards, so that the coloured curves lie on top. */
    for (int i = count - 1; i >= 0; i--) {
        const float *curve = curve_of(e, classes[i].index, is_strict);
        for (int step = 0; step < SN_RECALL_STEPS; step++)
            mean[step] += curve[step] / (float)count;
        if (i < MOST_CURVES)
            write_curve(curve, e->class_names[classes[i].index],
                        i < SN_COUNT_OF(colours) ? colours[i] : OTHER_COLOUR, false, stream);
    }
    write_curve(mean, "mean", MEAN_COLOUR, true, stream);
    fputs("</svg>\n", stream);
}

static void write_legend_entry(const char *colour, const char *name, FILE *stream)
{
    fprintf(stream, "<li><i style=\"background: %s\"></i>", colour);
    sn_write_markup(stream, name);
    fputs("</li>\n", stream);
}

void sn_write_curves(const sn_evaluation *e, sn_arena *scratch, FILE *stream)
{
    int count;
    const sn_ranked *classes = sn_evaluation_weakest_classes(e, scratch, &count);
    fputs("<h2>Precision and recall</h2>\n<p class=\"note\">A curve for each class, as the least "
          "score to accept falls. The weakest classes are in colour.</p>\n<div class=\"charts\">\n",
          stream);
    write_chart(e, classes, count, false,
                e->dataset->has_boxes ? "recall, at IoU 0.5" : "recall of the best class", stream);
    if (e->dataset->has_boxes)
        write_chart(e, classes, count, true, "recall, at IoU 0.75", stream);
    fputs("<ul class=\"legend\">\n", stream);
    write_legend_entry(MEAN_COLOUR, "mean of all classes", stream);
    for (int i = 0; i < sn_min(count, SN_COUNT_OF(colours)); i++)
        write_legend_entry(colours[i], e->class_names[classes[i].index], stream);
    fputs("</ul>\n</div>\n", stream);
}
