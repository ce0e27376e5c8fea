#include "cli/run/raw.h"

#include <stdlib.h>

#include "cli/common/clock.h"
#include "cli/common/files.h"
#include "cli/terminal/print.h"
#include "formats/tensor/file.h"

static sn_status print_step(sn_worker *worker, int step, double seconds, sn_error *error)
{
    const sn_step_info info = sn_worker_step_info(worker, step);
    fprintf(stderr, "%4d %9.3f ms  ", step + 1, seconds * 1000);
    print_safe(stderr, info.ops);
    fprintf(stderr, " (%s) ", info.kernel);
    print_safe(stderr, info.name);
    fputc('\n', stderr);
    for (int i = 0; i < info.output_count; i++) {
        const char *name = sn_worker_step_port(worker, step, i).name;
        if (!name || !*name)
            continue;
        sn_tensor *output;
        const sn_status status = sn_worker_clone_step_output(worker, i, &output, error);
        if (status != SN_OK)
            return status;
        fprintf(stderr, "%21s", "");
        print_safe(stderr, name);
        fputs("  ", stderr);
        sn_results_write_tensor_summary(stderr, output);
        fputc('\n', stderr);
        sn_tensor_destroy(output);
    }
    return SN_OK;
}

sn_status raw_trace(sn_worker *worker, sn_error *error)
{
    sn_status status = sn_worker_start(worker, error);
    while (status == SN_OK && sn_worker_is_running(worker)) {
        const int step = sn_worker_steps_done(worker);
        const double started = clock_seconds();
        status = sn_worker_step(worker, error);
        if (status == SN_OK && step < sn_worker_step_count(worker))
            status = print_step(worker, step, clock_seconds() - started, error);
    }
    return status;
}

static sn_status record_tensor(const layout *l, const placement *place, const char *kind,
                               int number, const sn_port *port, const sn_tensor *tensor,
                               sn_error *error)
{
    const sn_named_tensor entry = { port->name, *tensor, port };
    const sn_path name = path_format("%s%s_%d.pb", layout_case_prefix(l, place).text, kind, number);
    sn_output_file file;
    sn_status status =
        sn_owner_open(l->folders[FOLDER_RECORD], name.text, place->source, &file, error);
    if (status == SN_OK &&
        sn_pb_write(sn_sink_of_stream(file.atomic.stream), &entry, error) != SN_OK)
        status = sn_error_prefix(error, "%s", file.atomic.path);
    return sn_owner_close(&file, status, error);
}

sn_status raw_record(const layout *l, const placement *place, const cli_feed *feed,
                     const sn_predictor *predictor, const sn_worker *worker, uint64_t *file_count,
                     sn_error *error)
{
    sn_status status = SN_OK;
    int count = 0;
    for (int i = 0; i < feed->info->input_count && status == SN_OK; i++) {
        const char *name = feed->info->inputs[i].name;
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor && predictor)
            tensor = sn_predictor_input(predictor, name);
        if (tensor)
            status =
                record_tensor(l, place, "input", count++, &feed->info->inputs[i], tensor, error);
    }
    for (int i = 0; i < sn_worker_output_count(worker) && status == SN_OK; i++) {
        const sn_port tap = { .name = sn_worker_output_name(worker, i) };
        const sn_port *port = i < feed->info->output_count ? &feed->info->outputs[i] : &tap;
        status = record_tensor(l, place, "output", i, port, sn_worker_output(worker, i), error);
    }
    *file_count += (uint64_t)(count + sn_worker_output_count(worker));
    return status;
}

bool raw_is_repeated(const sn_worker *worker, int tap_count, int index)
{
    const char *name = sn_worker_output_name(worker, index);
    return index >= sn_worker_output_count(worker) - tap_count &&
           sn_worker_find_output(worker, name) != sn_worker_output(worker, index);
}

sn_status raw_save_npz(sn_owner *owner, const char *path, const sn_worker *worker, int tap_count,
                       sn_error *error)
{
    const int count = sn_worker_output_count(worker);
    const char **names = calloc((size_t)count + 1, sizeof *names);
    const sn_tensor **tensors = calloc((size_t)count + 1, sizeof(const sn_tensor *));
    sn_status status = SN_NO_MEMORY;
    sn_atomic_file file = { 0 };
    int kept = 0;
    if (names && tensors) {
        for (int i = 0; i < count; i++) {
            if (raw_is_repeated(worker, tap_count, i))
                continue;
            names[kept] = sn_worker_output_name(worker, i);
            tensors[kept++] = sn_worker_output(worker, i);
        }
        status = sn_owner_open_named(path, &file, error);
    } else {
        fail_no_memory(error);
    }
    if (status == SN_OK && sn_npz_write(file.temporary, names, tensors, kept, error) != SN_OK)
        status = sn_error_prefix(error, "%s", path);
    free(names);
    free(tensors);
    return sn_owner_close_named(owner, &file, status, error);
}

sn_status raw_save_npy(sn_owner *owner, const char *path, const sn_tensor *tensor, sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_owner_open_named(path, &file, error);
    if (status == SN_OK && sn_npy_write(sn_sink_of_stream(file.stream),
                                        &(sn_named_tensor){ "", *tensor, NULL }, error))
        status = sn_error_prefix(error, "%s", path);
    return sn_owner_close_named(owner, &file, status, error);
}
