/* Reading a page. Its lines say along which axis it runs, and the recogniser says which way: it is
 * far less sure of text that is upside down. Deciding once for the page keeps a doubtful line from
 * being turned over. Lengths are in heights of a line. */
#include "core/vision/page/page.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"

/* A shorter box may be a single letter, which shows no direction. */
#define LEAST_LINE_ASPECT 2
#define MOST_PROBES 6
#define PROBE_WIDTH 7
/* In sums of scores. The first favours the page as it was given, and the second ends the probing.
 */
#define LEAST_LEAD_TO_TURN 0.05F
#define DECISIVE_LEAD 0.4F
/* A line that scores below the first is also tried upside down, and must then reach the second. */
#define DOUBTFUL_SCORE 0.8F
#define SURE_SCORE 0.92F
#define MOST_PIECE_GAP 0.5F
#define MOST_PIECE_HEIGHT_RATIO 1.5F

static sn_point reversed(sn_point direction)
{
    return (sn_point){ -direction.x, -direction.y };
}

/* With the width as its longer side. */
static sn_oriented_box lengthwise(const sn_detection *line)
{
    const sn_oriented_box box = sn_quad_measure(line->polygon);
    if (box.width >= box.height)
        return box;
    return (sn_oriented_box){
        box.center, { -box.direction.y, box.direction.x }, box.height, box.width
    };
}

static bool is_along(sn_point direction, sn_point axis)
{
    const sn_point seen = sn_project(direction, axis);
    return fabsf(seen.x) >= fabsf(seen.y);
}

/* ---- Orientation ---- */

/* The mean of doubled angles, which takes a direction and its reverse for the same. Only lines
 * within 15 degrees of `near` count, if that is given. */
static sn_point mean_axis(const sn_detection *lines, int count, const sn_point *near)
{
    double cosines = 0, sines = 0;
    for (int i = 0; i < count; i++) {
        if (lines[i].corner_count != 4)
            continue;
        const sn_oriented_box box = lengthwise(&lines[i]);
        const sn_point d = box.direction;
        if (box.width < LEAST_LINE_ASPECT * box.height ||
            (near && fabsf(sn_project(d, *near).y) > sinf((float)M_PI / 12)))
            continue;
        cosines += box.width * (d.x * d.x - d.y * d.y);
        sines += box.width * 2 * d.x * d.y;
    }
    if (near && cosines == 0 && sines == 0)
        return *near;
    double angle = atan2(sines, cosines) / 2;
    angle += angle < -M_PI_4 ? M_PI : 0;
    return (sn_point){ (float)cos(angle), (float)sin(angle) };
}

sn_point sn_page_axis(const sn_detection *lines, int count)
{
    const sn_point rough = mean_axis(lines, count, NULL);
    return mean_axis(lines, count, &rough);
}

/* The longest line along the axis that is not among `used`, or -1. */
static int choose_probe(const sn_page *page, sn_point axis, const int *used, int used_count)
{
    int best = -1;
    float longest = 0;
    for (int i = 0; i < page->count; i++) {
        const float width = sn_quad_measure(page->lines[i].polygon).width;
        bool is_free = is_along(sn_quad_measure(page->lines[i].polygon).direction, axis);
        for (int k = 0; k < used_count; k++)
            is_free = is_free && used[k] != i;
        if (is_free && width > longest) {
            best = i;
            longest = width;
        }
    }
    return best;
}

static sn_status score_box(const sn_page *page, sn_oriented_box box, float *score, sn_error *error)
{
    sn_point quad[4];
    sn_oriented_box_corners(box, quad);
    sn_detection probe = { .corner_count = 4, .polygon = quad };
    const sn_status status = page->read_line(page->context, &probe, error);
    *score = probe.text_score;
    return status;
}

/* Reads the middle of a few lines both ways. They face along `direction`, which may be reversed. */
static sn_status choose_way(const sn_page *page, sn_point *direction, sn_error *error)
{
    int used[MOST_PROBES];
    float lead = 0; /* of the reverse */
    for (int count = 0; count < MOST_PROBES && (count < 2 || fabsf(lead) < DECISIVE_LEAD);
         count++) {
        used[count] = choose_probe(page, *direction, used, count);
        if (used[count] < 0)
            break;
        sn_oriented_box box = sn_quad_measure(page->lines[used[count]].polygon);
        box.width = fminf(box.width, PROBE_WIDTH * box.height);
        float as_given, turned;
        if (score_box(page, box, &as_given, error) != SN_OK)
            return error->status;
        box.direction = reversed(box.direction);
        if (score_box(page, box, &turned, error) != SN_OK)
            return error->status;
        lead += turned - as_given;
    }
    if (lead > LEAST_LEAD_TO_TURN)
        *direction = reversed(*direction);
    return SN_OK;
}

/* A line that runs across the page is taken to run downwards, as Chinese may. */
static void face_lines(const sn_page *page, sn_point direction)
{
    for (int i = 0; i < page->count; i++) {
        const sn_oriented_box box = lengthwise(&page->lines[i]);
        const bool runs_across =
            box.width >= LEAST_LINE_ASPECT * box.height && !is_along(box.direction, direction);
        sn_quad_face(page->lines[i].polygon,
                     runs_across ? (sn_point){ -direction.y, direction.x } : direction);
    }
}

/* ---- Pieces ---- */

/* A detector may break a line at a wide space. Grows `line` if `next` goes on with it. */
static bool absorb(const sn_page *page, sn_point axis, sn_detection *line, const sn_detection *next)
{
    const sn_oriented_box a = sn_quad_measure(line->polygon), b = sn_quad_measure(next->polygon);
    sn_point corners[8];
    memcpy(corners, line->polygon, 4 * sizeof *corners);
    memcpy(corners + 4, next->polygon, 4 * sizeof *corners);
    const sn_oriented_box both =
        sn_enclose_along(corners, 8, a.width > b.width ? a.direction : b.direction);
    const float height = fminf(a.height, b.height);
    if (!sn_lines_share_a_row(line, next, axis) || both.height > MOST_PIECE_HEIGHT_RATIO * height ||
        both.width - a.width - b.width > MOST_PIECE_GAP * height)
        return false;
    line->score = (line->score * a.width + next->score * b.width) / (a.width + b.width);
    sn_oriented_box_corners(both, line->polygon);
    sn_line_settle(line, page->owner);
    return true;
}

static void join_pieces(sn_page *page, sn_point axis)
{
    int kept = 0;
    for (int i = 0; i < page->count; i++)
        if (kept == 0 || !absorb(page, axis, &page->lines[kept - 1], &page->lines[i]))
            page->lines[kept++] = page->lines[i];
    page->count = kept;
}

/* ---- Reading ---- */

/* A photo's signs and a page's stamps may run any way. */
static sn_status read_either_way(const sn_page *page, sn_detection *line, sn_error *error)
{
    const sn_status status = page->read_line(page->context, line, error);
    if (status != SN_OK || line->text_score >= DOUBTFUL_SCORE)
        return status;
    sn_point quad[4] = { line->polygon[2], line->polygon[3], line->polygon[0], line->polygon[1] };
    sn_detection turned = { .corner_count = 4, .polygon = quad };
    if (page->read_line(page->context, &turned, error) != SN_OK)
        return error->status;
    if (turned.text_score >= SURE_SCORE) {
        memcpy(line->polygon, quad, sizeof quad);
        line->text = turned.text;
        line->text_score = turned.text_score;
    }
    return SN_OK;
}

static sn_status read_lines(sn_page *page, sn_error *error)
{
    int kept = 0;
    for (int i = 0; i < page->count; i++) {
        sn_detection *line = &page->lines[i];
        if (read_either_way(page, line, error) != SN_OK)
            return error->status;
        line->text += strspn(line->text, " ");
        size_t length = strlen(line->text);
        while (length > 0 && line->text[length - 1] == ' ')
            length--;
        if (length == 0 || line->text_score < page->least_score)
            continue;
        char *trimmed = sn_result_allocate(page->owner, (int64_t)length + 1, 1);
        if (!trimmed)
            return sn_fail_no_memory(error);
        line->text = memcpy(trimmed, line->text, length);
        page->lines[kept++] = *line;
    }
    page->count = kept;
    return SN_OK;
}

/* In UTF-8, the letters of Hebrew and Arabic start with a byte from D7 to DB. */
static bool is_right_to_left(const sn_page *page)
{
    int64_t balance = 0;
    for (int i = 0; i < page->count; i++) {
        for (const uint8_t *at = (const uint8_t *)page->lines[i].text; *at; at++) {
            if (*at >= 0xD7 && *at <= 0xDB)
                balance++;
            else if (*at >= 0xC0 || (*at >= 'A' && *at <= 'z'))
                balance--;
        }
    }
    return balance > 0;
}

sn_status sn_page_read(sn_page *page, sn_error *error)
{
    sn_point direction = sn_page_axis(page->lines, page->count);
    face_lines(page, direction);
    if (choose_way(page, &direction, error) != SN_OK)
        return error->status;
    face_lines(page, direction);
    if (!sn_page_sort(page->lines, page->count, direction, false))
        return sn_fail_no_memory(error);
    join_pieces(page, direction);
    if (read_lines(page, error) != SN_OK)
        return error->status;
    return sn_page_sort(page->lines, page->count, direction, is_right_to_left(page))
               ? SN_OK
               : sn_fail_no_memory(error);
}
