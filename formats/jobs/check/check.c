/* Running one test case. */
#include <jansson.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/measure/compare/case.h"
#include "formats/jobs/check/cases.h"
#include "formats/jobs/check/names.h"
#include "formats/text/json_file.h"

/* The model's inputs or its outputs, with the file of each in the data set at hand. */
typedef struct {
    const char *role, *prefix;
    const sn_port *ports;
    int count;
    sn_tensor_file **files;
} port_files;

typedef struct {
    const sn_case_options *options;
    sn_arena arena;
    sn_case_judge judge;
    sn_model *model;
    sn_worker *worker;
    port_files inputs, outputs;
} checker;

static sn_status read_tolerance(const json_t *root, const char *key, double *value, sn_error *error)
{
    const json_t *given = json_object_get(root, key);
    if (given && !(json_is_number(given) && json_number_value(given) >= 0))
        return sn_fail(error, SN_BAD_FILE, "data.json: \"%s\" must be a number, 0 or more", key);
    if (given)
        *value = json_number_value(given);
    return SN_OK;
}

static sn_status choose_tolerance(checker *c, const char *folder, sn_error *error)
{
    c->judge = (sn_case_judge){
        .tolerance = { .rtol = SN_ONNX_RTOL, .atol = SN_ONNX_ATOL },
        .insists_on_rtol = c->options->rtol != NULL,
        .refuses_zeros = c->options->refuses_zeros,
    };
    const char *path = sn_path_join(&c->arena, folder, "data.json");
    if (!path)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    if (sn_path_is_file(path)) {
        json_error_t fault;
        json_t *root = sn_json_load_file(path, &fault);
        if (!root)
            return sn_fail(error, SN_BAD_FILE, "data.json: line %d: %s", fault.line, fault.text);
        status = read_tolerance(root, "rtol", &c->judge.tolerance.rtol, error);
        if (status == SN_OK)
            status = read_tolerance(root, "atol", &c->judge.tolerance.atol, error);
        json_decref(root);
    }
    if (c->options->rtol)
        c->judge.tolerance.rtol = *c->options->rtol;
    if (c->options->atol)
        c->judge.tolerance.atol = *c->options->atol;
    return status;
}

static bool is_ignored(const checker *c, const char *name)
{
    for (int i = 0; i < c->options->ignored_count; i++)
        if (strcmp(c->options->ignored[i], name) == 0)
            return true;
    return false;
}

/* Inputs that must be fed are numbered first: old models list their weights among the inputs. */
static int port_by_number(const port_files *side, int number)
{
    for (int with_default = 0; with_default < 2; with_default++)
        for (int i = 0; i < side->count; i++)
            if (side->ports[i].has_default == with_default && number-- == 0)
                return i;
    return -1;
}

/* A model may list one output twice, so a port without a file is preferred. */
static int port_by_name(const port_files *side, const char *name)
{
    int found = -1;
    for (int i = 0; i < side->count && *name; i++)
        if (strcmp(side->ports[i].name, name) == 0 && (found < 0 || side->files[found]))
            found = i;
    return found;
}

static sn_status load_one_value(const char *path, const sn_port *port, sn_tensor_file **out,
                                sn_error *error)
{
    const sn_status status = sn_tensor_file_load(path, port, out, error);
    if (status == SN_OK && sn_tensor_file_count(*out) != 1)
        return sn_fail(error, SN_BAD_FILE, "%s does not hold exactly one value", path);
    return status;
}

/* Loads a file, and finds its port: -1 if it has none. */
static sn_status load_file(const port_files *side, const sn_numbered_entry *numbered,
                           sn_tensor_file **file, int *port, sn_error *error)
{
    const char *path = numbered->entry->path;
    *port = port_by_number(side, numbered->number);
    const sn_port *assumed = *port >= 0 ? &side->ports[*port] : NULL;
    if (load_one_value(path, assumed, file, error) != SN_OK)
        return error->status;
    const int named = port_by_name(side, sn_tensor_file_name(*file, 0));
    if (named < 0 || named == *port)
        return SN_OK;
    /* How the file is read depends on the port. */
    *port = named;
    sn_tensor_file_destroy(*file);
    *file = NULL;
    return load_one_value(path, &side->ports[named], file, error);
}

static sn_status load_side(checker *c, port_files *side, const sn_folder *folder, sn_error *error)
{
    sn_numbered_list found;
    if (!sn_find_numbered(folder, side->prefix, ".pb", &c->arena, &found))
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; i < found.count && status == SN_OK; i++) {
        const char *name = found.entries[i].entry->name;
        sn_tensor_file *file = NULL;
        int port;
        status = load_file(side, &found.entries[i], &file, &port, error);
        if (status == SN_OK && port >= 0 && !side->files[port]) {
            side->files[port] = file;
            continue;
        }
        if (status == SN_OK && port >= 0)
            status = sn_fail(error, SN_BAD_VALUE, "%s is a second file for %s \"%s\"", name,
                             side->role, side->ports[port].name);
        else if (status == SN_OK && !is_ignored(c, sn_tensor_file_name(file, 0)))
            status = sn_fail(error, SN_BAD_VALUE, "%s (\"%s\") is not among the model's %d %ss",
                             name, sn_tensor_file_name(file, 0), side->count, side->role);
        sn_tensor_file_destroy(file);
    }
    return status;
}

static void release_side(port_files *side)
{
    for (int i = 0; i < side->count; i++) {
        sn_tensor_file_destroy(side->files[i]);
        side->files[i] = NULL;
    }
}

static sn_status feed(const checker *c, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < c->inputs.count && status == SN_OK; i++) {
        const sn_tensor_file *file = c->inputs.files[i];
        status = sn_worker_set_input(c->worker, c->inputs.ports[i].name,
                                     file ? sn_tensor_file_tensor(file, 0) : NULL, error);
    }
    return status;
}

static sn_status compare_outputs(checker *c, sn_error *error)
{
    sn_expected_output *expected = sn_arena_array(&c->arena, c->outputs.count, sizeof *expected);
    if (!expected)
        return sn_fail_no_memory(error);
    int count = 0;
    for (int i = 0; i < c->outputs.count; i++) {
        const char *name = c->outputs.ports[i].name;
        const sn_tensor_file *file = c->outputs.files[i];
        if (!is_ignored(c, name))
            expected[count++] =
                (sn_expected_output){ name, file ? sn_tensor_file_tensor(file, 0) : NULL };
    }
    return sn_case_judge_outputs(&c->judge, c->worker, expected, count, error);
}

static sn_status check_data_set(checker *c, const char *path, sn_error *error)
{
    sn_folder folder;
    sn_status status = sn_folder_list(path, &c->arena, &folder, error);
    if (status == SN_OK)
        status = load_side(c, &c->inputs, &folder, error);
    if (status == SN_OK)
        status = load_side(c, &c->outputs, &folder, error);
    if (status == SN_OK)
        status = feed(c, error);
    if (status == SN_OK)
        status = sn_worker_run(c->worker, error);
    if (status == SN_OK)
        status = compare_outputs(c, error);
    release_side(&c->inputs);
    release_side(&c->outputs);
    return status;
}

static sn_status open_model(checker *c, const char *path, sn_error *error)
{
    if (sn_model_load(path, &c->options->load, &c->model, error) != SN_OK)
        return error->status;
    const sn_model_info *info = sn_model_describe(c->model);
    c->inputs = (port_files){ "input", "input_", info->inputs, info->input_count, NULL };
    c->outputs = (port_files){ "output", "output_", info->outputs, info->output_count, NULL };
    c->inputs.files = sn_arena_array(&c->arena, info->input_count, sizeof(sn_tensor_file *));
    c->outputs.files = sn_arena_array(&c->arena, info->output_count, sizeof(sn_tensor_file *));
    if (!c->inputs.files || !c->outputs.files)
        return sn_fail_no_memory(error);
    return sn_worker_create(c->model, &c->options->worker, &c->worker, error);
}

sn_status sn_case_check(const sn_case *test, const sn_case_options *options, sn_error *error)
{
    static const sn_case_options defaults;
    if (!test->model)
        return sn_fail(error, SN_BAD_VALUE, "there is no model.onnx; name a model with --model");
    if (test->data_set_count == 0)
        return sn_fail(error, SN_BAD_VALUE, "there is no test_data_set_N folder to compare with");

    checker c = { .options = options ? options : &defaults };
    sn_status status = choose_tolerance(&c, test->folder, error);
    if (status == SN_OK)
        status = open_model(&c, test->model, error);
    for (int i = 0; i < test->data_set_count && status == SN_OK; i++) {
        status = check_data_set(&c, test->data_sets[i], error);
        if (status != SN_OK && strcmp(test->data_sets[i], test->folder) != 0)
            sn_error_prefix(error, "%s", sn_path_name(test->data_sets[i]));
    }
    if (status == SN_OK)
        status = sn_case_judge_substance(&c.judge, error);
    sn_worker_destroy(c.worker);
    sn_model_destroy(c.model);
    sn_arena_clear(&c.arena);
    return status;
}
