/* The values that were fed and produced, as an ONNX test data set for each sample. */
#include <string.h>

#include "formats/jobs/sinks/sinks.h"
#include "formats/tensor/file.h"

static bool is_numbered(const char *name, const char *start)
{
    if (strncmp(name, start, strlen(start)) != 0)
        return false;
    const size_t digits = strspn(name + strlen(start), "0123456789");
    return digits > 0 && strcmp(name + strlen(start) + digits, ".pb") == 0;
}

static sn_status visit_case(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                            void *context, sn_error *error)
{
    const sn_path prefix = sn_layout_case_prefix(l, place);
    const sn_path path = sn_path_format("%s/%s", l->wanted.paths[SN_FOLDER_RECORD], prefix.text);
    sn_arena arena = { 0 };
    sn_folder found = { 0 };
    sn_status status =
        sn_path_is_folder(path.text) ? sn_folder_list(path.text, &arena, &found, error) : SN_OK;
    for (int i = 0; status == SN_OK && i < found.count; i++)
        if (is_numbered(found.entries[i].name, "input_") ||
            is_numbered(found.entries[i].name, "output_"))
            status = visit(context, l->folders[SN_FOLDER_RECORD],
                           sn_path_format("%s%s", prefix.text, found.entries[i].name).text, error);
    sn_arena_clear(&arena);
    return status;
}

static sn_status write_value(sn_job *job, sn_sample *sample, const char *kind, int number,
                             const sn_port *port, const sn_tensor *tensor, sn_error *error)
{
    const sn_named_tensor entry = { port->name, *tensor, port };
    const sn_path prefix = sn_layout_case_prefix(&job->layout, sample->sink_notes);
    const sn_path name = sn_path_format("%s%s_%d.pb", prefix.text, kind, number);
    sn_output_file file;
    sn_status status = sn_sink_open(job, SN_FOLDER_RECORD, name.text, sample, &file, error);
    if (status == SN_OK && sn_pb_write(sn_byte_sink_of_stream(file.atomic.stream), &entry, error))
        status = sn_error_prefix(error, "%s", file.atomic.path);
    return sn_owner_close(&file, status, error);
}

static sn_status write_case(sn_job *job, sn_stage_worker *first, sn_sample *sample, sn_error *error)
{
    const sn_model_info *info = sn_model_describe(first->stage->model);
    sn_status status = SN_OK;
    for (int i = 0, count = 0; i < info->input_count && status == SN_OK; i++) {
        const sn_tensor *tensor = sn_stage_input(first, i);
        if (tensor)
            status = write_value(job, sample, "input", count++, &info->inputs[i], tensor, error);
    }
    for (int i = 0; i < sn_worker_output_count(first->worker) && status == SN_OK; i++) {
        const sn_port tap = { .name = sn_worker_output_name(first->worker, i) };
        const sn_port *port = i < info->output_count ? &info->outputs[i] : &tap;
        status =
            write_value(job, sample, "output", i, port, sn_worker_output(first->worker, i), error);
    }
    return status;
}

const sn_folder_sink sn_sink_cases = {
    .flag = "--record",
    .help = "save the values fed and produced, as DIR/input_K.pb and DIR/output_K.pb",
    .has_fixed_names = true,
    .visit_names = visit_case,
    .write = write_case,
};
