/* MegaDetector's batch JSON, version 1.6, which Timelapse and other camera-trap tools read. */
#include <math.h>

#include "formats/results/categories.h"
#include "formats/results/mirror.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

typedef struct {
    sn_categories detections, classifications;
} megadetector_state;

static sn_status begin(sn_results_writer *writer, sn_error *error)
{
    megadetector_state *state = writer->state;
    fputs("{\"info\":{\"format_version\":\"1.6\"", writer->out);
    if (writer->context.model) {
        fputs(",\"detector\":", writer->out);
        sn_text_write_json(writer->out, writer->context.model);
    }
    fputs("},\n\"images\":[", writer->out);
    return sn_categories_add_labels(&state->detections, &writer->context.labels, error);
}

static sn_status write_classifications(sn_results_writer *writer, const sn_detection *found,
                                       sn_error *error)
{
    megadetector_state *state = writer->state;
    sn_status status = SN_OK;
    fputs(",\"classifications\":[", writer->out);
    for (int i = 0; i < found->class_count && status == SN_OK; i++) {
        const sn_class *class = &found->classes[i];
        fprintf(writer->out, "%s[\"%d\",%s]", i > 0 ? "," : "", class->index,
                sn_score_text(class->score).text);
        status = sn_categories_add(&state->classifications, class->index, class->label, error);
    }
    fputc(']', writer->out);
    return status;
}

static sn_status write_detection(sn_results_writer *writer, const sn_detection *found,
                                 const sn_result *result, sn_error *error)
{
    megadetector_state *state = writer->state;
    const float *box = found->box;
    const double width = fmax(result->width, 1), height = fmax(result->height, 1);
    fprintf(writer->out, "{\"category\":\"%d\",\"conf\":%s,\"bbox\":[%.6g,%.6g,%.6g,%.6g]",
            found->index + sn_category_offset(&writer->context), sn_score_text(found->score).text,
            box[0] / width, box[1] / height, ((double)box[2] - box[0]) / width,
            ((double)box[3] - box[1]) / height);
    sn_status status = sn_categories_add(&state->detections, found->index, found->label, error);
    if (status == SN_OK && found->class_count > 0)
        status = write_classifications(writer, found, error);
    fputc('}', writer->out);
    return status;
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    FILE *out = writer->out;
    const sn_result *result = record->result;
    fputs(writer->count > 0 ? ",\n{\"file\":" : "\n{\"file\":", out);
    sn_text_write_json(out, sn_relative_name(writer->context.base, record).text);
    if (!result) {
        fprintf(out, ",\"failure\":\"%s failure\",\"detections\":null}",
                sn_record_failed_in_model(record) ? "inference" : "image access");
        return SN_OK;
    }
    sn_status status = SN_OK;
    fprintf(out, ",\"width\":%d,\"height\":%d,\"detections\":[", result->width, result->height);
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        if (i > 0)
            fputc(',', out);
        status = write_detection(writer, &result->detections[i], result, error);
    }
    fputs("]}", out);
    return status;
}

static void write_categories(FILE *out, const char *key, const sn_categories *categories,
                             int first_id)
{
    fprintf(out, ",\n\"%s\":{", key);
    for (int i = 0; i < categories->count; i++) {
        fprintf(out, "%s\"%d\":", i > 0 ? "," : "", categories->items[i].index + first_id);
        sn_text_write_json(out, categories->items[i].label);
    }
    fputc('}', out);
}

static sn_status finish(sn_results_writer *writer, sn_error *error)
{
    (void)error;
    const megadetector_state *state = writer->state;
    fputs("\n]", writer->out);
    write_categories(writer->out, "detection_categories", &state->detections,
                     sn_category_offset(&writer->context));
    if (state->classifications.count > 0)
        write_categories(writer->out, "classification_categories", &state->classifications, 0);
    fputs("}\n", writer->out);
    return SN_OK;
}

static void release(sn_results_writer *writer)
{
    megadetector_state *state = writer->state;
    sn_categories_release(&state->detections);
    sn_categories_release(&state->classifications);
}

const sn_format_writer sn_writer_megadetector = {
    .name = "megadetector",
    .holds = sn_task_finds_objects,
    .state_size = sizeof(megadetector_state),
    .begin = begin,
    .add = add,
    .finish = finish,
    .release = release,
};
