#include "cli/run/raw.h"

#include <stdlib.h>

#include "cli/common/clock.h"
#include "cli/common/files.h"
#include "cli/common/print.h"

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

static sn_status record_tensor(const sn_path *path, const sn_port *port, const sn_tensor *tensor,
                               write_guard *guard, sn_error *error)
{
    sn_status status = guard_check(guard, path->text, error);
    if (status == SN_OK)
        status = make_parent_folders(path->text, error);
    return status == SN_OK ? sn_tensor_save_pb_for(path->text, port, tensor, error) : status;
}

sn_status raw_record(const char *folder, const cli_feed *feed, const sn_predictor *predictor,
                     const sn_worker *worker, write_guard *guard, sn_error *error)
{
    sn_status status = SN_OK;
    int count = 0;
    for (int i = 0; i < feed->info->input_count && status == SN_OK; i++) {
        const char *name = feed->info->inputs[i].name;
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor && predictor)
            tensor = sn_predictor_input(predictor, name);
        if (!tensor)
            continue;
        const sn_path path = path_format("%s/input_%d.pb", folder, count++);
        status = record_tensor(&path, &feed->info->inputs[i], tensor, guard, error);
    }
    for (int i = 0; i < sn_worker_output_count(worker) && status == SN_OK; i++) {
        const sn_path path = path_format("%s/output_%d.pb", folder, i);
        const sn_port tap = { .name = sn_worker_output_name(worker, i) };
        const sn_port *port = i < feed->info->output_count ? &feed->info->outputs[i] : &tap;
        status = record_tensor(&path, port, sn_worker_output(worker, i), guard, error);
    }
    return status;
}

bool raw_is_repeated(const sn_worker *worker, int tap_count, int index)
{
    const char *name = sn_worker_output_name(worker, index);
    return index >= sn_worker_output_count(worker) - tap_count &&
           sn_worker_find_output(worker, name) != sn_worker_output(worker, index);
}

sn_status raw_save_npz(const char *path, const sn_worker *worker, int tap_count, sn_error *error)
{
    const int count = sn_worker_output_count(worker);
    const char **names = calloc((size_t)count + 1, sizeof *names);
    const sn_tensor **tensors = calloc((size_t)count + 1, sizeof(const sn_tensor *));
    sn_status status = SN_NO_MEMORY;
    int kept = 0;
    if (names && tensors) {
        for (int i = 0; i < count; i++) {
            if (raw_is_repeated(worker, tap_count, i))
                continue;
            names[kept] = sn_worker_output_name(worker, i);
            tensors[kept++] = sn_worker_output(worker, i);
        }
        status = make_parent_folders(path, error);
    } else {
        fail_no_memory(error);
    }
    if (status == SN_OK)
        status = sn_tensor_save_npz(path, names, tensors, kept, error);
    free(names);
    free(tensors);
    return status;
}

sn_status raw_save_npy(const char *path, const sn_tensor *tensor, sn_error *error)
{
    const sn_status status = make_parent_folders(path, error);
    return status == SN_OK ? sn_tensor_save_npy(path, tensor, error) : status;
}
