#include "cli/nms/problem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal/print.h"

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

static sn_status parse(nms_problem *problem, FILE *file, int max_depth, sn_error *error)
{
    skip_byte_order_mark(file);
    json_error_t fault;
    problem->document = json_load_callback(read_block, file, JSON_DECODE_INT_AS_REAL, &fault);
    if (ferror(file))
        return sn_fail(error, SN_IO, "cannot read: %s", strerror(errno));
    if (problem->document ? is_deeper_than(problem->document, max_depth)
                          : json_error_code(&fault) == json_error_stack_overflow)
        return sn_fail(error, SN_LIMIT,
                       "the JSON is nested past the limit of %d; raise it with --max-depth",
                       max_depth);
    if (!problem->document)
        return sn_fail(error, SN_BAD_FILE, "this is not JSON: %s, at line %d, column %d",
                       fault.text, fault.line, fault.column);
    return SN_OK;
}

/* ---- Shapes ---- */

bool nms_is_batch(const nms_problem *problem, const json_t *scores)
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
static sn_status measure(nms_image *image, bool is_combined, sn_error *error)
{
    image->count = (int)json_array_size(image->scores_json);
    image->class_count = image->box_sets = 1;
    image->box_values = 4;
    if (image->count == 0)
        return SN_OK;

    const json_t *box = json_array_get(image->boxes_json, 0);
    if (is_combined) {
        image->class_count = (int)json_array_size(json_array_get(image->scores_json, 0));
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

/* Counts the images, and describes them too once there is room. */
static sn_status find_images(nms_problem *problem, nms_image part, sn_error *error)
{
    if (check_length(part.boxes_json, "boxes", part.scores_json, error) != SN_OK ||
        (part.classes_json &&
         check_length(part.classes_json, "classes", part.scores_json, error) != SN_OK))
        return error->status;

    if (!nms_is_batch(problem, part.scores_json)) {
        const sn_status status = measure(&part, problem->is_combined, error);
        if (problem->images)
            problem->images[problem->image_count] = part;
        problem->image_count++;
        return status;
    }
    if (json_is_number(json_array_get(json_array_get(part.boxes_json, 0), 0)))
        return sn_fail(error, SN_BAD_SHAPE,
                       "\"scores\" has a list for each box; if those are classes, add --combined");
    for (size_t i = 0; i < json_array_size(part.scores_json); i++) {
        const nms_image inner = { .boxes_json = json_array_get(part.boxes_json, i),
                                  .scores_json = json_array_get(part.scores_json, i),
                                  .classes_json = json_array_get(part.classes_json, i) };
        if (find_images(problem, inner, error) != SN_OK)
            return error->status;
    }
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

static bool read_box(const nms_image *image, const json_t *box, float *values)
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

static sn_status read_image(const nms_image *image, bool is_combined, sn_error *error)
{
    for (size_t i = 0; i < (size_t)image->count; i++) {
        if (!read_box(image, json_array_get(image->boxes_json, i),
                      image->boxes + i * image->box_sets * image->box_values))
            return sn_fail(error, SN_BAD_SHAPE, "box %zu is not a list of %d numbers%s", i,
                           image->box_values, image->box_sets > 1 ? " for each class" : "");

        const json_t *score = json_array_get(image->scores_json, i);
        float *scores = image->scores + i * image->class_count;
        if (is_combined && !read_numbers(score, image->class_count, scores))
            return sn_fail(error, SN_BAD_SHAPE, "box %zu does not have %d scores", i,
                           image->class_count);
        if (!is_combined && !read_number(score, scores))
            return sn_fail(error, SN_BAD_VALUE, "score %zu is not a number", i);

        if (image->classes &&
            !read_class(json_array_get(image->classes_json, i), &image->classes[i]))
            return sn_fail(error, SN_BAD_VALUE, "class %zu is not a whole number", i);
    }
    return SN_OK;
}

static size_t box_floats(const nms_image *image)
{
    return (size_t)image->count * image->box_sets * image->box_values;
}

static size_t score_floats(const nms_image *image)
{
    return (size_t)image->count * image->class_count;
}

static sn_status read_images(nms_problem *problem, sn_error *error)
{
    size_t boxes = 0;
    size_t scores = 0;
    for (int i = 0; i < problem->image_count; i++) {
        boxes += box_floats(&problem->images[i]);
        scores += score_floats(&problem->images[i]);
    }
    problem->boxes = calloc(boxes + 1, sizeof *problem->boxes);
    problem->scores = calloc(scores + 1, sizeof *problem->scores);
    problem->classes = calloc(scores + 1, sizeof *problem->classes);
    if (!problem->boxes || !problem->scores || !problem->classes)
        return sn_fail_no_memory(error);

    boxes = scores = 0;
    for (int i = 0; i < problem->image_count; i++) {
        nms_image *image = &problem->images[i];
        image->boxes = problem->boxes + boxes;
        image->scores = problem->scores + scores;
        image->classes = image->classes_json ? problem->classes + scores : NULL;
        if (read_image(image, problem->is_combined, error) != SN_OK)
            return problem->image_count > 1 ? sn_error_prefix(error, "image %d", i) : error->status;
        boxes += box_floats(image);
        scores += score_floats(image);
    }
    return SN_OK;
}

sn_status nms_problem_read(nms_problem *problem, FILE *file, int max_depth, sn_error *error)
{
    if (parse(problem, file, max_depth, error) != SN_OK)
        return error->status;
    json_t *classes = json_object_get(problem->document, "classes");
    const nms_image whole = { .boxes_json = json_object_get(problem->document, "boxes"),
                              .scores_json = json_object_get(problem->document, "scores"),
                              .classes_json = json_is_null(classes) ? NULL : classes };
    if (!whole.boxes_json || !whole.scores_json)
        return sn_fail(error, SN_BAD_FILE,
                       "there is no \"%s\"; the input is {\"boxes\": [[x1, y1, x2, y2], ...], "
                       "\"scores\": [...]}",
                       whole.boxes_json ? "scores" : "boxes");

    if (find_images(problem, whole, error) != SN_OK)
        return error->status;
    problem->images = calloc((size_t)problem->image_count + 1, sizeof *problem->images);
    if (!problem->images)
        return sn_fail_no_memory(error);
    problem->image_count = 0;
    const sn_status status = find_images(problem, whole, error);
    return status == SN_OK ? read_images(problem, error) : status;
}

void nms_problem_release(nms_problem *problem)
{
    json_decref(problem->document);
    free(problem->images);
    free(problem->boxes);
    free(problem->scores);
    free(problem->classes);
}
