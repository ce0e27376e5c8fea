/* COCO results, and a COCO dataset. An image's id is the number that its file is named with, as in
 * COCO itself, if every input has a number of its own; otherwise images count from 1. That is known
 * only at the end, so the records wait in a temporary file. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/sys/streams.h"
#include "core/vision/task/shapes.h"
#include "formats/results/categories.h"
#include "formats/results/mask.h"
#include "formats/results/mirror.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

typedef struct {
    FILE *waiting;
    int64_t *numbers; /* of the inputs' names, while each has one */
    int64_t number_count, capacity;
    bool ids_are_names;
    int keypoint_count;
    sn_categories categories;
    int64_t written; /* elements of the array at hand */
} coco_state;

typedef sn_status record_visitor(sn_results_writer *writer, const sn_record *record,
                                 int64_t image_id, sn_error *error);

static int category_of(const sn_results_context *context, int index)
{
    return context->labels.count > 0 ? sn_coco_category(&context->labels, index)
                                     : index + sn_category_offset(context);
}

/* The 139 of "val/000139.jpg", or -1. Ids past 15 digits would not survive a JavaScript reader. */
static int64_t number_of(const sn_record *record)
{
    const char *slash = strrchr(record->input, '/');
    const char *name = slash ? slash + 1 : record->input;
    const size_t digits = strspn(name, "0123456789");
    const bool is_stem = !name[digits] || strrchr(name, '.') == name + digits;
    return digits > 0 && digits - strspn(name, "0") <= 15 && is_stem ? strtoll(name, NULL, 10) : -1;
}

static sn_status note_number(coco_state *coco, int64_t number, sn_error *error)
{
    if (coco->number_count == coco->capacity) {
        const int64_t capacity = 2 * coco->capacity + 256;
        int64_t *numbers = realloc(coco->numbers, (size_t)capacity * sizeof *numbers);
        if (!numbers)
            return sn_fail_no_memory(error);
        coco->numbers = numbers;
        coco->capacity = capacity;
    }
    coco->numbers[coco->number_count++] = number;
    return SN_OK;
}

static int compare_numbers(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static bool has_distinct_numbers(coco_state *coco, int64_t input_count)
{
    if (coco->number_count != input_count || input_count == 0)
        return false;
    sn_sort(coco->numbers, (size_t)input_count, sizeof *coco->numbers, compare_numbers);
    for (int64_t i = 1; i < input_count; i++)
        if (coco->numbers[i] == coco->numbers[i - 1])
            return false;
    return true;
}

static sn_status fail_temporary_file(sn_error *error)
{
    return sn_fail(error, SN_IO, "cannot write a temporary file: %s", strerror(errno));
}

static sn_status begin(sn_results_writer *writer, sn_error *error)
{
    coco_state *coco = writer->state;
    coco->waiting = sn_temporary_stream_open();
    if (!coco->waiting)
        return fail_temporary_file(error);
    return sn_categories_add_labels(&coco->categories, &writer->context.labels, error);
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    coco_state *coco = writer->state;
    sn_status status = sn_record_write_json(coco->waiting, record, error);
    if (status == SN_OK && fputc('\n', coco->waiting) == EOF)
        status = fail_temporary_file(error);
    const int64_t number = number_of(record);
    if (status == SN_OK && number >= 0 && coco->number_count == writer->count)
        status = note_number(coco, number, error);
    for (int i = 0; status == SN_OK && record->result && i < record->result->detection_count; i++) {
        const sn_detection *found = &record->result->detections[i];
        coco->keypoint_count = (int)sn_max(coco->keypoint_count, found->keypoint_count);
        status = sn_categories_add(&coco->categories, found->index, found->label, error);
    }
    return status;
}

/* Writes an array, whose elements `visit` makes from the inputs that did not fail. */
static sn_status write_array(sn_results_writer *writer, record_visitor *visit, sn_error *error)
{
    coco_state *coco = writer->state;
    if (fflush(coco->waiting) != 0 || ferror(coco->waiting) || fseek(coco->waiting, 0, SEEK_SET))
        return fail_temporary_file(error);
    coco->ids_are_names = has_distinct_numbers(coco, writer->count);
    coco->written = 0;
    fputc('[', writer->out);

    sn_results_reader *reader;
    sn_status status =
        sn_results_reader_create_over(coco->waiting, "results", NULL, &reader, error);
    for (int64_t position = 1; status == SN_OK; position++) {
        sn_record *record;
        status = sn_results_reader_next(reader, &record, error);
        if (status != SN_OK || !record)
            break;
        if (record->result)
            status =
                visit(writer, record, coco->ids_are_names ? number_of(record) : position, error);
    }
    sn_results_reader_destroy(reader);
    fputs("\n]", writer->out);
    return status;
}

static void start_element(sn_results_writer *writer)
{
    coco_state *coco = writer->state;
    fputs(coco->written++ > 0 ? ",\n{" : "\n{", writer->out);
}

static void write_file_name(const sn_results_writer *writer, const sn_record *record)
{
    fputs(",\"file_name\":", writer->out);
    sn_text_write_json(writer->out, sn_relative_name(writer->context.base, record).text);
}

static void write_object(const sn_results_writer *writer, const sn_detection *found,
                         int64_t image_id)
{
    const float *box = found->box;
    const float corner_and_size[] = { box[0], box[1], box[2] - box[0], box[3] - box[1] };
    fprintf(writer->out, "\"image_id\":%" PRId64 ",\"category_id\":%d,\"bbox\":[", image_id,
            category_of(&writer->context, found->index));
    sn_write_pixels(writer->out, corner_and_size, 4, ',');
    fprintf(writer->out, "],\"score\":%s", sn_score_text(found->score).text);
}

/* In a dataset the third value is not a score, but 2 for a visible point and 0 for none. */
static void write_keypoints(FILE *out, const sn_detection *found, bool is_dataset)
{
    if (found->keypoint_count == 0)
        return;
    int visible = 0;
    fputs(",\"keypoints\":[", out);
    for (int i = 0; i < found->keypoint_count; i++) {
        sn_keypoint point = found->keypoints[i];
        if (is_dataset)
            point = point.score >= 0.5F ? (sn_keypoint){ point.x, point.y, 2 } : (sn_keypoint){ 0 };
        visible += point.score > 0;
        fprintf(out, "%s%s,%s,%s", i > 0 ? "," : "", sn_pixels_text(point.x).text,
                sn_pixels_text(point.y).text, sn_score_text(point.score).text);
    }
    fputc(']', out);
    if (is_dataset)
        fprintf(out, ",\"num_keypoints\":%d", visible);
}

static sn_status write_results(sn_results_writer *writer, const sn_record *record, int64_t image_id,
                               sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < record->result->detection_count && status == SN_OK; i++) {
        const sn_detection *found = &record->result->detections[i];
        start_element(writer);
        write_object(writer, found, image_id);
        write_file_name(writer, record);
        write_keypoints(writer->out, found, false);
        if (found->mask) {
            fputs(",\"segmentation\":", writer->out);
            status = sn_mask_write_json(writer->out, found->mask, record->result, error);
        }
        fputc('}', writer->out);
    }
    return status;
}

static sn_status write_image(sn_results_writer *writer, const sn_record *record, int64_t image_id,
                             sn_error *error)
{
    (void)error;
    start_element(writer);
    fprintf(writer->out, "\"id\":%" PRId64, image_id);
    write_file_name(writer, record);
    fprintf(writer->out, ",\"width\":%d,\"height\":%d}", record->result->width,
            record->result->height);
    return SN_OK;
}

static double area_of(const sn_detection *found)
{
    if (!found->mask)
        return ((double)found->box[2] - found->box[0]) * ((double)found->box[3] - found->box[1]);
    return (double)sn_mask_area(found->mask);
}

typedef struct {
    FILE *out;
    bool has_started;
} polygon_list;

static void write_corner(void *context, sn_point corner, int64_t index)
{
    polygon_list *polygons = context;
    const char *opening = polygons->has_started ? "],[" : "[";
    fprintf(polygons->out, "%s%s,%s", index == 0 ? opening : ",", sn_pixels_text(corner.x).text,
            sn_pixels_text(corner.y).text);
    polygons->has_started = true;
}

static sn_status write_annotations(sn_results_writer *writer, const sn_record *record,
                                   int64_t image_id, sn_error *error)
{
    const coco_state *coco = writer->state;
    sn_status status = SN_OK;
    for (int i = 0; i < record->result->detection_count && status == SN_OK; i++) {
        const sn_detection *found = &record->result->detections[i];
        start_element(writer);
        fprintf(writer->out, "\"id\":%" PRId64 ",", coco->written);
        write_object(writer, found, image_id);
        write_keypoints(writer->out, found, true);
        fprintf(writer->out, ",\"area\":%s,\"iscrowd\":0,\"segmentation\":[",
                sn_pixels_text(area_of(found)).text);
        polygon_list polygons = { .out = writer->out };
        if (found->mask)
            status = sn_mask_trace(found->mask, write_corner, &polygons, error);
        fputs(polygons.has_started ? "]]}" : "]}", writer->out);
    }
    return status;
}

static void write_categories(sn_results_writer *writer)
{
    coco_state *coco = writer->state;
    coco->written = 0;
    for (int i = 0; i < coco->categories.count; i++) {
        const struct sn_category *category = &coco->categories.items[i];
        start_element(writer);
        fprintf(writer->out, "\"id\":%d,\"supercategory\":\"\",\"name\":",
                category_of(&writer->context, category->index));
        sn_text_write_json(writer->out, category->label);
        for (int k = 0; k < coco->keypoint_count; k++)
            fprintf(writer->out, "%s\"%d\"", k == 0 ? ",\"keypoints\":[" : ",", k + 1);
        fputs(coco->keypoint_count > 0 ? "],\"skeleton\":[]}" : "}", writer->out);
    }
}

static sn_status finish_results(sn_results_writer *writer, sn_error *error)
{
    const sn_status status = write_array(writer, write_results, error);
    fputc('\n', writer->out);
    return status;
}

static sn_status finish_dataset(sn_results_writer *writer, sn_error *error)
{
    fputs(
        "{\"info\":{\"description\":\"Model-labelled with sennet\"},\"licenses\":[],\n\"images\":",
        writer->out);
    sn_status status = write_array(writer, write_image, error);
    fputs(",\n\"annotations\":", writer->out);
    if (status == SN_OK)
        status = write_array(writer, write_annotations, error);
    fputs(",\n\"categories\":[", writer->out);
    write_categories(writer);
    fputs("\n]}\n", writer->out);
    return status;
}

static void release(sn_results_writer *writer)
{
    coco_state *coco = writer->state;
    if (coco->waiting)
        fclose(coco->waiting);
    free(coco->numbers);
    sn_categories_release(&coco->categories);
}

const sn_format_writer sn_writer_coco = {
    .name = "coco",
    .holds = sn_task_finds_objects,
    .state_size = sizeof(coco_state),
    .begin = begin,
    .add = add,
    .finish = finish_results,
    .release = release,
};

const sn_format_writer sn_writer_coco_dataset = {
    .name = "coco-dataset",
    .holds = sn_task_finds_objects,
    .state_size = sizeof(coco_state),
    .begin = begin,
    .add = add,
    .finish = finish_dataset,
    .release = release,
};
