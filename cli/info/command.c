/* sennet info: what a model holds, what it costs, and what `run` would assume. */
#include <inttypes.h>
#include <string.h>

#include "cli/common/gate.h"
#include "cli/terminal/print.h"
#include "core/base/phrase.h"
#include "core/engine/runtime/worker.h"
#include "core/measure/speed/timing.h"
#include "core/sys/folder.h"
#include "formats/load/policy.h"

/* People see the start of a long metadata value; JSON has all of it. */
#define SHOWN_VALUE_BYTES 80

static void add_summary(const cli_model *model, sn_report *report)
{
    static const sn_column columns[] = { { "domain", NULL }, { "version", NULL } };
    const sn_model_info *info = sn_model_describe(model->model);
    char opsets[256] = "";
    for (int i = 0; i < info->opset_count; i++)
        sn_text_append(opsets, sizeof opsets, "%s%s %lld", i > 0 ? ", " : "",
                       domain_name(info->opsets[i].domain), (long long)info->opsets[i].version);
    sn_report_add_fact(report, "model", "model", sn_cell_text(model->path));
    sn_report_add_fact(report, "format", "format", sn_cell_text(info->format));
    sn_report_add_fact(report, "format_version", "format version",
                       sn_cell_integer(info->format_version));
    sn_report_add_fact(report, "producer", *info->producer ? "producer" : NULL,
                       sn_cell_text(info->producer));
    sn_report_add_fact(report, NULL, *opsets ? "opsets" : NULL, sn_cell_text(opsets));
    sn_report_add_dictionary(report, "opsets", NULL, columns, SN_COUNT_OF(columns));
    for (int i = 0; i < info->opset_count; i++)
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(domain_name(info->opsets[i].domain)),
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
            report, (sn_cell[]){ sn_cell_text(use->name), sn_cell_text(domain_name(use->domain)),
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

/* Returns whether every operator is supported. */
static bool check_operators(const cli_model *model, sn_report *report)
{
    const sn_model_info *info = sn_model_describe(model->model);
    char missing[2048] = "";
    for (int i = 0; i < info->operator_count; i++) {
        const sn_operator_use *use = &info->operators[i];
        if (!use->supported)
            sn_text_append(missing, sizeof missing, "%s%s%s%s", *missing ? ", " : "", use->domain,
                           *use->domain ? "." : "", use->name);
    }
    sn_report_add_fact(report, "supported", NULL, sn_cell_flag(!*missing));
    if (!*missing)
        return true;
    print_error("%s: sennet lacks these operators: %s", model->path, missing);
    sn_report_add_verdict(report, "operators are supported", false, "sennet lacks %s", missing);
    return false;
}

/* ---- Plans ---- */

typedef struct {
    sn_feed feed;
    sn_worker *layers, *steps; /* started on the reference backend, and on the chosen one */
} plans;

static sn_status start_plan(const cli_options *options, const cli_model *model, const sn_feed *feed,
                            bool on_reference, sn_worker **out, sn_error *error)
{
    sn_worker_options wanted = engine_worker_options(options);
    if (on_reference)
        wanted.backend = SN_BACKEND_REFERENCE;
    sn_status status = sn_worker_create(model->model, &wanted, out, error);
    if (status == SN_OK)
        status = sn_feed_apply(feed, *out, error);
    if (status == SN_OK)
        status = sn_worker_start(*out, error);
    if (status != SN_OK) {
        sn_worker_destroy(*out);
        *out = NULL;
    }
    return status;
}

static bool has_open_sizes(const sn_model_info *info)
{
    for (const sn_port *port = info->inputs; port < info->inputs + info->input_count; port++)
        for (int axis = 0; axis < port->rank || port->rank < 0; axis++)
            if (port->rank < 0 || port->dims[axis] < 0)
                return true;
    return false;
}

static bool can_be_filled(const sn_model_info *info)
{
    for (const sn_port *port = info->inputs; port < info->inputs + info->input_count; port++)
        if (!port->has_default && (port->is_sequence || port->rank < 0))
            return false;
    return true;
}

/* A model that cannot be planned for guessed sizes is still worth describing. */
static exit_status make_plans(const cli_options *options, cli_model *model, plans *out)
{
    const bool was_told = options->input.count || options->shape.count;
    if (!was_told && !can_be_filled(sn_model_describe(model->model))) {
        print_note("for FLOPs and memory, give the inputs with -i, or their sizes with --shape");
        return EXIT_OK;
    }
    const exit_status status =
        feed_create(options, model, &(sn_feed_options){ .fill = SN_FILL_ZEROS }, &out->feed);
    if (status != EXIT_OK)
        return status;
    sn_error error;
    if (start_plan(options, model, &out->feed, true, &out->layers, &error) == SN_OK &&
        start_plan(options, model, &out->feed, false, &out->steps, &error) == SN_OK)
        return EXIT_OK;
    sn_error_prefix(&error, "%s", model->path);
    if (error.status == SN_BAD_ARGUMENT || !has_open_sizes(out->feed.info))
        return report_error(&error);
    print_warning("%s; for FLOPs and memory, give sizes that fit with --shape or --dim",
                  error.message);
    return EXIT_OK;
}

static void add_costs(const plans *p, sn_report *report)
{
    sn_report_add_fact(report, "flops", "FLOPs",
                       p->layers ? sn_cell_integer(sn_worker_flops(p->layers)) : sn_cell_empty());
    if (!p->steps)
        return;
    const sn_worker_info info = sn_worker_describe(p->steps);
    sn_report_add_fact(report, "backend", "backend", sn_cell_text(backend_name(info.backend)));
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

static exit_status save_recipe(const cli_options *options, const cli_model *model)
{
    const char *path = options->save_recipe;
    if (!path)
        return EXIT_OK;
    if (sn_files_are_same(path, model->path))
        return usage_error("--save-recipe names the file to write, and '%s' is the model", path);
    if (sn_file_exists(path) && !options->overwrite)
        return usage_error("%s exists; --overwrite replaces it", path);
    sn_error error;
    return sn_setup_save(model->setup, path, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

static exit_status describe(const cli_options *options, cli_model *model, plans *p,
                            sn_report *report)
{
    const sn_model_info *info = sn_model_describe(model->model);
    add_summary(model, report);
    exit_status status = check_operators(model, report) ? EXIT_OK : EXIT_CANNOT_RUN;
    const sn_setup_options lenient = { .lenient = true };
    if (status == EXIT_OK)
        status = engine_set_up(options, &lenient, model);
    if (status == EXIT_OK)
        status = make_plans(options, model, p);

    add_costs(p, report);
    add_ports(report, "inputs", "Inputs", info->inputs, info->input_count);
    if (p->layers && has_open_sizes(info))
        gate_add_inputs(report, "planned_inputs", "Sizes behind the figures", &p->feed);
    add_ports(report, "outputs", "Outputs", info->outputs, info->output_count);
    add_policy(model->model, report);
    add_metadata(info, report);
    add_operators(info, report);
    if (model->setup) {
        engine_print_notes(model, true, true);
        add_settings(model->setup, report);
    }
    if (p->layers)
        add_plan(p->layers, true, options->layers, report);
    if (p->steps) {
        add_plan(p->steps, false, options->steps, report);
        add_rewrites(p->steps->plan, options->steps, report);
    }
    return status == EXIT_OK ? save_recipe(options, model) : status;
}

static exit_status info(const cli_options *options, sn_report *report)
{
    cli_model model;
    plans p = { 0 };
    exit_status status = engine_open(options, options->operands[0], &model);
    if (status == EXIT_OK)
        status = describe(options, &model, &p, report);
    /* So that the JUnit file has a case; people need no line to say that nothing is wrong. */
    if (status == EXIT_OK && options->junit)
        sn_report_add_check(report,
                            (sn_check){ .name = "operators are supported", .passed = true });
    if (status == EXIT_CANNOT_RUN && model.model && report->failed_count == 0)
        sn_report_add_verdict(report, "completes", false, "the log gives the cause");
    sn_worker_destroy(p.layers);
    sn_worker_destroy(p.steps);
    sn_feed_release(&p.feed);
    engine_close(&model);
    return status;
}

exit_status command_info(const cli_options *options)
{
    return gate_run(options, options->operands[0], info);
}
