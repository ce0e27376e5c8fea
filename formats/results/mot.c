/* MOTChallenge's text: a line for each tracked box of one video, with frames counted from 1. */
#include <inttypes.h>

#include "formats/results/numbers.h"
#include "formats/results/writer.h"

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    const sn_result *result = record->result;
    bool *has_frames = writer->state;
    if (record->is_frame && record->frame == 0 && *has_frames)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--format mot holds one video, and %s is a second; give each its own file",
                       record->input);
    *has_frames |= record->is_frame;
    for (int i = 0; result && i < result->detection_count; i++) {
        const sn_detection *found = &result->detections[i];
        const float *box = found->box;
        const float corner_and_size[] = { box[0], box[1], box[2] - box[0], box[3] - box[1] };
        if (found->track == 0)
            continue;
        fprintf(writer->out, "%" PRIu64 ",%d,", (uint64_t)record->frame + 1, found->track);
        sn_write_pixels(writer->out, corner_and_size, 4, ',');
        fprintf(writer->out, ",%s,-1,-1,-1\n", sn_score_text(found->score).text);
    }
    return SN_OK;
}

const sn_format_writer sn_writer_mot = {
    .name = "mot",
    .holds = sn_task_finds_objects,
    .state_size = sizeof(bool),
    .add = add,
};
