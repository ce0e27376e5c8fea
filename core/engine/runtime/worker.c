/* Creating a worker, feeding it, and running it. */
#include "core/engine/runtime/worker.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/sys/clock.h"

static sn_status check_operators(const sn_model_info *info, sn_error *error)
{
    char list[sizeof error->message - 256] = "";
    int count = 0;
    for (int i = 0; i < info->operator_count; i++) {
        const sn_operator_use *use = &info->operators[i];
        count += !use->supported;
        if (!use->supported)
            sn_text_append(list, sizeof list, "%s%s%s%s", *list ? ", " : "", use->domain,
                           use->domain[0] ? "." : "", use->name);
    }
    if (count == 0)
        return SN_OK;
    return sn_fail(error, SN_UNSUPPORTED,
                   "the model uses %d unsupported operator%s: %s; export it with standard ONNX "
                   "operators (`sennet ops` lists them)",
                   count, count == 1 ? "" : "s", list);
}

static sn_status choose_outputs(sn_worker *worker, const sn_worker_options *options,
                                sn_error *error)
{
    const sn_model *model = worker->engine.model;
    int count = 0;
    for (; count < model->info.output_count; count++) {
        worker->output_names[count] = model->info.outputs[count].name;
        worker->output_values[count] = model->graph->outputs[count];
    }
    for (int i = 0; i < options->tap_count; i++, count++) {
        sn_value *value = sn_map_get_name(&model->values_by_name, options->taps[i]);
        if (!value)
            return sn_fail(error, SN_BAD_ARGUMENT, "the model has no tensor named \"%s\" to tap",
                           options->taps[i]);
        worker->output_names[count] = value->name;
        worker->output_values[count] = value;
    }
    worker->output_count = count;
    return SN_OK;
}

static sn_status open_worker(sn_worker *worker, sn_model *model, const sn_worker_options *options,
                             sn_error *error)
{
    const sn_status status = sn_engine_open(&worker->engine, model, options, error);
    if (status != SN_OK)
        return status;
    sn_arena *arena = &worker->arena;
    const int64_t output_count = (int64_t)model->info.output_count + options->tap_count;
    worker->inputs = sn_arena_array(arena, model->info.input_count, sizeof *worker->inputs);
    worker->bindings = sn_arena_array(arena, model->info.input_count, sizeof *worker->bindings);
    worker->output_names = sn_arena_array(arena, output_count, sizeof(void *));
    worker->output_values = sn_arena_array(arena, output_count, sizeof(void *));
    worker->outputs = sn_arena_array(arena, output_count, sizeof *worker->outputs);
    return arena->failed ? sn_fail_no_memory(error) : choose_outputs(worker, options, error);
}

sn_status sn_worker_create(sn_model *model, const sn_worker_options *options, sn_worker **out,
                           sn_error *error)
{
    static const sn_worker_options defaults = { 0 };
    options = options ? options : &defaults;
    *out = NULL;
    sn_status status = check_operators(&model->info, error);
    if (status != SN_OK)
        return status;
    sn_worker *worker = sn_alloc_zeroed(options->allocator, sizeof *worker);
    if (!worker)
        return sn_fail_no_memory(error);
    worker->arena.allocator = options->allocator;
    status = open_worker(worker, model, options, error);
    if (status == SN_OK)
        *out = worker;
    else
        sn_worker_destroy(worker);
    return status;
}

void sn_worker_destroy(sn_worker *worker)
{
    if (!worker)
        return;
    sn_plan_cache_clear(&worker->plans);
    for (int i = 0; worker->inputs && i < worker->engine.model->info.input_count; i++)
        sn_tensor_release(&worker->inputs[i].kept);
    sn_engine_close(&worker->engine);
    sn_arena_clear(&worker->arena);
    sn_free(worker->arena.allocator, worker, sizeof *worker);
}

static bool is_own_output(const sn_worker *worker, const sn_tensor *tensor)
{
    for (int i = 0; i < worker->output_count; i++)
        if (tensor == &worker->outputs[i])
            return true;
    return false;
}

sn_status sn_worker_set_input(sn_worker *worker, const char *name, const sn_tensor *tensor,
                              sn_error *error)
{
    const int index = sn_model_find_input(worker->engine.model, name);
    if (index < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the model has no input named \"%s\"", name);
    if (worker->is_running)
        return sn_fail(error, SN_BAD_ARGUMENT, "input \"%s\" cannot be set during a run", name);
    sn_worker_input *input = &worker->inputs[index];
    sn_tensor kept = { 0 };
    if (is_own_output(worker, tensor)) {
        if (sn_tensor_copy(tensor, worker->engine.host.allocator, &kept, error) != SN_OK)
            return sn_engine_explain(&worker->engine, error);
        tensor = &input->kept;
    }
    sn_tensor_release(&input->kept);
    input->kept = kept;
    input->given = tensor;
    return SN_OK;
}

void sn_worker_reseed(sn_worker *worker, uint64_t seed)
{
    worker->engine.host.random.state = seed;
}

static bool has_declared_shape(const sn_port *port, const sn_tensor *tensor)
{
    if (port->rank < 0)
        return true;
    if (port->rank != tensor->rank)
        return false;
    for (int axis = 0; axis < port->rank; axis++)
        if (port->dims[axis] >= 0 && port->dims[axis] != tensor->dims[axis])
            return false;
    return true;
}

static sn_status check_input(const sn_port *port, const sn_tensor *tensor, sn_error *error)
{
    if (tensor->type == SN_NONE && port->is_optional)
        return SN_OK;
    const sn_type type = port->is_sequence ? SN_SEQUENCE : port->type;
    if (type != SN_NONE && type != tensor->type)
        return sn_fail(error, SN_BAD_TYPE, "input \"%s\" must be of type %s, but is %s", port->name,
                       sn_type_name(type), sn_tensor_text(tensor).text);
    if (!port->is_sequence && !has_declared_shape(port, tensor))
        return sn_fail(error, SN_BAD_SHAPE, "input \"%s\" must have shape %s, but has shape %s",
                       port->name, sn_dims_text(port->rank, port->dims).text,
                       sn_dims_text(tensor->rank, tensor->dims).text);
    return SN_OK;
}

sn_status sn_worker_check_size(const sn_worker *worker, sn_type type, int rank, const int64_t *dims,
                               sn_error *error)
{
    sn_tensor shape = { 0 };
    const sn_status status = sn_tensor_shape(&shape, type, rank, dims, error);
    return status == SN_OK
               ? sn_check_tensor_size(&shape, worker->engine.host.max_tensor_bytes, error)
               : status;
}

static sn_status bind_input(sn_worker *worker, int index, sn_error *error)
{
    const sn_port *port = &worker->engine.model->info.inputs[index];
    sn_worker_input *input = &worker->inputs[index];
    if (!input->given && port->has_default) {
        worker->bindings[index] = sn_binding_of(NULL);
        return SN_OK;
    }
    if (!input->given && !port->is_optional)
        return sn_fail(error, SN_BAD_ARGUMENT, "input \"%s\" has not been given a value",
                       port->name);
    input->borrowed = input->given ? *input->given : (sn_tensor){ 0 };
    input->borrowed.storage = NULL;
    worker->bindings[index] = sn_binding_of(&input->borrowed);
    if (sn_check_tensor_size(&input->borrowed, worker->engine.host.max_tensor_bytes, error) !=
        SN_OK)
        return sn_error_prefix(error, "input \"%s\"", port->name);
    return check_input(port, &input->borrowed, error);
}

/* Ends the run if it has failed or taken its last step. */
static sn_status settle_run(sn_worker *worker, sn_status status, sn_error *error)
{
    sn_plan *plan = worker->plan;
    if (status != SN_OK) {
        worker->is_running = false;
        if (plan)
            sn_plan_end(plan);
        return sn_engine_explain(&worker->engine, error);
    }
    worker->is_running = plan->steps_done < plan->schedule.step_count;
    worker->has_outputs = !worker->is_running;
    for (int i = 0; i < worker->output_count && worker->has_outputs; i++)
        worker->outputs[i] = sn_plan_output(plan, i);
    return SN_OK;
}

sn_status sn_worker_start(sn_worker *worker, sn_error *error)
{
    const sn_model *model = worker->engine.model;
    if (worker->plan)
        sn_plan_end(worker->plan);
    worker->plan = NULL;
    worker->has_outputs = false;
    sn_engine_begin_run(&worker->engine);

    sn_status status = SN_OK;
    for (int i = 0; i < model->info.input_count && status == SN_OK; i++)
        status = bind_input(worker, i, error);
    const sn_plan_request request = { model->graph, worker->bindings, worker->output_values,
                                      worker->output_count };
    if (status == SN_OK)
        status = sn_plan_get(&worker->engine, &worker->plans, &request, &worker->plan, error);
    if (status == SN_OK)
        status = sn_plan_begin(worker->plan, worker->bindings, error);
    return settle_run(worker, status, error);
}

sn_status sn_worker_step(sn_worker *worker, sn_error *error)
{
    if (!worker->is_running)
        return sn_fail(error, SN_BAD_ARGUMENT, "no run is in progress");
    return settle_run(worker, sn_plan_step(worker->plan, error), error);
}

sn_status sn_worker_advance(sn_worker *worker, double seconds, sn_error *error)
{
    const double stop = sn_clock_seconds() + seconds;
    sn_status status = sn_worker_step(worker, error);
    while (worker->is_running && sn_clock_seconds() < stop)
        status = sn_worker_step(worker, error);
    return status;
}

sn_status sn_worker_run(sn_worker *worker, sn_error *error)
{
    sn_status status = sn_worker_start(worker, error);
    while (worker->is_running)
        status = sn_worker_step(worker, error);
    return status;
}

bool sn_worker_is_running(const sn_worker *worker)
{
    return worker->is_running;
}

void sn_worker_cancel(sn_worker *worker)
{
    atomic_store(&worker->engine.is_cancelled, true);
}

int sn_worker_output_count(const sn_worker *worker)
{
    return worker->output_count;
}

const char *sn_worker_output_name(const sn_worker *worker, int index)
{
    return index >= 0 && index < worker->output_count ? worker->output_names[index] : NULL;
}

const sn_tensor *sn_worker_output(const sn_worker *worker, int index)
{
    const bool exists = worker->has_outputs && index >= 0 && index < worker->output_count;
    return exists ? &worker->outputs[index] : NULL;
}

const sn_tensor *sn_worker_find_output(const sn_worker *worker, const char *name)
{
    for (int i = 0; i < worker->output_count; i++)
        if (strcmp(worker->output_names[i], name) == 0)
            return sn_worker_output(worker, i);
    return NULL;
}
