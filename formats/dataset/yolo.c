/* YOLO's label files: one for each image, with a line for each object. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/dataset/dataset.h"
#include "formats/text/file.h"
#include "sennet_recipe.h"

#define MOST_UNNAMED_CLASSES 100000
/* Boxes do overhang a little. Past this they must be in pixels. */
#define LARGEST_FRACTION 2.0
/* For an image that cannot be read. Its objects still count, as missed. */
#define ASSUMED_SIDE 640

typedef struct {
    sn_dataset_builder *builder;
    bool has_names;
    int highest_class;
} yolo_reader;

typedef struct {
    int count;
    double
        *values; /* the class, and then a polygon, or a box's centre and size and any keypoints */
} label_line;

/* The last /images/ becomes /labels/. Without one, labels lie beside their images. */
static const char *label_path(sn_arena *arena, const char *image)
{
    static const char images[] = "images/";
    const char *last = NULL, *extension = strrchr(sn_path_name(image), '.');
    for (const char *at = strstr(image, images); at; at = strstr(at + 1, images))
        if (at == image || at[-1] == '/')
            last = at;
    const int stem = (int)(extension ? (size_t)(extension - image) : strlen(image));
    const char *beside = sn_arena_format(arena, "%.*s.txt", stem, image);
    if (!last || !beside)
        return beside;
    const int before = (int)(last - image);
    const char *apart =
        sn_arena_format(arena, "%.*slabels/%s", before, beside, beside + before + strlen(images));
    return apart && sn_path_is_file(apart) ? apart : beside;
}

static sn_status parse_line(char *text, label_line *out, sn_error *error)
{
    /* A comma separates values where there are decimal points, and else stands for one. */
    const char comma = strchr(text, '.') ? ' ' : '.';
    for (char *at = strchr(text, ','); at; at = strchr(at + 1, ','))
        *at = comma;
    char *state = NULL;
    for (char *word = strtok_r(text, " \t;", &state); word && *word != '#';
         word = strtok_r(NULL, " \t;", &state)) {
        char *rest;
        const double value = strtod(word, &rest);
        if (*rest != '\0' || !isfinite(value))
            return sn_fail(error, SN_BAD_FILE, "\"%.40s\" is not a number", word);
        out->values[out->count++] = value;
    }
    return SN_OK;
}

/* A sixth number is a score, left by automatic labelling. */
static bool is_polygon(const yolo_reader *r, const label_line *line)
{
    return line->count > 6 && r->builder->keypoint_count == 0;
}

static sn_status read_box(const yolo_reader *r, const label_line *line, sn_bbox *out,
                          sn_error *error)
{
    const double *box = line->values + 1;
    if (line->count >= 5 && !is_polygon(r, line))
        *out = (sn_bbox){ box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3] };
    else if (is_polygon(r, line) && line->count % 2 == 1)
        *out = sn_points_bounds(line->values + 1, line->count / 2, 2);
    else
        return sn_fail(error, SN_BAD_FILE,
                       "%d numbers are neither \"class cx cy w h\" nor a polygon", line->count);
    if (out->width < 0 || out->height < 0)
        return sn_fail(error, SN_BAD_FILE, "the box has a negative size");
    if (fmax(fabs(out->x) + out->width, fabs(out->y) + out->height) > LARGEST_FRACTION)
        return sn_fail(error, SN_BAD_FILE,
                       "coordinates must be fractions of the image's size, from 0 to 1");
    return SN_OK;
}

static const sn_polygon *read_polygon(sn_arena *arena, const label_line *line, const double size[2])
{
    double *xy = sn_arena_array(arena, line->count - 1, sizeof *xy);
    for (int i = 0; xy && i < line->count - 1; i++)
        xy[i] = line->values[i + 1] * size[i % 2];
    return sn_arena_copy(arena, &(sn_polygon){ xy, line->count / 2 }, sizeof(sn_polygon));
}

/* Without a visibility, a point that has no label lies at the origin or outside. */
static const double *read_keypoints(sn_dataset_builder *b, const double *given,
                                    const double size[2])
{
    double *points = sn_arena_array(&b->arena, b->keypoint_count, 3 * sizeof *points);
    for (ptrdiff_t i = 0; points && i < b->keypoint_count; i++, given += b->keypoint_values) {
        const bool is_inside = given[0] >= 0 && given[1] >= 0 && given[0] + given[1] > 0;
        points[3 * i] = given[0] * size[0];
        points[3 * i + 1] = given[1] * size[1];
        points[3 * i + 2] = b->keypoint_values == 3 ? given[2] : is_inside;
    }
    return points;
}

static sn_status read_details(const yolo_reader *r, const label_line *line, const double size[2],
                              sn_true_box *truth, sn_error *error)
{
    sn_dataset_builder *b = r->builder;
    sn_object_details details = { .keypoint_area = truth->area * SN_BODY_SHARE };
    const int wanted = 5 + b->keypoint_count * b->keypoint_values;
    if (line->count <= 6)
        return SN_OK;
    if (is_polygon(r, line)) {
        details.polygons = read_polygon(&b->arena, line, size);
        details.polygon_count = 1;
    } else if (line->count == wanted || line->count == wanted + 1) {
        details.keypoints = read_keypoints(b, line->values + 5, size);
        details.keypoint_count = b->keypoint_count;
    } else {
        return sn_fail(error, SN_BAD_FILE,
                       "it has %d numbers, but the dataset's kpt_shape makes %d", line->count,
                       wanted);
    }
    truth->details = sn_arena_copy(&b->arena, &details, sizeof details);
    return SN_OK;
}

/* `values` has room for all the numbers in `text`. */
static sn_status read_line(yolo_reader *r, int image, char *text, double *values, sn_error *error)
{
    label_line line = { .values = values };
    sn_true_box truth = { .image = image };
    if (parse_line(text, &line, error) != SN_OK)
        return error->status;
    if (line.count == 0)
        return SN_OK;
    if (read_box(r, &line, &truth.box, error) != SN_OK)
        return error->status;
    const int class_count = r->has_names ? r->builder->dataset.class_count : MOST_UNNAMED_CLASSES;
    const double class_number = values[0];
    if (class_number < 0 || class_number >= class_count || class_number != floor(class_number))
        return sn_fail(error, SN_BAD_FILE, "class %g is not among 0 to %d", class_number,
                       class_count - 1);
    truth.class_index = (int)class_number;
    if (truth.class_index > r->highest_class)
        r->highest_class = truth.class_index;

    const sn_dataset_image *entry = &r->builder->images[image];
    const double size[] = { entry->width ? entry->width : ASSUMED_SIDE,
                            entry->height ? entry->height : ASSUMED_SIDE };
    truth.box = sn_rectangle_scaled(truth.box, size);
    truth.area = truth.box.width * truth.box.height;
    if (read_details(r, &line, size, &truth, error) != SN_OK)
        return error->status;
    sn_dataset_add_box(r->builder, truth);
    return SN_OK;
}

static sn_status read_label_file(yolo_reader *r, int image, const char *path, sn_error *error)
{
    char *text;
    if (sn_read_text_file(path, &text, error) != SN_OK)
        return sn_error_prefix(error, "%s", path);
    double *values = calloc(strlen(text) / 2 + 1, sizeof *values);
    sn_status status = values ? SN_OK : sn_fail_no_memory(error);
    char *line = text;
    for (int number = 1; values && *line && status == SN_OK; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + sn_line_break_length(end);
        *end = '\0';
        status = read_line(r, image, line, values, error);
        if (status != SN_OK)
            sn_error_prefix(error, "%s: line %d", path, number);
        line = next;
    }
    free(values);
    free(text);
    return status;
}

static void add_class(sn_dataset_builder *b, const char *name)
{
    name = name ? sn_arena_text(&b->arena, name, strlen(name))
                : sn_arena_format(&b->arena, "%d", b->dataset.class_count);
    sn_dataset_add_class(b, (sn_dataset_class){ .name = name });
}

static sn_status read_names(sn_dataset_builder *b, const char *path, sn_error *error)
{
    sn_labels *labels;
    if (sn_labels_load(path, &labels, error) != SN_OK)
        return error->status;
    for (int i = 0; i < labels->count; i++)
        add_class(b, labels->names[i]);
    sn_labels_destroy(labels);
    return SN_OK;
}

sn_status sn_read_yolo_labels(sn_dataset_builder *b, const char *names, sn_error *error)
{
    b->dataset.format = SN_DATASET_YOLO;
    b->dataset.has_boxes = true;
    yolo_reader r = { b, names != NULL, .highest_class = -1 };
    sn_status status = names ? read_names(b, names, error) : SN_OK;
    const sn_decode_options decoding = { .orientation = b->options.orientation };
    int unreadable = 0;
    for (int i = 0; i < b->dataset.image_count && status == SN_OK; i++) {
        sn_dataset_image *image = &b->images[i];
        const char *path = label_path(&b->arena, image->path);
        /* An image without a label file shows nothing. */
        if (!path || !sn_path_is_file(path))
            continue;
        sn_image_info info;
        if (sn_image_read(NULL, image->path, &decoding, &info, error) == SN_OK) {
            image->width = info.width;
            image->height = info.height;
        }
        unreadable += image->width == 0;
        status = read_label_file(&r, i, path, error);
    }
    for (int i = b->dataset.class_count; i <= r.highest_class; i++)
        add_class(b, NULL);
    if (unreadable > 0)
        sn_dataset_warn(
            b, sn_arena_format(&b->arena,
                               "%d images cannot be read, so their boxes have no known size",
                               unreadable));
    return status;
}
