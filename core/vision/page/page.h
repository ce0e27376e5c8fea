/* Whole pages: from the lines that a detector has found to text in reading order. Every line has
 * a polygon of four corners. */
#ifndef SN_VISION_PAGE_H
#define SN_VISION_PAGE_H

#include "core/vision/page/quad.h"

typedef struct {
    sn_result *owner; /* of the lines */
    sn_detection *lines;
    int count;
    /* Sets a line's text and its score, from its polygon as that stands. */
    sn_status (*read_line)(void *context, sn_detection *line, sn_error *error);
    void *context;
    float least_score; /* of a line's text */
} sn_page;

/* Finds which way the page runs, joins the pieces of its lines, reads them and puts them in order.
 * Those that hold no text are dropped. */
sn_status sn_page_read(sn_page *page, sn_error *error);

/* Along which most lines run, one way or the other. It points to the right, or else down. */
sn_point sn_page_axis(const sn_detection *lines, int count);
/* Sorts the lines of a page that runs in `direction`. False if memory runs out. */
bool sn_page_sort(sn_detection *lines, int count, sn_point direction, bool is_right_to_left);
/* Whether two lines stand side by side, as the cells of a table's row do. */
bool sn_lines_share_a_row(const sn_detection *a, const sn_detection *b, sn_point axis);
/* The text of sorted lines, with a newline between rows and a space within one. It lives in
 * `owner`, and is NULL if memory runs out. */
const char *sn_page_text(sn_result *owner, const sn_detection *lines, int count);

/* Refuses what a recogniser made of an image that holds many lines. Other results pass. */
sn_status sn_check_is_one_line(const sn_pixels *image, const sn_result *result, sn_error *error);

/* Whether a result is that of a page. */
static inline bool sn_result_is_page(const sn_result *result)
{
    return result->text && sn_task_finds_objects(result->task);
}

#endif
