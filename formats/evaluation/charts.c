/* The precision-recall curves and the confusion matrix of the HTML page. */
#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/escape.h"

/* The plot's corner and size, in the units of the SVG. */
enum { LEFT = 50, TOP = 10, WIDTH = 340, HEIGHT = 280 };
enum { MOST_CURVES = 100, MOST_MATRIX_CLASSES = 24 };

static const char *const colours[] = { "#d1495b", "#1f77b4", "#e69f00", "#009e73",
                                       "#9467bd", "#8c564b", "#e377c2", "#17becf" };
#define MEAN_COLOUR "#1c2430"
#define OTHER_COLOUR "#c5ccd6"

/* NULL for a class that the dataset has no example of. */
static const float *curve_of(const sn_evaluation *e, int index, bool is_strict)
{
    if (e->class_metrics)
        return e->class_metrics->classes[index].images > 0 ? e->class_metrics->classes[index].curve
                                                           : NULL;
    const sn_box_figures *own = &e->box_metrics->classes[index];
    if (own->true_count == 0)
        return NULL;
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
    sn_ranked *classes = sn_arena_array(scratch, e->class_count, sizeof *classes);
    if (!classes)
        return;
    int count = 0;
    for (int i = 0; i < e->class_count; i++)
        if (curve_of(e, i, false))
            classes[count++] =
                (sn_ranked){ i, e->class_metrics
                                    ? -e->class_metrics->classes[i].top1
                                    : -e->box_metrics->classes[i].figures[SN_COCO_MAP] };
    sn_rank(classes, count);

    fputs("<h2>Precision and recall</h2>\n<p class=\"note\">A curve for each class, as the least "
          "score to accept falls. The weakest classes are in colour.</p>\n<div class=\"charts\">\n",
          stream);
    write_chart(e, classes, count, false,
                e->box_metrics ? "recall, at IoU 0.5" : "recall of the best class", stream);
    if (e->box_metrics)
        write_chart(e, classes, count, true, "recall, at IoU 0.75", stream);
    fputs("<ul class=\"legend\">\n", stream);
    write_legend_entry(MEAN_COLOUR, "mean of all classes", stream);
    for (int i = 0; i < sn_min(count, SN_COUNT_OF(colours)); i++)
        write_legend_entry(colours[i], e->class_names[classes[i].index], stream);
    fputs("</ul>\n</div>\n", stream);
}

/* ---- Confusion ---- */

enum { MOST_SLOTS = MOST_MATRIX_CLASSES + 2 };

/* The classes with the most mistakes each have a slot. The others share one, and so does "none". */
typedef struct {
    const char *names[MOST_SLOTS];
    int64_t counts[MOST_SLOTS][MOST_SLOTS];
    int size, others, none; /* the last two are -1 until needed */
    int *slots;             /* for each class; 0 for none, else its slot plus 1 */
} matrix;

static void choose_classes(const sn_evaluation *e, const sn_confusion *cells, int64_t cell_count,
                           sn_ranked *classes, matrix *m)
{
    /* A class that occurs at all weighs a little, so that those without mistakes are shown too. */
    const double presence = 1e-6;
    for (int i = 0; i < e->class_count; i++)
        classes[i].index = i;
    for (const sn_confusion *cell = cells; cell < cells + cell_count; cell++) {
        const double weight = cell->truth == cell->answer ? presence : (double)cell->count;
        if (cell->truth != SN_NO_CLASS)
            classes[cell->truth].weight += weight;
        if (cell->answer != SN_NO_CLASS)
            classes[cell->answer].weight += weight;
    }
    sn_rank(classes, e->class_count);
    for (int i = 0; i < sn_min(e->class_count, MOST_MATRIX_CLASSES) && classes[i].weight > 0; i++)
        m->slots[classes[i].index] = 1;
    for (int i = 0; i < e->class_count; i++) {
        if (m->slots[i]) {
            m->names[m->size] = e->class_names[i];
            m->slots[i] = ++m->size;
        }
    }
}

static int slot_of(matrix *m, int index)
{
    if (index != SN_NO_CLASS && m->slots[index])
        return m->slots[index] - 1;
    int *shared = index == SN_NO_CLASS ? &m->none : &m->others;
    if (*shared < 0) {
        m->names[m->size] = index == SN_NO_CLASS ? "(nothing)" : "(other classes)";
        *shared = m->size++;
    }
    return *shared;
}

static void write_heading(const char *name, FILE *stream)
{
    fputs("<th title=\"", stream);
    sn_write_markup(stream, name);
    fputs("\"><span>", stream);
    sn_write_markup(stream, name);
    fputs("</span></th>", stream);
}

static void write_matrix_row(const matrix *m, int row, FILE *stream)
{
    int64_t total = 0;
    for (int column = 0; column < m->size; column++)
        total += m->counts[row][column];
    if (total == 0)
        return;
    fputs("<tr>", stream);
    write_heading(m->names[row], stream);
    for (int column = 0; column < m->size; column++) {
        const int64_t count = m->counts[row][column];
        if (count == 0)
            fputs("<td></td>", stream);
        else
            fprintf(stream, "<td style=\"background: rgba(%s, %.2f)\">%lld</td>",
                    row == column ? "31, 119, 180" : "209, 73, 91",
                    0.1 + 0.55 * (double)count / (double)total, (long long)count);
    }
    fputs("</tr>\n", stream);
}

void sn_write_confusion(const sn_evaluation *e, sn_arena *scratch, FILE *stream)
{
    const sn_confusion *cells =
        e->box_metrics ? e->box_metrics->confusion : e->class_metrics->confusion;
    const int64_t count =
        e->box_metrics ? e->box_metrics->confusion_count : e->class_metrics->confusion_count;
    sn_ranked *classes = sn_arena_array(scratch, e->class_count, sizeof *classes);
    matrix m = { .others = -1,
                 .none = -1,
                 .slots = sn_arena_array(scratch, e->class_count, sizeof(int)) };
    if (!classes || !m.slots)
        return;
    choose_classes(e, cells, count, classes, &m);
    for (const sn_confusion *cell = cells; cell < cells + count; cell++) {
        const int row = slot_of(&m, cell->truth), column = slot_of(&m, cell->answer);
        m.counts[row][column] += cell->count;
    }

    fputs(
        "<h2>Confusion</h2>\n<p class=\"note\">Rows are the truth, and columns the model's answer.",
        stream);
    if (e->box_metrics)
        fprintf(stream, " Boxes count from a score of %g, and pair at an IoU of 0.5.",
                SN_WORKING_SCORE);
    if (m.others >= 0)
        fprintf(stream, " The %d classes with the most mistakes are shown.", MOST_MATRIX_CLASSES);
    fputs("</p>\n<div class=\"scroll\"><table class=\"matrix\">\n<thead><tr><th></th>", stream);
    for (int column = 0; column < m.size; column++)
        write_heading(m.names[column], stream);
    fputs("</tr></thead>\n", stream);
    for (int row = 0; row < m.size; row++)
        write_matrix_row(&m, row, stream);
    fputs("</table></div>\n", stream);
}
