#include "formats/jobs/info/info.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/engine/runtime/worker.h"
#include "core/measure/speed/timing.h"
#include "formats/load/policy.h"

/* People see the start of a long metadata value; JSON has all of it. */
#define SHOWN_VALUE_BYTES 80

const char *sn_backend_name(sn_backend backend)
{
    static const char *const names[] = {
        [SN_BACKEND_AUTO] = "auto",
        [SN_BACKEND_SIMD] = "simd",
        [SN_BACKEND_BLAS] = "blas",
        [SN_BACKEND_REFERENCE] = "reference",
    };
    return names[backend];
}

const char *sn_domain_name(const char *domain)
{
    return *domain ? domain : "ai.onnx";
}

void sn_report_add_feed(sn_report *report, const char *key, const char *label, const sn_feed *feed)
{
    static const sn_column columns[] = { { "name", "name" },
                                         { "type", "type" },
                                         { "shape", "shape" } };
    sn_report_add_table(report, key, label, columns, SN_COUNT_OF(columns));
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor)
            continue;
        sn_port port = { .rank = sn_tensor_rank(tensor) };
        memcpy(port.dims, sn_tensor_dims(tensor), (size_t)port.rank * sizeof *port.dims);
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(feed->info->inputs[i].name),
                                               sn_cell_text(sn_type_name(sn_tensor_type(tensor))),
                                               sn_cell_shape(&port) });
    }
}

static void add_summary(const sn_model_survey *s, sn_report *report)
{
    static const sn_column columns[] = { { "domain", NULL }, { "version", NULL } };
    const sn_model_info *info = sn_model_describe(s->model);
    char opsets[256] = "";
    for (int i = 0; i < info->opset_count; i++)
        sn_text_append(opsets, sizeof opsets, "%s%s %lld", i > 0 ? ", " : "",
                       sn_domain_name(info->opsets[i].domain), (long long)info->opsets[i].version);
    sn_report_add_fact(report, "model", "model", sn_cell_text(s->path));
    sn_report_add_fact(report, "format", "format", sn_cell_text(info->format));
    sn_report_add_fact(report, "format_version", "format version",
                       sn_cell_integer(info->format_version));
    sn_report_add_fact(report, "producer", *info->producer ? "producer" : NULL,
                       sn_cell_text(info->producer));
    sn_report_add_fact(report, NULL, *opsets ? "opsets" : NULL, sn_cell_text(opsets));
    sn_report_add_dictionary(report, "opsets", NULL, columns, SN_COUNT_OF(columns));
    for (int i = 0; i < info->opset_count; i++)
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(sn_domain_name(info->opsets[i].domain)),
                                               sn_cell_integer(info->opsets[i].version) });
    sn_report_add_fact(report, "parameters", "parameters", sn_cell_integer(info->parameter_count));
    sn_report_add_fact(report, "parameter_bytes", "weights",
                       sn_cell_bytes((uint64_t)info->parameter_bytes));
}

static void add_ports(sn_report *report, const char *key, const char *label, const sn_port *ports,
                      int count)
{
    static const sn_column columns[] = {
        { "name", "name" },      { "type", NULL },        { NULL, "type" },
        { "shape", "shape" },    { "is_sequence", NULL }, { "is_optional", NULL },
        { "has_default", NULL },
    };
    sn_report_add_table(report, key, label, columns, SN_COUNT_OF(columns));
    for (const sn_port *port = ports; port < ports + count; port++) {
        const char *type = port->type == SN_NONE ? NULL : sn_type_name(port->type);
        char shown[96];
        snprintf(shown, sizeof shown, "%s%s%s%s", port->is_optional ? "optional " : "",
                 port->is_sequence ? "sequence of " : "", type ? type : "?",
                 port->has_default ? ", with a default" : "");
        const sn_cell cells[] = {
            sn_cell_text(port->name),
            sn_cell_text(type),
            sn_cell_text(shown),
            sn_cell_shape(port),
            sn_cell_flag(port->is_sequence),
            sn_cell_flag(port->is_optional),
            sn_cell_flag(port->has_default),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_metadata(const sn_model_info *info, sn_report *report)
{
    static const sn_column columns[] = { { "key", "key" }, { "value", "value" } };
    sn_report_add_dictionary(report, "metadata", NULL, columns, SN_COUNT_OF(columns));
    for (int i = 0; i < info->metadata_count; i++)
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(info->metadata[i].key),
                                               sn_cell_text(info->metadata[i].value) });
    sn_report_add_table(report, NULL, "Metadata", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < info->metadata_count; i++) {
        const char *value = info->metadata[i].value;
        size_t length = strnlen(value, SHOWN_VALUE_BYTES);
        while (length > 0 && (value[length] & 0xC0) == 0x80)
            length--;
        char shown[SHOWN_VALUE_BYTES + 8];
        snprintf(shown, sizeof shown, "%.*s%s", (int)length, value, value[length] ? "..." : "");
        sn_report_add_row(report,
                          (sn_cell[]){ sn_cell_text(info->metadata[i].key), sn_cell_text(shown) });
    }
}

static void add_operators(const sn_model_info *info, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "operator" },
        { "domain", "domain" },
        { "count", "count" },
        { "supported", "supported" },
    };
    sn_report_add_table(report, "operators", "Operators", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < info->operator_count; i++) {
        const sn_operator_use *use = &info->operators[i];
        sn_report_add_row(
            report, (sn_cell[]){ sn_cell_text(use->name), sn_cell_text(sn_domain_name(use->domain)),
                                 sn_cell_integer(use->count), sn_cell_flag(use->supported) });
    }
}

/* One number, or the text of several. */
static sn_cell value_cell(const sn_tensor *constant, char *text, size_t size)
{
    if (!constant)
        return sn_cell_empty();
    int64_t value = 0;
    text[0] = '\0';
    for (int64_t i = 0; i < sn_tensor_count(constant); i++) {
        sn_tensor_read_ints(constant, i, 1, &value);
        sn_text_append(text, size, "%s%" PRId64, i > 0 ? "," : "", value);
    }
    return sn_tensor_count(constant) == 1 ? sn_cell_integer(value) : sn_cell_text(text);
}

static void add_policy(const sn_model *model, sn_report *report)
{
    static const sn_column term_columns[] = {
        { "name", "name" },
        { "value", "value" },
        { "meaning", "meaning" },
    };
    static const sn_column state_columns[] = { { "output", "output" }, { "input", "next input" } };
    sn_policy_term term;
    for (int i = 0; sn_policy_term_at(model, i, &term); i++) {
        if (i == 0)
            sn_report_add_dictionary(report, "policy", "ML-Agents policy", term_columns,
                                     SN_COUNT_OF(term_columns));
        char text[256];
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(term.name),
                                               value_cell(term.value, text, sizeof text),
                                               sn_cell_text(term.meaning) });
    }
    sn_state_pair pair;
    for (int i = 0; sn_model_state_at(model, i, &pair); i++) {
        if (i == 0)
            sn_report_add_table(report, "state", "State", state_columns,
                                SN_COUNT_OF(state_columns));
        sn_report_add_row(report,
                          (sn_cell[]){ sn_cell_text(pair.output), sn_cell_text(pair.input) });
    }
}

sn_status sn_survey_begin(const sn_model_survey *s, sn_report *report, sn_error *error)
{
    add_summary(s, report);
    const sn_model_info *info = sn_model_describe(s->model);
    char missing[2048] = "";
    for (int i = 0; i < info->operator_count; i++) {
        const sn_operator_use *use = &info->operators[i];
        if (!use->supported)
            sn_text_append(missing, sizeof missing, "%s%s%s%s", *missing ? ", " : "", use->domain,
                           *use->domain ? "." : "", use->name);
    }
    sn_report_add_fact(report, "supported", NULL, sn_cell_flag(!*missing));
    if (!*missing)
        return SN_OK;
    sn_report_add_verdict(report, "operators are supported", false, "sennet lacks %s", missing);
    return sn_fail(error, SN_UNSUPPORTED, "%s: sennet lacks these operators: %s", s->path, missing);
}

/* ---- Plans ---- */

bool sn_inputs_have_open_sizes(const sn_model_info *info)
{
    for (const sn_port *port = info->inputs; port < info->inputs + info->input_count; port++)
        for (int axis = 0; axis < port->rank || port->rank < 0; axis++)
            if (port->rank < 0 || port->dims[axis] < 0)
                return true;
    return false;
}

bool sn_inputs_can_be_filled(const sn_model_info *info)
{
    for (const sn_port *port = info->inputs; port < info->inputs + info->input_count; port++)
        if (!port->has_default && (port->is_sequence || port->rank < 0))
            return false;
    return true;
}

static sn_status start_plan(const sn_model_survey *s, const sn_worker_options *wanted,
                            sn_worker **out, sn_error *error)
{
    if (sn_worker_create(s->model, wanted, out, error) == SN_OK &&
        sn_feed_apply(&s->feed, *out, error) == SN_OK && sn_worker_start(*out, error) == SN_OK)
        return SN_OK;
    sn_worker_destroy(*out);
    *out = NULL;
    return sn_error_prefix(error, "%s", s->path);
}

sn_status sn_survey_plan(sn_model_survey *s, const sn_worker_options *wanted, sn_error *error)
{
    sn_worker_options reference = *wanted;
    reference.backend = SN_BACKEND_REFERENCE;
    const sn_status status = start_plan(s, &reference, &s->layers, error);
    return status == SN_OK ? start_plan(s, wanted, &s->steps, error) : status;
}

static void add_costs(const sn_model_survey *s, sn_report *report)
{
    sn_report_add_fact(report, "flops", "FLOPs",
                       s->layers ? sn_cell_integer(sn_worker_flops(s->layers)) : sn_cell_empty());
    if (!s->steps)
        return;
    const sn_worker_info info = sn_worker_describe(s->steps);
    sn_report_add_fact(report, "backend", "backend", sn_cell_text(sn_backend_name(info.backend)));
    sn_report_add_fact(report, "isa", "instruction set", sn_cell_text(info.isa));
    sn_report_add_fact(report, "packed_weight_bytes", "packed weights",
                       sn_cell_bytes(info.packed_weight_bytes));
    sn_report_add_fact(report, "activation_bytes", "activations",
                       sn_cell_bytes(info.activation_bytes));
}

static void add_plan(const sn_worker *worker, bool as_layers, bool is_shown, sn_report *report)
{
    static const sn_column layer_columns[] = {
        { "op", "operator" }, { "shape", "output" },
        { "type", "type" },   { "parameters", "parameters" },
        { "flops", "FLOPs" }, { NULL, NULL },
        { "name", "node" },   { "output", NULL },
    };
    static const sn_column step_columns[] = {
        { "ops", "operators" }, { "shape", "output" },
        { "type", NULL },       { "parameters", "parameters" },
        { "flops", "FLOPs" },   { "kernel", "kernel" },
        { "name", "node" },     { "output", NULL },
    };
    const char *label = as_layers ? "Layers" : "Steps";
    sn_report_add_table(report, as_layers ? "layers" : "steps", is_shown ? label : NULL,
                        as_layers ? layer_columns : step_columns, SN_COUNT_OF(layer_columns));
    for (int step = 0; step < sn_worker_step_count(worker); step++) {
        const sn_step_info info = sn_worker_step_info(worker, step);
        const sn_port port =
            info.output_count > 0 ? sn_worker_step_port(worker, step, 0) : (sn_port){ .rank = -1 };
        const sn_cell cells[] = {
            sn_cell_text(info.ops),
            sn_cell_shape(&port),
            sn_cell_text(port.type == SN_NONE ? NULL : sn_type_name(port.type)),
            sn_cell_integer(info.parameters),
            sn_cell_integer(info.flops),
            sn_cell_text(info.kernel),
            sn_cell_text(info.name),
            sn_cell_text(port.name),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_rewrites(const sn_plan *plan, bool is_shown, sn_report *report)
{
    static const sn_column columns[] = { { "rule", "rule" }, { "count", "count" } };
    sn_report_add_table(report, "rewrites", is_shown ? "Rewrites" : NULL, columns,
                        SN_COUNT_OF(columns));
    for (int i = 0; i < plan->rewrite_count; i++)
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(plan->rewrites[i].name),
                                               sn_cell_integer(plan->rewrites[i].count) });
}

/* ---- Settings ---- */

static void add_later_setting(sn_report *report, int stage, const char *name, const char *value,
                              const char *origin)
{
    const sn_phrase key = sn_phrase_format("then.%d.%s", stage + 1, name);
    sn_report_add_row(
        report, (sn_cell[]){ sn_cell_text(key.text), sn_cell_text(value), sn_cell_text(origin) });
}

static void add_settings(const sn_setup *setup, sn_report *report)
{
    static const sn_column columns[] = { { "name", "setting" },
                                         { "value", "value" },
                                         { "source", "source" } };
    sn_report_add_dictionary(report, "settings", "Settings", columns, SN_COUNT_OF(columns));
    sn_setting_value setting;
    for (int i = 0; sn_setup_value_at(setup, i, &setting); i++)
        sn_report_add_row(report,
                          (sn_cell[]){ sn_cell_text(setting.name), sn_cell_text(setting.value),
                                       sn_cell_text(setting.origin) });
    const sn_recipe *recipe = sn_setup_recipe(setup);
    for (int stage = 0; stage < recipe->stage_count; stage++) {
        add_later_setting(report, stage, "model", recipe->stages[stage].path, "");
        for (int i = 0; sn_setup_value_at(sn_setup_later(setup, stage), i, &setting); i++)
            add_later_setting(report, stage, setting.name, setting.value, setting.origin);
    }
}

void sn_survey_finish(const sn_model_survey *s, const sn_setup *setup, sn_report *report)
{
    const sn_model_info *info = sn_model_describe(s->model);
    add_costs(s, report);
    add_ports(report, "inputs", "Inputs", info->inputs, info->input_count);
    if (s->layers && sn_inputs_have_open_sizes(info))
        sn_report_add_feed(report, "planned_inputs", "Sizes behind the figures", &s->feed);
    add_ports(report, "outputs", "Outputs", info->outputs, info->output_count);
    add_policy(s->model, report);
    add_metadata(info, report);
    add_operators(info, report);
    if (setup)
        add_settings(setup, report);
    if (s->layers)
        add_plan(s->layers, true, s->shows_layers, report);
    if (s->steps) {
        add_plan(s->steps, false, s->shows_steps, report);
        add_rewrites(s->steps->plan, s->shows_steps, report);
    }
}

void sn_survey_close(sn_model_survey *s)
{
    sn_worker_destroy(s->layers);
    sn_worker_destroy(s->steps);
    sn_feed_release(&s->feed);
}
