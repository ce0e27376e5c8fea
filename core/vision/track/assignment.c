/* The Hungarian method, by shortest augmenting paths. Rows join one at a time. Each also has a
 * column of its own that costs nothing, and stands for staying alone. */
#include "core/vision/track/assignment.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    double price;    /* its dual variable */
    double distance; /* from the row that is joining */
    int row;         /* that has it, or -1 */
    int before;      /* the column that the path came through, or -1 from the joining row */
    bool is_settled;
} column;

typedef struct {
    const double *gains;
    int real_count, count; /* of the columns, without and with those for staying alone */
    column *columns;
} problem;

static double cost(const problem *p, int row, int at)
{
    if (at >= p->real_count)
        return at - p->real_count == row ? 0 : INFINITY;
    const double gain = p->gains[(int64_t)row * p->real_count + at];
    return gain > 0 ? -gain : INFINITY;
}

/* Offers the paths through `row`, which holds the column `through`. Returns the nearest column. */
static int extend_paths(problem *p, int row, int through)
{
    const column *held = through >= 0 ? &p->columns[through] : NULL;
    const double so_far = held ? held->distance - (cost(p, row, through) - held->price) : 0;
    int nearest = -1;
    for (int at = 0; at < p->count; at++) {
        column *c = &p->columns[at];
        if (c->is_settled)
            continue;
        const double distance = so_far + cost(p, row, at) - c->price;
        if (distance < c->distance) {
            c->distance = distance;
            c->before = through;
        }
        if (nearest < 0 || c->distance < p->columns[nearest].distance)
            nearest = at;
    }
    return nearest;
}

static void add_row(problem *p, int row)
{
    column *columns = p->columns;
    for (int at = 0; at < p->count; at++) {
        columns[at].distance = INFINITY;
        columns[at].is_settled = false;
    }
    int end = extend_paths(p, row, -1);
    while (columns[end].row >= 0) {
        columns[end].is_settled = true;
        end = extend_paths(p, columns[end].row, end);
    }
    for (int at = 0; at < p->count; at++)
        if (columns[at].is_settled)
            columns[at].price += columns[at].distance - columns[end].distance;
    for (int at = end; at >= 0; at = columns[at].before)
        columns[at].row = columns[at].before >= 0 ? columns[columns[at].before].row : row;
}

bool sn_assign(const double *gains, int rows, int columns, int *column_of_row)
{
    problem p = { gains, columns, columns + rows,
                  calloc((size_t)columns + (size_t)rows + 1, sizeof(column)) };
    if (!p.columns)
        return false;
    for (int at = 0; at < p.count; at++)
        p.columns[at].row = -1;
    for (int row = 0; row < rows; row++) {
        column_of_row[row] = -1;
        add_row(&p, row);
    }
    for (int at = 0; at < columns; at++)
        if (p.columns[at].row >= 0)
            column_of_row[p.columns[at].row] = at;
    free(p.columns);
    return true;
}
