/* What a detector got wrong in one image: boxes to lay over its thumbnail, and words to put under.
 */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/escape.h"
#include "formats/text/escape.h"

enum { MOST_MARKS = 300, MOST_LABELS = 12, MOST_NAMES_LISTED = 6 };

/* In the order of drawing, and named as in the page's style sheet. */
typedef enum { RIGHT, SPURIOUS, MISLABELLED, MISSED, OUTCOME_COUNT } outcome;
static const char *const styles[] = { "right", "false", "swapped", "missed" };
static const char *const titles[] = { "found", "false", "wrong class", "missed" };

typedef struct {
    outcome kind;
    const char *name;
    double corners[8];
} mark;

struct sn_overlay {
    mark marks[MOST_MARKS];
    int count;
};

static void add_mark(sn_overlay *overlay, mark item)
{
    if (overlay->count < MOST_MARKS && item.name)
        overlay->marks[overlay->count++] = item;
}

static mark mark_of_truth(const sn_evaluation *e, int64_t index, sn_arena *arena)
{
    sn_true_box truth = e->dataset->boxes[index];
    const int own = e->truths[index].class_index,
              answer = sn_evaluation_mistakes(e)->answers[index];
    mark item = { answer == own ? RIGHT : MISSED, e->class_names[own], { 0 } };
    if (answer != own && answer != SN_NO_CLASS) {
        item.kind = MISLABELLED;
        item.name = sn_arena_format(arena, "%s as %s", item.name, e->class_names[answer]);
    }
    if (!e->metrics[SN_IOU_ROTATED])
        truth.details = NULL;
    double scale[2];
    sn_evaluation_scale(e, truth.image, scale);
    sn_true_box_corners(&truth, item.corners);
    for (int i = 0; i < 8; i++)
        item.corners[i] *= scale[i % 2];
    return item;
}

sn_overlay *sn_overlay_create(const sn_evaluation *e, int image, sn_arena *arena)
{
    sn_overlay *overlay = sn_arena_alloc(arena, sizeof *overlay);
    if (!overlay)
        return NULL;
    for (int64_t i = e->first_truth[image]; i >= 0; i = e->next_truth[i])
        if (!e->truths[i].is_crowd)
            add_mark(overlay, mark_of_truth(e, i, arena));
    for (int64_t i = 0; i < e->found_count; i++) {
        const sn_found_box *found = &e->found[i];
        if (found->image != image || !sn_evaluation_mistakes(e)->is_spurious[i])
            continue;
        mark item = { SPURIOUS, e->class_names[found->class_index], { 0 } };
        sn_true_box_corners(&(sn_true_box){ .box = found->box }, item.corners);
        if (found->corners && e->metrics[SN_IOU_ROTATED])
            memcpy(item.corners, found->corners, sizeof item.corners);
        add_mark(overlay, item);
    }
    return overlay;
}

/* ---- Drawing ---- */

typedef struct {
    double width, height, font_size;
    sn_bbox taken[MOST_LABELS];
    int label_count;
} canvas;

static bool is_free(const canvas *c, const sn_bbox *place)
{
    for (int i = 0; i < c->label_count; i++)
        if (sn_true_box_overlap(place, &(sn_true_box){ .box = c->taken[i] }) > 0)
            return false;
    return place->y >= 0 && place->y + place->height <= c->height;
}

static void write_label(const mark *item, const sn_bbox *place, double font_size, FILE *stream)
{
    fprintf(stream, "<g class=\"%s\"><rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
            styles[item->kind], place->x, place->y, place->width, place->height);
    fprintf(stream, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\">", place->x + place->width / 2,
            place->y + 0.92 * font_size, font_size);
    sn_write_markup(stream, item->name);
    fputs("</text></g>\n", stream);
}

/* Above the box, else below it, else inside. A label that would cover another is left out. */
static void place_label(canvas *c, const mark *item, FILE *stream)
{
    const sn_bbox box = sn_points_bounds(item->corners, 4, 2);
    const double width = (0.6 * sn_text_write_plain(NULL, item->name) + 0.4) * c->font_size;
    const double height = 1.2 * c->font_size;
    const double tops[] = { box.y - height, box.y + box.height, fmax(box.y, 0) };
    for (int i = 0; i < SN_COUNT_OF(tops) && c->label_count < MOST_LABELS; i++) {
        const sn_bbox place = { fmax(0, fmin(box.x, c->width - width)), tops[i], width, height };
        if (is_free(c, &place)) {
            c->taken[c->label_count++] = place;
            write_label(item, &place, c->font_size, stream);
            return;
        }
    }
}

static bool is_named_earlier(const sn_overlay *overlay, const mark *item)
{
    for (const mark *other = overlay->marks; other < item; other++)
        if (other->kind == item->kind && strcmp(other->name, item->name) == 0)
            return true;
    return false;
}

void sn_overlay_draw(const sn_overlay *overlay, int width, int height, FILE *stream)
{
    const mark *end = overlay->marks + overlay->count;
    for (outcome kind = 0; kind < OUTCOME_COUNT; kind++) {
        for (const mark *item = overlay->marks; item < end; item++) {
            if (item->kind != kind)
                continue;
            fprintf(stream, "<polygon class=\"%s\" points=\"", styles[kind]);
            for (int i = 0; i < 8; i++)
                fprintf(stream, "%.1f ", item->corners[i]);
            fprintf(stream, "\"><title>%s: ", titles[kind]);
            sn_write_markup(stream, item->name);
            fputs("</title></polygon>\n", stream);
        }
    }
    /* One label stands for all the boxes of its colour and class, or a crowd would be hidden. */
    canvas c = { width, height, .font_size = (double)sn_max(width, height) / 36 };
    for (const mark *item = overlay->marks; item < end; item++)
        if (item->kind != RIGHT && !is_named_earlier(overlay, item))
            place_label(&c, item, stream);
}

/* ---- Words ---- */

static void list_names(const sn_overlay *overlay, outcome kind, FILE *stream)
{
    const mark *end = overlay->marks + overlay->count;
    int listed = 0;
    for (const mark *item = overlay->marks; item < end && listed <= MOST_NAMES_LISTED; item++) {
        if (item->kind != kind || is_named_earlier(overlay, item))
            continue;
        int count = 0;
        for (const mark *other = item; other < end; other++)
            count += other->kind == kind && strcmp(other->name, item->name) == 0;
        fputs(listed > 0 ? ", " : ": ", stream);
        const bool is_too_many = listed++ == MOST_NAMES_LISTED;
        sn_write_markup(stream, is_too_many ? "..." : item->name);
        if (count > 1 && !is_too_many)
            fprintf(stream, "&nbsp;&times;%d", count);
    }
}

void sn_overlay_describe(const sn_overlay *overlay, const sn_image_mistakes *mistakes, FILE *stream)
{
    const int counts[OUTCOME_COUNT] = {
        [SPURIOUS] = mistakes->spurious,
        [MISLABELLED] = mistakes->mislabelled,
        [MISSED] = mistakes->missed,
    };
    for (outcome kind = MISSED; kind > RIGHT; kind--) {
        if (counts[kind] == 0)
            continue;
        fprintf(stream, "<br><b class=\"%s\">%d %s</b>", styles[kind], counts[kind], titles[kind]);
        list_names(overlay, kind, stream);
    }
}
