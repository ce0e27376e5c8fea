/* JSONL, and JSON, which is an array of the same records. */
#include <inttypes.h>

#include "formats/image/pages.h"
#include "formats/results/mask.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

static void write_class(FILE *out, int index, const char *label, float score)
{
    fprintf(out, "\"class\":%d,\"label\":", index);
    sn_text_write_json(out, label);
    fprintf(out, ",\"score\":%s", sn_score_text(score).text);
}

static void write_classes(FILE *out, const sn_class *classes, int count)
{
    fputs(",\"classes\":[", out);
    for (int i = 0; i < count; i++) {
        fputs(i > 0 ? ",{" : "{", out);
        write_class(out, classes[i].index, classes[i].label, classes[i].score);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_keypoints(FILE *out, const sn_detection *found)
{
    fputs(",\"keypoints\":[", out);
    for (int i = 0; i < found->keypoint_count; i++) {
        const sn_keypoint *point = &found->keypoints[i];
        fprintf(out, "%s[%s,%s,%s]", i > 0 ? "," : "", sn_pixels_text(point->x).text,
                sn_pixels_text(point->y).text, sn_score_text(point->score).text);
    }
    fputc(']', out);
}

static void write_polygon(FILE *out, const sn_detection *found)
{
    fputs(",\"polygon\":[", out);
    for (int i = 0; i < found->corner_count; i++)
        fprintf(out, "%s[%s,%s]", i > 0 ? "," : "", sn_pixels_text(found->polygon[i].x).text,
                sn_pixels_text(found->polygon[i].y).text);
    fputc(']', out);
}

static void write_embedding(FILE *out, const float *values, int count)
{
    fputs(",\"embedding\":", out);
    sn_write_vector(out, values, count);
}

static sn_status write_detections(FILE *out, const sn_detection *all, int count,
                                  const sn_result *result, sn_error *error);

static sn_status write_detection(FILE *out, const sn_detection *found, const sn_result *result,
                                 sn_error *error)
{
    sn_status status = SN_OK;
    fputc('{', out);
    write_class(out, found->index, found->label, found->score);
    fputs(",\"box\":[", out);
    sn_write_pixels(out, found->box, 4, ',');
    fputc(']', out);
    if (found->track > 0)
        fprintf(out, ",\"track\":%d", found->track);
    if (found->is_rotated) {
        fputs(",\"rotated\":[", out);
        sn_write_pixels(out, found->rotated, 4, ',');
        fprintf(out, ",%s]", sn_score_text(found->rotated[4]).text);
    }
    if (found->corner_count > 0)
        write_polygon(out, found);
    if (found->keypoint_count > 0)
        write_keypoints(out, found);
    if (found->mask) {
        fputs(",\"mask\":", out);
        status = sn_mask_write_json(out, found->mask, result, error);
    }
    if (found->class_count > 0)
        write_classes(out, found->classes, found->class_count);
    if (found->text) {
        fputs(",\"text\":", out);
        sn_text_write_json(out, found->text);
        fprintf(out, ",\"text_score\":%s", sn_score_text(found->text_score).text);
    }
    if (found->embedding_size > 0)
        write_embedding(out, found->embedding, found->embedding_size);
    if (status == SN_OK && found->was_searched)
        status = write_detections(out, found->detections, found->detection_count, result, error);
    fputc('}', out);
    return status;
}

static sn_status write_detections(FILE *out, const sn_detection *all, int count,
                                  const sn_result *result, sn_error *error)
{
    sn_status status = SN_OK;
    fputs(",\"detections\":[", out);
    for (int i = 0; i < count && status == SN_OK; i++) {
        if (i > 0)
            fputc(',', out);
        status = write_detection(out, &all[i], result, error);
    }
    fputc(']', out);
    return status;
}

static void write_number(FILE *out, const sn_tensor *tensor, int64_t index)
{
    bool needs_quotes;
    const sn_number_text number = sn_element_text(tensor, index, &needs_quotes);
    if (needs_quotes)
        sn_text_write_json(out, number.text);
    else
        fputs(number.text, out);
}

static void write_tensor(FILE *out, const sn_tensor *tensor)
{
    const sn_type type = sn_tensor_type(tensor);
    if (type == SN_NONE) {
        fputs("null", out);
        return;
    }
    fprintf(out, "{\"type\":\"%s\",\"shape\":%s,\"data\":[", sn_type_name(type),
            sn_dims_text(sn_tensor_rank(tensor), sn_tensor_dims(tensor)).text);
    const int64_t count = sn_element_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0)
            fputc(',', out);
        if (type == SN_SEQUENCE)
            write_tensor(out, sn_tensor_item(tensor, i));
        else if (type == SN_STRING)
            sn_text_write_json(out, ((const char *const *)sn_tensor_data(tensor))[i]);
        else
            write_number(out, tensor, i);
    }
    fputs("]}", out);
}

static void write_outputs(FILE *out, const sn_result *result)
{
    fputs(",\"outputs\":{", out);
    for (int i = 0; i < result->output_count; i++) {
        if (i > 0)
            fputc(',', out);
        sn_text_write_json(out, result->output_names[i]);
        fputc(':', out);
        write_tensor(out, result->outputs[i]);
    }
    fputc('}', out);
}

static sn_status write_result(FILE *out, const sn_result *result, sn_error *error)
{
    sn_status status = SN_OK;
    if (result->width > 0)
        fprintf(out, ",\"width\":%d,\"height\":%d", result->width, result->height);
    if (result->task == SN_TASK_CLASSIFY)
        write_classes(out, result->classes, result->class_count);
    if (result->task == SN_TASK_EMBED)
        write_embedding(out, result->embedding, result->embedding_size);
    if (sn_task_finds_objects(result->task) && result->text) {
        fputs(",\"text\":", out);
        sn_text_write_json(out, result->text);
    }
    if (sn_task_finds_objects(result->task))
        status = write_detections(out, result->detections, result->detection_count, result, error);
    if (result->is_truncated)
        fputs(",\"truncated\":true", out);
    if (result->task == SN_TASK_TEXT) {
        fputs(",\"text\":", out);
        sn_text_write_json(out, result->text ? result->text : "");
        fprintf(out, ",\"score\":%s", sn_score_text(result->text_score).text);
    }
    if (result->output_count > 0)
        write_outputs(out, result);
    return status;
}

sn_status sn_record_write_json(FILE *out, const sn_record *record, sn_error *error)
{
    sn_status status = SN_OK;
    fputs("{\"input\":", out);
    const sn_file_page page = sn_page_from_name(record->input);
    sn_text_write_json(out, page.number > 0 ? page.file.text : record->input);
    if (page.number > 0)
        fprintf(out, ",\"page\":%d", page.number);
    if (record->is_frame)
        fprintf(out, ",\"frame\":%" PRId64, record->frame);
    if (record->has_time)
        fprintf(out, ",\"time\":%s", sn_seconds_text(record->time).text);
    if (record->frame_rate > 0)
        fprintf(out, ",\"frame_rate\":%s", sn_score_text(record->frame_rate).text);
    if (record->result) {
        status = write_result(out, record->result, error);
    } else {
        fputs(",\"error\":", out);
        sn_text_write_json(out, record->error);
    }
    /* A record that was cut short must not look whole. */
    if (status == SN_OK)
        fputc('}', out);
    return status;
}

static sn_status add_line(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    const sn_status status = sn_record_write_json(writer->out, record, error);
    fputc('\n', writer->out);
    return status;
}

static sn_status add_element(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    fputs(writer->count > 0 ? ",\n" : "[\n", writer->out);
    return sn_record_write_json(writer->out, record, error);
}

static sn_status end_array(sn_results_writer *writer, sn_error *error)
{
    (void)error;
    fputs(writer->count > 0 ? "\n]\n" : "[]\n", writer->out);
    return SN_OK;
}

const sn_format_writer sn_writer_jsonl = { .name = "jsonl", .add = add_line };
const sn_format_writer sn_writer_json = { .name = "json", .add = add_element, .finish = end_array };
