#include "formats/results/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/results/numbers.h"

static const sn_format_writer *const formats[] = {
    [SN_RESULTS_TEXT] = &sn_writer_text, [SN_RESULTS_JSONL] = &sn_writer_jsonl,
    [SN_RESULTS_JSON] = &sn_writer_json, [SN_RESULTS_CSV] = &sn_writer_csv,
    [SN_RESULTS_COCO] = &sn_writer_coco, [SN_RESULTS_COCO_DATASET] = &sn_writer_coco_dataset,
    [SN_RESULTS_YOLO] = &sn_writer_yolo, [SN_RESULTS_MEGADETECTOR] = &sn_writer_megadetector,
    [SN_RESULTS_NPY] = &sn_writer_npy,   [SN_RESULTS_MOT] = &sn_writer_mot,
    [SN_RESULTS_HOCR] = &sn_writer_hocr,
};

bool sn_record_failed_in_model(const sn_record *record)
{
    return record->error && strncmp(record->error, SN_MODEL_FAILURE, strlen(SN_MODEL_FAILURE)) == 0;
}

bool sn_record_is_of_video(const sn_record *record)
{
    return record->is_frame && strcmp(record->input, "-") != 0;
}

bool sn_record_continues_input(const sn_record *record)
{
    return sn_record_is_of_video(record) && record->frame > 0;
}

const char *sn_results_format_name(sn_results_format format)
{
    return (unsigned)format < (unsigned)SN_COUNT_OF(formats) ? formats[format]->name : NULL;
}

bool sn_results_format_holds(sn_results_format format, sn_task task)
{
    return sn_results_format_name(format) &&
           (!formats[format]->holds || formats[format]->holds(task));
}

static sn_status check_stream(FILE *stream, sn_error *error)
{
    if (stream && ferror(stream))
        return sn_fail(error, SN_IO, "%s", strerror(errno ? errno : EIO));
    return SN_OK;
}

sn_status sn_results_writer_create(sn_results_format format, const sn_results_context *context,
                                   const sn_results_target *target, sn_results_writer **out,
                                   sn_error *error)
{
    *out = NULL;
    if (!sn_results_format_holds(format, context->task))
        return sn_fail(error, SN_BAD_ARGUMENT, "this format cannot hold results of the task '%s'",
                       sn_task_name(context->task));
    if (format == SN_RESULTS_YOLO ? !target->put_labels : !target->stream)
        return sn_fail(error, SN_BAD_ARGUMENT, "the results have nowhere to go");

    sn_results_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return sn_fail_no_memory(error);
    *writer = (sn_results_writer){
        .format = formats[format],
        .context = *context,
        .target = *target,
        .out = target->stream,
        .state = calloc(1, formats[format]->state_size + 1),
    };
    sn_status status = writer->state ? SN_OK : sn_fail_no_memory(error);
    if (status == SN_OK && writer->format->begin)
        status = writer->format->begin(writer, error);
    if (status == SN_OK)
        *out = writer;
    else
        sn_results_writer_destroy(writer);
    return status;
}

void sn_results_writer_destroy(sn_results_writer *writer)
{
    if (!writer)
        return;
    if (writer->state && writer->format->release)
        writer->format->release(writer);
    free(writer->state);
    free(writer);
}

sn_status sn_results_writer_add(sn_results_writer *writer, sn_record *record, sn_error *error)
{
    if (record->result)
        sn_result_round(record->result);
    const sn_status status = writer->format->add(writer, record, error);
    writer->count++;
    return status == SN_OK ? check_stream(writer->out, error) : status;
}

sn_status sn_results_writer_finish(sn_results_writer *writer, sn_error *error)
{
    const sn_status status = writer->format->finish ? writer->format->finish(writer, error) : SN_OK;
    if (writer->out)
        fflush(writer->out);
    return status == SN_OK ? check_stream(writer->out, error) : status;
}
