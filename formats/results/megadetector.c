/* MegaDetector's batch JSON, version 1.6, which Timelapse and other camera-trap tools read. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "formats/results/categories.h"
#include "formats/results/mirror.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

/* A video is one entry, which stays open while its frames come. */
typedef struct {
    sn_path input;   /* "" between videos */
    int64_t *frames; /* that have results */
    size_t frame_count, capacity;
    double rate, first_time;
    bool has_own_rate, has_detections, has_failed_in_model;
    sn_phrase warning; /* the first failure */
} video_entry;

typedef struct {
    sn_categories detections, classifications;
    int64_t entry_count;
    video_entry video;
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
                                 const sn_record *record, sn_error *error)
{
    megadetector_state *state = writer->state;
    const sn_result *result = record->result;
    const float *box = found->box;
    const double width = fmax(result->width, 1), height = fmax(result->height, 1);
    fprintf(writer->out, "{\"category\":\"%d\",\"conf\":%s,\"bbox\":[%.6g,%.6g,%.6g,%.6g]",
            found->index + sn_category_offset(&writer->context), sn_score_text(found->score).text,
            box[0] / width, box[1] / height, ((double)box[2] - box[0]) / width,
            ((double)box[3] - box[1]) / height);
    if (sn_record_is_of_video(record))
        fprintf(writer->out, ",\"frame_number\":%" PRId64, record->frame);
    if (found->track > 0)
        fprintf(writer->out, ",\"track\":%d", found->track);
    sn_status status = sn_categories_add(&state->detections, found->index, found->label, error);
    if (status == SN_OK && found->class_count > 0)
        status = write_classifications(writer, found, error);
    fputc('}', writer->out);
    return status;
}

static void begin_entry(sn_results_writer *writer, const sn_record *record)
{
    megadetector_state *state = writer->state;
    fputs(state->entry_count++ > 0 ? ",\n{\"file\":" : "\n{\"file\":", writer->out);
    sn_text_write_json(writer->out, sn_relative_name(writer->context.base, record).text);
}

static void end_with_failure(FILE *out, bool is_models)
{
    fprintf(out, ",\"failure\":\"%s failure\",\"detections\":null}",
            is_models ? "inference" : "image access");
}

static void begin_detections(FILE *out, const sn_result *result)
{
    fprintf(out, ",\"width\":%d,\"height\":%d,\"detections\":[", result->width, result->height);
}

static sn_status write_detections(sn_results_writer *writer, const sn_record *record,
                                  bool follows_others, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < record->result->detection_count && status == SN_OK; i++) {
        if (i > 0 || follows_others)
            fputc(',', writer->out);
        status = write_detection(writer, &record->result->detections[i], record, error);
    }
    return status;
}

/* ---- Videos ---- */

/* What was found before a failure is kept, as a failure cannot have detections. */
static void end_video(sn_results_writer *writer)
{
    video_entry *video = &((megadetector_state *)writer->state)->video;
    FILE *out = writer->out;
    if (video->input.text[0] && video->frame_count == 0)
        end_with_failure(out, video->has_failed_in_model);
    if (video->frame_count > 0) {
        fprintf(out, "],\"frame_rate\":%s,\"frames_processed\":[", sn_score_text(video->rate).text);
        for (size_t i = 0; i < video->frame_count; i++)
            fprintf(out, "%s%" PRId64, i > 0 ? "," : "", video->frames[i]);
        fputs(video->warning.text[0] ? "],\"warning\":" : "]", out);
        if (video->warning.text[0])
            sn_text_write_json(out, video->warning.text);
        fputc('}', out);
    }
    video->input.text[0] = '\0';
    video->frame_count = 0;
}

static sn_status note_frame(video_entry *video, const sn_record *record, sn_error *error)
{
    if (video->frame_count == video->capacity) {
        const size_t capacity = 2 * video->capacity + 256;
        int64_t *frames = realloc(video->frames, capacity * sizeof *frames);
        if (!frames)
            return sn_fail_no_memory(error);
        video->frames = frames;
        video->capacity = capacity;
    }
    if (video->frame_count == 0)
        video->first_time = record->time;
    video->frames[video->frame_count++] = record->frame;
    /* For records that another program wrote, or that have lost their first. */
    if (!video->has_own_rate && record->time > video->first_time)
        video->rate =
            ((double)record->frame - (double)video->frames[0]) / (record->time - video->first_time);
    return SN_OK;
}

static sn_status add_frame(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    video_entry *video = &((megadetector_state *)writer->state)->video;
    if (record->frame == 0 || strcmp(record->input, video->input.text) != 0) {
        end_video(writer);
        begin_entry(writer, &(sn_record){ .input = record->input });
        *video = (video_entry){ .input = sn_path_format("%s", record->input),
                                .frames = video->frames,
                                .capacity = video->capacity,
                                .rate = record->frame_rate,
                                .has_own_rate = record->frame_rate > 0 };
    }
    video->has_failed_in_model |= sn_record_failed_in_model(record);
    if (!record->result && !video->warning.text[0])
        video->warning = sn_phrase_format("frame %" PRId64 ": %s", record->frame, record->error);
    if (!record->result)
        return SN_OK;
    if (video->frame_count == 0)
        begin_detections(writer->out, record->result);
    const sn_status status = write_detections(writer, record, video->has_detections, error);
    video->has_detections |= record->result->detection_count > 0;
    return status == SN_OK ? note_frame(video, record, error) : status;
}

/* ---- The document ---- */

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    if (sn_record_is_of_video(record))
        return add_frame(writer, record, error);
    end_video(writer);
    begin_entry(writer, record);
    if (!record->result) {
        end_with_failure(writer->out, sn_record_failed_in_model(record));
        return SN_OK;
    }
    begin_detections(writer->out, record->result);
    const sn_status status = write_detections(writer, record, false, error);
    fputs("]}", writer->out);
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
    end_video(writer);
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
    free(state->video.frames);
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
