/* Loading and running a model that nothing is known about. */
#include <stdlib.h>

#include "formats/load/policy.h"
#include "sennet_load.h"
#include "tests/fuzz/targets.h"

enum { MOST_INPUTS = 32, MOST_INPUT_ELEMENTS = 1 << 18, OPEN_SIZE = 2 };

static const sn_limits limits = {
    .max_tensor_bytes = 4 << 20,
    .max_memory = 64 << 20,
    .max_nodes = 5000,
};

static void read_description(const sn_model *model)
{
    const sn_model_info *info = sn_model_describe(model);
    for (int i = 0; i < info->input_count; i++)
        fuzz_read_text(info->inputs[i].name);
    for (int i = 0; i < info->output_count; i++)
        fuzz_read_text(info->outputs[i].name);
    for (int i = 0; i < info->metadata_count; i++)
        fuzz_read_text(info->metadata[i].value);
    for (int i = 0; i < info->operator_count; i++)
        fuzz_read_text(info->operators[i].name);
    for (int i = 0; i < sn_model_tensor_count(model); i++)
        fuzz_read_text(sn_model_tensor(model, i).node);
    sn_policy_term term;
    for (int i = 0; sn_policy_term_at(model, i, &term); i++)
        fuzz_read_tensor(term.value);
}

sn_status fuzz_load_model(const void *bytes, size_t size, const sn_allocator *allocator,
                          sn_model **out, sn_error *error)
{
    const sn_load_options options = { true, limits, allocator };
    const sn_status status = sn_model_load_memory(bytes, size, &options, out, error);
    if (status == SN_OK)
        read_description(*out);
    return status;
}

static sn_status make_input(sn_port port, sn_tensor **out, sn_error *error)
{
    const int rank = port.rank < 0 ? 0 : port.rank;
    double count = 1;
    for (int axis = 0; axis < rank; axis++) {
        port.dims[axis] = port.dims[axis] < 0 ? OPEN_SIZE : port.dims[axis];
        count *= (double)port.dims[axis];
    }
    if (count > MOST_INPUT_ELEMENTS)
        return sn_fail(error, SN_LIMIT, "an input is too large to try");
    const sn_type type = port.type == SN_NONE ? SN_FLOAT32 : port.type;
    sn_status status = port.is_sequence
                           ? sn_tensor_create(NULL, SN_SEQUENCE, 1, (int64_t[]){ 0 }, out, error)
                           : sn_tensor_create(NULL, type, rank, port.dims, out, error);
    for (int64_t i = 0; status == SN_OK && i < sn_tensor_count(*out); i++) {
        const double value = (double)(i % 5) - 0.75;
        if (type == SN_STRING)
            status = sn_tensor_set_string(*out, i, "a,b É", 1 + (size_t)i % 6, error);
        else
            sn_tensor_write_doubles(*out, i, 1, &value);
    }
    return status;
}

static sn_status feed_and_run(const sn_model_info *info, sn_worker *worker, sn_tensor **inputs,
                              sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < info->input_count && i < MOST_INPUTS && status == SN_OK; i++) {
        if (info->inputs[i].has_default)
            continue;
        status = make_input(info->inputs[i], &inputs[i], error);
        if (status == SN_OK)
            status = sn_worker_set_input(worker, info->inputs[i].name, inputs[i], error);
    }
    for (int run = 0; run < 2 && status == SN_OK; run++)
        status = sn_worker_run(worker, error);
    for (int i = 0; i < sn_worker_output_count(worker) && status == SN_OK; i++)
        fuzz_read_tensor(sn_worker_output(worker, i));
    return status;
}

sn_status fuzz_run_model(const void *bytes, size_t size, sn_backend backend,
                         const sn_allocator *allocator, double timeout_seconds, sn_error *error)
{
    sn_worker_options options = {
        .backend = backend,
        .threads = 1,
        .limits = limits,
        .allocator = allocator,
    };
    options.limits.timeout_seconds = timeout_seconds;
    sn_model *model = NULL;
    sn_worker *worker = NULL;
    sn_tensor *inputs[MOST_INPUTS] = { NULL };
    sn_status status = fuzz_load_model(bytes, size, allocator, &model, error);
    if (status == SN_OK)
        status = sn_worker_create(model, &options, &worker, error);
    if (status == SN_OK)
        status = feed_and_run(sn_model_describe(model), worker, inputs, error);
    sn_worker_destroy(worker);
    for (int i = 0; i < MOST_INPUTS; i++)
        sn_tensor_destroy(inputs[i]);
    sn_model_destroy(model);
    return status;
}
