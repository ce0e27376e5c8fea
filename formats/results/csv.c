/* A row for each class, detection or output. An input with none of them still has one row. */
#include <inttypes.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

typedef struct {
    char columns[200]; /* those between the image's size and the error, each after a comma */
    unsigned fields;   /* sn_later_field bits, which have columns too */
} csv_state;

static const char *task_columns(sn_task task)
{
    switch (task) {
    case SN_TASK_RAW:
        return ",output,type,shape,data";
    case SN_TASK_CLASSIFY:
        return ",rank,class,label,score";
    case SN_TASK_EMBED:
        return ",embedding";
    case SN_TASK_OBB:
        return ",class,label,score,x1,y1,x2,y2,cx,cy,w,h,radians";
    case SN_TASK_IMAGE:
        return "";
    case SN_TASK_TEXT:
        return ",text,score";
    default:
        return ",class,label,score,x1,y1,x2,y2";
    }
}

static const struct {
    sn_later_field field;
    const char *columns;
} later_columns[] = {
    { SN_FIELD_KEYPOINTS, ",keypoints" },  { SN_FIELD_CLASSES, ",class2,label2,score2" },
    { SN_FIELD_TEXT, ",text,text_score" }, { SN_FIELD_EMBEDDING, ",embedding" },
    { SN_FIELD_DETECTIONS, ",parent" },
};

static sn_status begin(sn_results_writer *writer, sn_error *error)
{
    (void)error;
    csv_state *csv = writer->state;
    const sn_results_context *context = &writer->context;
    csv->fields = context->later_fields | (context->task == SN_TASK_POSE ? SN_FIELD_KEYPOINTS : 0);
    snprintf(csv->columns, sizeof csv->columns, "%s", task_columns(context->task));
    for (int i = 0; i < SN_COUNT_OF(later_columns); i++)
        if (csv->fields & later_columns[i].field)
            sn_text_append(csv->columns, sizeof csv->columns, "%s", later_columns[i].columns);
    if (context->has_tracks)
        sn_text_append(csv->columns, sizeof csv->columns, ",track");
    fprintf(writer->out, "input%s%s,width,height%s,error\n",
            context->has_frames || context->has_videos ? ",frame" : "",
            context->has_videos ? ",time" : "", csv->columns);
    return SN_OK;
}

static void write_text(FILE *out, const char *text)
{
    fputc(',', out);
    sn_text_write_csv(out, text);
}

static void write_class(FILE *out, int index, const char *label, float score)
{
    fprintf(out, ",%d", index);
    write_text(out, label);
    fprintf(out, ",%s", sn_score_text(score).text);
}

static void write_embedding(FILE *out, const float *values, int count)
{
    fputs(",\"", out);
    sn_write_vector(out, values, count);
    fputc('"', out);
}

static void write_detection(const sn_results_writer *writer, const sn_detection *found)
{
    FILE *out = writer->out;
    const unsigned fields = ((const csv_state *)writer->state)->fields;
    write_class(out, found->index, found->label, found->score);
    fputc(',', out);
    sn_write_pixels(out, found->box, 4, ',');
    if (writer->context.task == SN_TASK_OBB) {
        fputc(',', out);
        sn_write_pixels(out, found->rotated, 4, ',');
        fprintf(out, ",%s", sn_score_text(found->rotated[4]).text);
    }
    if (fields & SN_FIELD_KEYPOINTS) {
        fputs(",\"[", out);
        for (int i = 0; i < found->keypoint_count; i++) {
            const sn_keypoint *point = &found->keypoints[i];
            fprintf(out, "%s%s,%s,%s", i > 0 ? "," : "", sn_pixels_text(point->x).text,
                    sn_pixels_text(point->y).text, sn_score_text(point->score).text);
        }
        fputs("]\"", out);
    }
    if ((fields & SN_FIELD_CLASSES) && found->class_count > 0)
        write_class(out, found->classes[0].index, found->classes[0].label, found->classes[0].score);
    else if (fields & SN_FIELD_CLASSES)
        fputs(",,,", out);
    if (fields & SN_FIELD_TEXT) {
        write_text(out, found->text ? found->text : "");
        fprintf(out, ",%s", found->text ? sn_score_text(found->text_score).text : "");
    }
    if (fields & SN_FIELD_EMBEDDING)
        write_embedding(out, found->embedding, found->embedding_size);
    if (writer->context.has_tracks)
        fputc(',', out);
    if (writer->context.has_tracks && found->track > 0)
        fprintf(out, "%d", found->track);
}

static void write_output(FILE *out, const char *name, const sn_tensor *tensor)
{
    const sn_type type = sn_tensor_type(tensor);
    write_text(out, name);
    write_text(out, sn_type_name(type));
    write_text(out, sn_dims_text(sn_tensor_rank(tensor), sn_tensor_dims(tensor)).text);
    if (type == SN_STRING && sn_tensor_count(tensor) == 1) {
        write_text(out, *(const char *const *)sn_tensor_data(tensor));
        return;
    }
    fputs(",\"[", out);
    for (int64_t i = 0; i < sn_element_count(tensor); i++) {
        bool needs_quotes;
        fprintf(out, "%s%s", i > 0 ? "," : "", sn_element_text(tensor, i, &needs_quotes).text);
    }
    fputs("]\"", out);
}

static int row_count(sn_task task, const sn_result *result)
{
    if (!result)
        return 0;
    if (sn_task_finds_objects(task))
        return result->detection_count;
    if (task == SN_TASK_CLASSIFY)
        return result->class_count;
    if (task == SN_TASK_EMBED)
        return 1;
    return task == SN_TASK_RAW ? result->output_count : task == SN_TASK_TEXT && result->text;
}

static void write_cells(const sn_results_writer *writer, const sn_result *result, int row)
{
    FILE *out = writer->out;
    if (writer->context.task == SN_TASK_RAW) {
        write_output(out, result->output_names[row], result->outputs[row]);
    } else if (writer->context.task == SN_TASK_TEXT) {
        write_text(out, result->text);
        fprintf(out, ",%s", sn_score_text(result->text_score).text);
    } else if (writer->context.task == SN_TASK_CLASSIFY) {
        const sn_class *class = &result->classes[row];
        fprintf(out, ",%d", row + 1);
        write_class(out, class->index, class->label, class->score);
    } else {
        write_embedding(out, result->embedding, result->embedding_size);
    }
}

static void write_input(const sn_results_writer *writer, const sn_record *record)
{
    sn_text_write_csv(writer->out, record->input);
    if (writer->context.has_frames || writer->context.has_videos)
        fputc(',', writer->out);
    if (record->is_frame)
        fprintf(writer->out, "%" PRId64, record->frame);
    if (writer->context.has_videos)
        fprintf(writer->out, ",%s", record->has_time ? sn_seconds_text(record->time).text : "");
    if (record->result && record->result->width > 0)
        fprintf(writer->out, ",%d,%d", record->result->width, record->result->height);
    else
        fputs(",,", writer->out);
}

/* Each is followed by those inside it, whose `parent` is its row among the record's, from 1. */
static void write_detection_rows(const sn_results_writer *writer, const sn_record *record,
                                 const sn_detection *all, int count, int parent, int *row)
{
    const csv_state *csv = writer->state;
    for (int i = 0; i < count; i++) {
        write_input(writer, record);
        write_detection(writer, &all[i]);
        if ((csv->fields & SN_FIELD_DETECTIONS) && parent > 0)
            fprintf(writer->out, ",%d", parent);
        else if (csv->fields & SN_FIELD_DETECTIONS)
            fputc(',', writer->out);
        fputs(",\n", writer->out);
        ++*row;
        write_detection_rows(writer, record, all[i].detections, all[i].detection_count, *row, row);
    }
}

static bool fits_a_cell(const sn_tensor *tensor)
{
    const sn_type type = sn_tensor_type(tensor);
    return type == SN_STRING ? sn_tensor_count(tensor) == 1
                             : type != SN_SEQUENCE && type != SN_NONE;
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    const csv_state *csv = writer->state;
    const int rows = row_count(writer->context.task, record->result);
    int row = 0;
    if (rows > 0 && sn_task_finds_objects(writer->context.task))
        write_detection_rows(writer, record, record->result->detections, rows, 0, &row);
    for (; row < rows; row++) {
        if (writer->context.task == SN_TASK_RAW && !fits_a_cell(record->result->outputs[row]))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "CSV cannot hold the output '%s', which is %s; use --format jsonl",
                           record->result->output_names[row],
                           sn_tensor_text(record->result->outputs[row]).text);
        write_input(writer, record);
        write_cells(writer, record->result, row);
        fputs(",\n", writer->out);
    }
    if (rows == 0) {
        write_input(writer, record);
        for (const char *at = csv->columns; *at; at++)
            if (*at == ',')
                fputc(',', writer->out);
        write_text(writer->out, record->result ? "" : record->error);
        fputc('\n', writer->out);
    }
    return SN_OK;
}

const sn_format_writer sn_writer_csv = {
    .name = "csv",
    .state_size = sizeof(csv_state),
    .begin = begin,
    .add = add,
};
