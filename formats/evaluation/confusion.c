/* The confusion matrix of the HTML page. */
#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/escape.h"

/* The classes with the most mistakes each have a row and a column. The rest share a row, and two
 * columns: taking one of them for another is a mistake too. */
enum { MOST_CLASSES = 24, OTHERS = MOST_CLASSES, OTHERS_WRONG, NOTHING, SLOT_COUNT };

typedef struct {
    const char *names[SLOT_COUNT];
    int64_t counts[SLOT_COUNT][SLOT_COUNT], row_totals[SLOT_COUNT], column_totals[SLOT_COUNT];
    int named_count;
    int *slots; /* for each class */
} matrix;

static void choose_classes(const sn_evaluation *e, const sn_confusion *cells, int64_t cell_count,
                           sn_ranked *classes, matrix *m)
{
    /* A class that occurs at all weighs a little, so that those without mistakes are shown too. */
    const double presence = 1e-6;
    for (int i = 0; i < e->class_count; i++) {
        classes[i].index = i;
        m->slots[i] = OTHERS;
    }
    for (const sn_confusion *cell = cells; cell < cells + cell_count; cell++) {
        const double weight = cell->truth == cell->answer ? presence : (double)cell->count;
        if (cell->truth != SN_NO_CLASS)
            classes[cell->truth].weight += weight;
        if (cell->answer != SN_NO_CLASS)
            classes[cell->answer].weight += weight;
    }
    sn_rank(classes, e->class_count);
    for (int i = 0; i < sn_min(e->class_count, MOST_CLASSES) && classes[i].weight > 0; i++)
        m->slots[classes[i].index] = 0;
    for (int i = 0; i < e->class_count; i++) {
        const int index = e->class_order[i];
        if (m->slots[index] != OTHERS) {
            m->names[m->named_count] = e->class_names[index];
            m->slots[index] = m->named_count++;
        }
    }
}

static void add_cell(matrix *m, const sn_confusion *cell)
{
    const int row = cell->truth == SN_NO_CLASS ? NOTHING : m->slots[cell->truth];
    int column = cell->answer == SN_NO_CLASS ? NOTHING : m->slots[cell->answer];
    if (column == OTHERS && cell->answer != cell->truth)
        column = OTHERS_WRONG;
    m->counts[row][column] += cell->count;
    m->row_totals[row] += cell->count;
    m->column_totals[column] += cell->count;
}

static bool shows_column(const matrix *m, int column)
{
    return column < m->named_count || m->column_totals[column] > 0;
}

static void write_heading(const char *name, FILE *stream)
{
    fputs("<th title=\"", stream);
    sn_write_markup(stream, name);
    fputs("\"><span>", stream);
    sn_write_markup(stream, name);
    fputs("</span></th>", stream);
}

static void write_row(const matrix *m, int row, FILE *stream)
{
    fputs("<tr>", stream);
    write_heading(row == OTHERS ? "(other classes)" : m->names[row], stream);
    for (int column = 0; column < SLOT_COUNT; column++) {
        const int64_t count = m->counts[row][column];
        if (count > 0)
            fprintf(stream, "<td class=\"%s\" style=\"background: rgba(%s, %.2f)\">%lld</td>",
                    row == column ? "right" : "wrong",
                    row == column ? "31, 119, 180" : "209, 73, 91",
                    0.1 + 0.55 * (double)count / (double)m->row_totals[row], (long long)count);
        else if (shows_column(m, column))
            fputs("<td></td>", stream);
    }
    fputs("</tr>\n", stream);
}

void sn_write_confusion(const sn_evaluation *e, sn_arena *scratch, FILE *stream)
{
    const sn_box_metrics *boxes = sn_evaluation_mistakes(e);
    const sn_confusion *cells = boxes ? boxes->confusion : e->class_metrics->confusion;
    const int64_t count = boxes ? boxes->confusion_count : e->class_metrics->confusion_count;
    sn_ranked *classes = sn_arena_array(scratch, e->class_count, sizeof *classes);
    matrix m = {
        .names = { [OTHERS] = "(others, rightly)", "(others, wrongly)", "(nothing)" },
        .slots = sn_arena_array(scratch, e->class_count, sizeof(int)),
    };
    if (!classes || !m.slots)
        return;
    choose_classes(e, cells, count, classes, &m);
    for (int64_t i = 0; i < count; i++)
        add_cell(&m, &cells[i]);

    fputs("<h2>Confusion</h2>\n<p class=\"note\">Rows are the truth, and columns the model's "
          "answer. Blue is right, and red is wrong.",
          stream);
    if (boxes)
        fprintf(stream, " Boxes count from a score of %g, and pair at an IoU of %g.",
                SN_WORKING_SCORE, SN_LEAST_OVERLAP);
    if (m.row_totals[OTHERS] > 0 || m.column_totals[OTHERS_WRONG] > 0)
        fprintf(stream, " The %d classes with the most mistakes are shown.", MOST_CLASSES);
    fputs("</p>\n<div class=\"scroll\"><table class=\"matrix\">\n<thead><tr><th></th>", stream);
    for (int column = 0; column < SLOT_COUNT; column++)
        if (shows_column(&m, column))
            write_heading(m.names[column], stream);
    fputs("</tr></thead>\n", stream);
    for (int row = 0; row < SLOT_COUNT; row++)
        if (m.row_totals[row] > 0)
            write_row(&m, row, stream);
    fputs("</table></div>\n", stream);
}
