/* Describing a worker and the steps of its plan. */
#include <string.h>

#include "core/engine/runtime/worker.h"
#include "core/engine/tensor/strided.h"

int sn_worker_step_count(const sn_worker *worker)
{
    return worker->plan ? worker->plan->schedule.step_count : 0;
}

int sn_worker_steps_done(const sn_worker *worker)
{
    return worker->plan ? worker->plan->steps_done : 0;
}

double sn_worker_progress(const sn_worker *worker)
{
    if (!worker->is_running)
        return worker->has_outputs ? 1 : 0;
    double done = 0, total = 0;
    for (int i = 0; i < sn_worker_step_count(worker); i++) {
        /* The one keeps progress rising over steps that only move data. */
        const double work = (double)worker->plan->schedule.steps[i].flops + 1;
        done += i < worker->plan->steps_done ? work : 0;
        total += work;
    }
    return done / total;
}

static const sn_step *step_at(const sn_worker *worker, int index)
{
    const bool exists = index >= 0 && index < sn_worker_step_count(worker);
    return exists ? &worker->plan->schedule.steps[index] : NULL;
}

/* The node's slot for the step's output number `output`: omitted outputs are not counted. */
static int slot_of(const sn_node *node, int output)
{
    for (int slot = 0; slot < node->out_count; slot++)
        if (node->out[slot] && output-- == 0)
            return slot;
    return -1;
}

/* A copy that pads or rearranges a value for its reader is not that value. */
static bool writes_its_value(const sn_step *step)
{
    if (!step->value)
        return false;
    const sn_tensor written = sn_view_shape(step->result);
    return sn_same_shape(&written, &step->value->tensor);
}

static int output_count(const sn_step *step)
{
    if (step->kind == SN_STEP_TUNED)
        return writes_its_value(step);
    int count = 0;
    for (int slot = 0; slot < step->node->out_count; slot++)
        count += step->node->out[slot] != NULL;
    return count;
}

sn_step_info sn_worker_step_info(const sn_worker *worker, int step)
{
    const sn_step *found = step_at(worker, step);
    if (!found)
        return (sn_step_info){ "", "", "", 0, 0, 0 };
    return (sn_step_info){
        .name = found->node ? sn_node_label(found->node) : found->value->name,
        .ops = found->ops,
        .kernel = found->kernel,
        .flops = found->flops,
        .parameters = found->parameters,
        .output_count = output_count(found),
    };
}

static bool has_just_run(const sn_worker *worker, int step)
{
    return (worker->is_running || worker->has_outputs) && step == sn_worker_steps_done(worker) - 1;
}

sn_port sn_worker_step_port(const sn_worker *worker, int step, int output)
{
    sn_port port = { .name = "", .rank = -1 };
    const sn_step *found = step_at(worker, step);
    if (!found || output < 0 || output >= output_count(found))
        return port;
    sn_tensor shape;
    if (found->kind == SN_STEP_TUNED) {
        port.name = found->value->name;
        shape = sn_view_shape(found->result);
    } else {
        const int slot = slot_of(found->node, output);
        const sn_value *value = found->node->out[slot];
        port.name = value->name;
        if (value->known == SN_KNOWN_NOTHING && !has_just_run(worker, step))
            return port;
        shape = has_just_run(worker, step) ? *worker->plan->calls[step]->out[slot] : value->tensor;
    }
    port.type = shape.type;
    port.rank = shape.rank;
    port.is_sequence = shape.type == SN_SEQUENCE;
    memcpy(port.dims, shape.dims, sizeof port.dims);
    return port;
}

sn_status sn_worker_clone_step_output(sn_worker *worker, int output, sn_tensor **out,
                                      sn_error *error)
{
    const int index = sn_worker_steps_done(worker) - 1;
    const sn_step *step = step_at(worker, index);
    const sn_allocator *allocator = worker->arena.allocator;
    *out = NULL;
    if (!step || !has_just_run(worker, index) || output < 0 || output >= output_count(step))
        return sn_fail(error, SN_BAD_ARGUMENT, "no step has just given an output %d", output);
    if (step->kind != SN_STEP_TUNED) {
        const sn_tensor *tensor = worker->plan->calls[index]->out[slot_of(step->node, output)];
        return sn_tensor_clone(allocator, tensor, out, error);
    }
    const sn_view *view = step->result;
    const sn_status status =
        sn_tensor_create(allocator, view->type, view->rank, view->dims, out, error);
    if (status == SN_OK)
        sn_copy_strided(sn_type_size(view->type), view->rank, view->dims, (*out)->data, NULL,
                        sn_view_data(view), view->strides);
    return status;
}

sn_worker_info sn_worker_describe(const sn_worker *worker)
{
    const sn_engine *engine = &worker->engine;
    const sn_plan *plan = worker->plan;
    return (sn_worker_info){
        .backend = engine->backend,
        .isa = engine->backend == SN_BACKEND_REFERENCE ? "portable" : engine->cpu.target.isa,
        .blas_core = engine->blas.core_name,
        .precision = engine->precision,
        .threads = engine->cpu.threads,
        .activation_bytes = plan ? plan->buffer_bytes : 0,
        .packed_weight_bytes = plan ? plan->schedule.packed_bytes : 0,
    };
}

double sn_worker_shared_seconds(const sn_worker *worker)
{
    return sn_pool_shared_seconds(worker->engine.cpu.pool);
}
