/* Loading, running and rewriting a model that nothing is known about. */
#include <stdlib.h>
#include <string.h>

#include "core/engine/runtime/worker.h"
#include "core/quantize/quantizer.h"
#include "formats/load/policy.h"
#include "formats/onnx/writer/draft.h"
#include "sennet_load.h"
#include "sennet_recipe.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/targets.h"

enum { MOST_INPUTS = 32, MOST_INPUT_ELEMENTS = 1 << 18, OPEN_SIZE = 2 };

static const sn_limits limits = {
    .max_tensor_bytes = 4 << 20,
    .max_memory = 64 << 20,
    .max_nodes = 5000,
};

static sn_limits timed_limits(void)
{
    sn_limits timed = limits;
    timed.timeout_seconds = fuzz_is_hurried ? 0.2 : 2;
    return timed;
}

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

static sn_status load_model(const void *bytes, size_t size, const sn_allocator *allocator,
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

typedef struct {
    sn_worker *worker;
    sn_tensor *inputs[MOST_INPUTS];
} fed_worker;

/* Close it whatever the outcome. */
static sn_status open_worker(sn_model *model, const sn_worker_options *options, fed_worker *out,
                             sn_error *error)
{
    const sn_model_info *info = sn_model_describe(model);
    sn_status status = sn_worker_create(model, options, &out->worker, error);
    for (int i = 0; i < info->input_count && i < MOST_INPUTS && status == SN_OK; i++) {
        if (info->inputs[i].has_default)
            continue;
        status = make_input(info->inputs[i], &out->inputs[i], error);
        if (status == SN_OK)
            status = sn_worker_set_input(out->worker, info->inputs[i].name, out->inputs[i], error);
    }
    return status;
}

static void close_worker(fed_worker *fed)
{
    sn_worker_destroy(fed->worker);
    for (int i = 0; i < MOST_INPUTS; i++)
        sn_tensor_destroy(fed->inputs[i]);
}

/* ---- Running ---- */

typedef struct {
    sn_worker_options options;
    bool has_bf16;        /* even where it is slower */
    bool has_small_cache; /* so that small maps get bands and blocks as large ones do */
} machine;

static sn_status run_on(const machine *m, sn_model *model, sn_error *error)
{
    fed_worker fed = { 0 };
    sn_status status = open_worker(model, &m->options, &fed, error);
    if (status == SN_OK && m->has_bf16)
        fed.worker->engine.precision = SN_PRECISION_BF16;
    if (status == SN_OK && m->has_small_cache)
        fed.worker->engine.cpu.target.l2_bytes = 64 << 10;
    for (int run = 0; run < 2 && status == SN_OK; run++)
        status = sn_worker_run(fed.worker, error);
    for (int i = 0; status == SN_OK && i < sn_worker_output_count(fed.worker); i++)
        fuzz_read_tensor(sn_worker_output(fed.worker, i));
    close_worker(&fed);
    return status;
}

sn_status fuzz_run_model(const void *bytes, size_t size, sn_backend backend,
                         const sn_allocator *allocator, sn_error *error)
{
    const machine plain = {
        .options = { .backend = backend, .threads = 1, .limits = limits, .allocator = allocator }
    };
    sn_model *model = NULL;
    sn_status status = load_model(bytes, size, allocator, &model, error);
    if (status == SN_OK)
        status = run_on(&plain, model, error);
    sn_model_destroy(model);
    return status;
}

static machine choose_machine(fuzz_choices *choices)
{
    int isa_count = 1;
    while (sn_isa_name(isa_count))
        isa_count++;
    machine m = { .options = { .backend = SN_BACKEND_SIMD, .limits = timed_limits() } };
    m.options.isa = sn_isa_name(fuzz_choose(choices, isa_count));
    m.options.threads = fuzz_choose(choices, 16) == 0 ? 3 : 1;
    m.options.single_run = fuzz_choose(choices, 4) == 0;
    m.has_bf16 = fuzz_choose(choices, 4) == 0;
    m.has_small_cache = fuzz_choose(choices, 2) == 0;
    return m;
}

bool fuzz_plan_and_run(const void *bytes, size_t size)
{
    sn_model *model = NULL;
    sn_error error;
    if (load_model(bytes, size, NULL, &model, &error) != SN_OK)
        return false;
    fuzz_choices choices = fuzz_choices_for(bytes, size);
    const machine tuned = choose_machine(&choices);
    const machine reference = {
        .options = { .backend = SN_BACKEND_REFERENCE, .threads = 1, .limits = timed_limits() }
    };
    if (!fuzz_is_hurried || fuzz_choose(&choices, 4) == 0)
        run_on(&reference, model, &error);
    const bool has_run = run_on(&tuned, model, &error) == SN_OK;
    sn_model_destroy(model);
    return has_run;
}

/* ---- Metadata, and the writer ---- */

static void set_up(sn_model *model)
{
    const sn_setup_options options = { .lenient = true, .limits = timed_limits() };
    sn_setup *setup = NULL;
    sn_error error;
    sn_setting_value value;
    if (sn_setup_create(model, NULL, NULL, &options, &setup, &error) == SN_OK)
        for (int i = 0; sn_setup_value_at(setup, i, &value); i++)
            fuzz_read_text(value.value);
    sn_setup_destroy(setup);
}

static sn_status calibrate(sn_model *model, sn_quantizer **out, sn_error *error)
{
    const sn_worker_options own = { .threads = 1, .limits = timed_limits() };
    if (sn_quantizer_create(model, &own, out, error) != SN_OK)
        return error->status;
    sn_quantizer_expect(*out, 1);
    const sn_worker_options observed = sn_quantizer_worker_options(*out);
    fed_worker fed = { 0 };
    const bool has_failed =
        open_worker(model, &observed, &fed, error) || sn_worker_run(fed.worker, error) ||
        sn_quantizer_observe(*out, fed.worker, error) || sn_quantizer_choose_scales(*out, error);
    close_worker(&fed);
    return has_failed ? error->status : SN_OK;
}

static void edit_and_reload(sn_onnx_draft *draft, const sn_edits *edits)
{
    sn_model *model = NULL;
    sn_error error;
    if (sn_onnx_draft_edit(draft, edits, &error) == SN_OK &&
        sn_onnx_draft_set_metadata(draft, "names", "['a']", &error) == SN_OK &&
        sn_onnx_draft_load(draft, &limits, &model, &error) == SN_OK)
        read_description(model);
    sn_model_destroy(model);
}

/* A model that cannot be quantized still has its opset raised and its floats widened. */
static void quantize(sn_onnx_draft *draft, sn_model *model, fuzz_choices *choices)
{
    sn_quantizer *quantizer = NULL;
    sn_arena arena = { 0 };
    sn_edits edits;
    sn_error error;
    if (calibrate(model, &quantizer, &error) ||
        sn_quantizer_edits(quantizer, &arena, &edits, &error))
        edits = (sn_edits){ .opset = 13, .needs_float32 = fuzz_choose(choices, 2) };
    edit_and_reload(draft, &edits);
    sn_arena_clear(&arena);
    sn_quantizer_destroy(quantizer);
}

static void rewrite(const char *path, sn_model *model, fuzz_choices *choices)
{
    sn_onnx_draft *draft = NULL;
    sn_model *inlined = NULL;
    bool was_inlined = false;
    sn_error error;
    if (sn_onnx_draft_open(path, &draft, &error) == SN_OK &&
        sn_onnx_draft_inline(draft, sn_quantizable_ops, &was_inlined, &error) == SN_OK &&
        (!was_inlined || sn_onnx_draft_load(draft, &limits, &inlined, &error) == SN_OK))
        quantize(draft, inlined ? inlined : model, choices);
    sn_model_destroy(inlined);
    sn_onnx_draft_destroy(draft);
}

bool fuzz_load_and_rewrite(const void *bytes, size_t size)
{
    sn_model *model = NULL;
    sn_error error;
    if (load_model(bytes, size, NULL, &model, &error) != SN_OK)
        return false;
    fuzz_choices choices = fuzz_choices_for(bytes, size);
    set_up(model);
    if (strcmp(sn_model_describe(model)->format, "onnx") == 0)
        rewrite(fuzz_scratch_write("model.onnx", bytes, size).text, model, &choices);
    sn_model_destroy(model);
    return true;
}
