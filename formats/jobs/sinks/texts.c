/* The text of each page, in a .txt of its own. */
#include "formats/jobs/sinks/sinks.h"

static sn_path name_of(const sn_place *place)
{
    return sn_path_format("%s.txt", place->stem.text);
}

static sn_status write_text(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                            sn_error *error)
{
    const char *text = sample->results[0]->text;
    (void)stages;
    sn_output_file file;
    const sn_status status =
        sn_sink_open(job, SN_FOLDER_TEXT, name_of(sample->sink_notes).text, sample, &file, error);
    if (status == SN_OK && text && text[0])
        fprintf(file.atomic.stream, "%s\n", text);
    return sn_owner_close(&file, status, error);
}

const sn_folder_sink sn_sink_texts = {
    .flag = "-o DIR/",
    .needs_stem = true,
    .name = name_of,
    .write = write_text,
};
