#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/nms/document.h"

/* The whole batch, or a part of it. */
typedef struct {
    const json_t *boxes, *scores, *classes;
} part;

/* The first pass only counts, and leaves the arrays NULL. */
typedef struct {
    sn_nms_problem *problem;
    float *boxes, *scores;
    int32_t *classes;
    int64_t image_count, box_floats, score_floats; /* so far */
} reader;

/* ---- The document ---- */

static bool is_deeper_than(json_t *value, int depth)
{
    if (!json_is_array(value) && !json_is_object(value))
        return false;
    bool is_deeper = depth == 0;
    for (size_t i = 0; i < json_array_size(value) && !is_deeper; i++)
        is_deeper = is_deeper_than(json_array_get(value, i), depth - 1);
    for (void *at = json_object_iter(value); at && !is_deeper;
         at = json_object_iter_next(value, at))
        is_deeper = is_deeper_than(json_object_iter_value(at), depth - 1);
    return is_deeper;
}

/* For jansson, which takes no byte-order mark. No JSON text starts with one of its bytes. */
static void skip_byte_order_mark(FILE *file)
{
    int byte = getc(file);
    for (const char *mark = "\xEF\xBB\xBF"; *mark && byte == (unsigned char)*mark; mark++)
        byte = getc(file);
    ungetc(byte, file);
}

static size_t read_block(void *buffer, size_t size, void *file)
{
    return fread(buffer, 1, size, file);
}

static sn_status parse(json_t **root, FILE *file, int max_depth, sn_error *error)
{
    skip_byte_order_mark(file);
    json_error_t fault;
    *root = json_load_callback(read_block, file, JSON_DECODE_INT_AS_REAL, &fault);
    if (ferror(file))
        return sn_fail(error, SN_IO, "cannot read: %s", strerror(errno));
    if (*root ? is_deeper_than(*root, max_depth)
              : json_error_code(&fault) == json_error_stack_overflow)
        return sn_fail(error, SN_LIMIT,
                       "the JSON is nested past the limit of %d; raise it with --max-depth",
                       max_depth);
    if (!*root)
        return sn_fail(error, SN_BAD_FILE, "this is not JSON: %s, at line %d, column %d",
                       fault.text, fault.line, fault.column);
    return SN_OK;
}

/* ---- Shapes ---- */

bool sn_nms_is_batch(const sn_nms_problem *problem, const json_t *scores)
{
    const json_t *first = json_array_get(scores, 0);
    if (!problem->is_combined || !json_is_array(first))
        return json_is_array(first);
    return json_array_size(first) == 0 || json_is_array(json_array_get(first, 0));
}

static sn_status check_length(const json_t *list, const char *name, const json_t *scores,
                              sn_error *error)
{
    if (!json_is_array(list) || !json_is_array(scores))
        return sn_fail(error, SN_BAD_SHAPE, "\"%s\" and \"scores\" are not lists of one shape",
                       name);
    if (json_array_size(list) != json_array_size(scores))
        return sn_fail(error, SN_BAD_SHAPE, "\"%s\" has %zu entries where \"scores\" has %zu", name,
                       json_array_size(list), json_array_size(scores));
    return SN_OK;
}

/* The first box sets the shape, and the rest are held to it when they are read. */
static sn_status measure(part json, sn_nms_image *image, bool is_combined, sn_error *error)
{
    image->count = (int)json_array_size(json.scores);
    image->class_count = image->box_sets = 1;
    image->box_values = 4;
    if (image->count == 0)
        return SN_OK;

    const json_t *box = json_array_get(json.boxes, 0);
    if (is_combined) {
        image->class_count = (int)json_array_size(json_array_get(json.scores, 0));
        if (image->class_count == 0)
            return sn_fail(error, SN_BAD_SHAPE, "--combined needs a list of scores for each box");
        if (json_is_array(json_array_get(box, 0))) {
            image->box_sets = json_array_size(box) == 1 ? 1 : image->class_count;
            box = json_array_get(box, 0);
        }
    }
    if (json_array_size(box) == 5)
        image->box_values = 5;
    return SN_OK;
}

/* ---- Numbers ---- */

static bool read_number(const json_t *number, float *value)
{
    *value = (float)json_number_value(number);
    return json_is_number(number);
}

static bool read_numbers(const json_t *list, int count, float *values)
{
    bool is_sound = json_array_size(list) == (size_t)count;
    for (int i = 0; i < count && is_sound; i++)
        is_sound = read_number(json_array_get(list, (size_t)i), &values[i]);
    return is_sound;
}

static bool read_box(const sn_nms_image *image, const json_t *box, float *values)
{
    if (image->box_sets == 1 && read_numbers(box, image->box_values, values))
        return true;
    bool is_sound = json_array_size(box) == (size_t)image->box_sets;
    for (size_t set = 0; set < json_array_size(box) && is_sound; set++)
        is_sound = read_numbers(json_array_get(box, set), image->box_values,
                                values + set * image->box_values);
    return is_sound;
}

static bool read_class(const json_t *number, int32_t *class_index)
{
    const double value = json_number_value(number);
    if (!json_is_number(number) || value < INT32_MIN || value > INT32_MAX)
        return false;
    *class_index = (int32_t)value;
    return *class_index == value;
}

static sn_status read_image(part json, const sn_nms_image *image, bool is_combined, sn_error *error)
{
    for (size_t i = 0; i < (size_t)image->count; i++) {
        if (!read_box(image, json_array_get(json.boxes, i),
                      image->boxes + i * image->box_sets * image->box_values))
            return sn_fail(error, SN_BAD_SHAPE, "box %zu is not a list of %d numbers%s", i,
                           image->box_values, image->box_sets > 1 ? " for each class" : "");

        const json_t *score = json_array_get(json.scores, i);
        float *scores = image->scores + i * image->class_count;
        if (is_combined && !read_numbers(score, image->class_count, scores))
            return sn_fail(error, SN_BAD_SHAPE, "box %zu does not have %d scores", i,
                           image->class_count);
        if (!is_combined && !read_number(score, scores))
            return sn_fail(error, SN_BAD_VALUE, "score %zu is not a number", i);

        if (image->classes && !read_class(json_array_get(json.classes, i), &image->classes[i]))
            return sn_fail(error, SN_BAD_VALUE, "class %zu is not a whole number", i);
    }
    return SN_OK;
}

/* ---- The batch ---- */

static sn_status add_image(reader *r, part json, sn_error *error)
{
    sn_nms_problem *problem = r->problem;
    sn_nms_image image = { 0 };
    if (measure(json, &image, problem->is_combined, error) != SN_OK)
        return error->status;
    if (problem->images) {
        image.boxes = r->boxes + r->box_floats;
        image.scores = r->scores + r->score_floats;
        image.classes = json.classes ? r->classes + r->score_floats : NULL;
        problem->images[r->image_count] = image;
        if (read_image(json, &image, problem->is_combined, error) != SN_OK)
            return problem->image_count > 1
                       ? sn_error_prefix(error, "image %d", (int)r->image_count)
                       : error->status;
    }
    r->image_count++;
    r->box_floats += (int64_t)image.count * image.box_sets * image.box_values;
    r->score_floats += (int64_t)image.count * image.class_count;
    return SN_OK;
}

static sn_status add_images(reader *r, part json, sn_error *error)
{
    if (check_length(json.boxes, "boxes", json.scores, error) != SN_OK ||
        (json.classes && check_length(json.classes, "classes", json.scores, error) != SN_OK))
        return error->status;
    if (!sn_nms_is_batch(r->problem, json.scores))
        return add_image(r, json, error);
    if (json_is_number(json_array_get(json_array_get(json.boxes, 0), 0)))
        return sn_fail(error, SN_BAD_SHAPE,
                       "\"scores\" has a list for each box; if those are classes, add --combined");
    for (size_t i = 0; i < json_array_size(json.scores); i++) {
        const part inner = { json_array_get(json.boxes, i), json_array_get(json.scores, i),
                             json_array_get(json.classes, i) };
        if (add_images(r, inner, error) != SN_OK)
            return error->status;
    }
    return SN_OK;
}

sn_status sn_nms_document_read(sn_nms_document *document, FILE *file, int max_depth,
                               sn_error *error)
{
    if (parse(&document->root, file, max_depth, error) != SN_OK)
        return error->status;
    const json_t *classes = json_object_get(document->root, "classes");
    const part whole = { json_object_get(document->root, "boxes"),
                         json_object_get(document->root, "scores"),
                         json_is_null(classes) ? NULL : classes };
    if (!whole.boxes || !whole.scores)
        return sn_fail(error, SN_BAD_FILE,
                       "there is no \"%s\"; the input is {\"boxes\": [[x1, y1, x2, y2], ...], "
                       "\"scores\": [...]}",
                       whole.boxes ? "scores" : "boxes");

    sn_nms_problem *problem = &document->problem;
    reader counted = { .problem = problem };
    if (add_images(&counted, whole, error) != SN_OK)
        return error->status;
    reader r = {
        .problem = problem,
        .boxes = sn_arena_array(&problem->arena, counted.box_floats, sizeof *r.boxes),
        .scores = sn_arena_array(&problem->arena, counted.score_floats, sizeof *r.scores),
        .classes = sn_arena_array(&problem->arena, counted.score_floats, sizeof *r.classes),
    };
    problem->image_count = (int)counted.image_count;
    problem->images = sn_arena_array(&problem->arena, problem->image_count, sizeof(sn_nms_image));
    return problem->arena.failed ? sn_fail_no_memory(error) : add_images(&r, whole, error);
}

void sn_nms_document_release(sn_nms_document *document)
{
    json_decref(document->root);
    sn_arena_clear(&document->problem.arena);
}
