/* diff --layers: taps every tensor of both models, a few hundred megabytes at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/diff/pair.h"
#include "cli/gates/gate.h"
#include "cli/terminal/print.h"

#define TAPPED_BYTES ((uint64_t)256 << 20) /* in one run of one model */
#define ASSUMED_BYTES ((uint64_t)1 << 20)  /* of a tensor whose shape depends on data */
/* Inner tensors come in every scale, so the default atol is a share of each one's largest value. */
#define ATOL_SHARE 1e-4
#define DIFFERENCES_SHOWN 10

typedef struct {
    sn_tensor_origin origin;
    int place[SIDES]; /* in each graph's order, or -1 */
    uint64_t bytes;
    bool is_compared, matches;
    double max_absolute, max_relative, cosine;
} layer;

typedef struct {
    const cli_options *options;
    const model_pair *pair;
    const pair_sample *sample;
    layer *layers; /* the first model's tensors in order, then those that only the second has */
    layer **by_name;
    int count, sorted_count;
    const layer *first_difference, *first_inexact, *first_nonfinite[SIDES];
    sn_tensor_difference difference; /* of the first */
    sn_shape_text nonfinite_at[SIDES];
} layer_search;

static int by_tensor_name(const void *left, const void *right)
{
    return strcmp((*(layer *const *)left)->origin.name, (*(layer *const *)right)->origin.name);
}

static layer *find_layer(const layer_search *s, const char *name)
{
    const layer key = { .origin.name = name }, *pointer = &key;
    layer **found =
        bsearch(&pointer, s->by_name, (size_t)s->sorted_count, sizeof(layer *), by_tensor_name);
    return found ? *found : NULL;
}

static bool list_layers(layer_search *s)
{
    const size_t most = (size_t)sn_model_tensor_count(s->pair->sides[SIDE_A].model.model) +
                        (size_t)sn_model_tensor_count(s->pair->sides[SIDE_B].model.model) + 1;
    s->layers = calloc(most, sizeof *s->layers);
    s->by_name = calloc(most, sizeof(layer *));
    if (!s->layers || !s->by_name)
        return false;
    for (int side = 0; side < SIDES; side++) {
        const sn_model *model = s->pair->sides[side].model.model;
        for (int i = 0; i < sn_model_tensor_count(model); i++) {
            const sn_tensor_origin origin = sn_model_tensor(model, i);
            layer *entry = find_layer(s, origin.name);
            if (!entry) {
                entry = s->by_name[s->count] = &s->layers[s->count];
                *entry = (layer){ .origin = origin, .place = { -1, -1 }, .bytes = ASSUMED_BYTES };
                s->count++;
            }
            entry->place[side] = i;
        }
        s->sorted_count = s->count;
        qsort(s->by_name, (size_t)s->count, sizeof(layer *), by_tensor_name);
    }
    return true;
}

static sn_status create_fed_worker(const layer_search *s, int side, const sn_worker_options *wanted,
                                   sn_worker **out, sn_error *error)
{
    const pair_side *own = &s->pair->sides[side];
    sn_status status = sn_worker_create(own->model.model, wanted, out, error);
    for (int i = 0; i < own->info->input_count && status == SN_OK; i++)
        status =
            sn_worker_set_input(*out, own->info->inputs[i].name, s->sample->inputs[side][i], error);
    if (status == SN_OK)
        sn_worker_reseed(*out, s->sample->seed);
    return status;
}

/* A plan on the reference backend knows the shape of each node's outputs, and runs nothing. */
static sn_status measure_layers(layer_search *s, int side, sn_error *error)
{
    sn_worker_options wanted = s->pair->sides[side].wanted;
    wanted.backend = SN_BACKEND_REFERENCE;
    sn_worker *worker = NULL;
    sn_status status = create_fed_worker(s, side, &wanted, &worker, error);
    if (status == SN_OK)
        status = sn_worker_start(worker, error);
    for (int step = 0; status == SN_OK && step < sn_worker_step_count(worker); step++) {
        for (int i = 0; i < sn_worker_step_info(worker, step).output_count; i++) {
            const sn_port port = sn_worker_step_port(worker, step, i);
            layer *entry = port.name && port.rank >= 0 ? find_layer(s, port.name) : NULL;
            if (!entry)
                continue;
            entry->bytes = sn_type_size(port.type);
            for (int axis = 0; axis < port.rank; axis++)
                entry->bytes *= (uint64_t)port.dims[axis];
        }
    }
    sn_worker_destroy(worker);
    return status;
}

static sn_status run_tapped(const layer_search *s, int side, int begin, int end, const char **taps,
                            sn_worker **out, sn_error *error)
{
    sn_worker_options wanted = s->pair->sides[side].wanted;
    wanted.taps = taps;
    for (int i = begin; i < end; i++)
        if (s->layers[i].place[side] >= 0)
            taps[wanted.tap_count++] = s->layers[i].origin.name;
    if (wanted.tap_count == 0)
        return SN_OK;
    sn_status status = create_fed_worker(s, side, &wanted, out, error);
    if (status == SN_OK)
        status = sn_worker_run(*out, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", s->pair->sides[side].model.path);
}

static void look_for_nonfinite(layer_search *s, int side, const layer *entry,
                               const sn_tensor *tensor)
{
    const layer *known = s->first_nonfinite[side];
    if (known && known->place[side] < entry->place[side])
        return;
    const int64_t position = sn_tensor_find_nonfinite(tensor);
    if (position >= 0) {
        s->first_nonfinite[side] = entry;
        s->nonfinite_at[side] = sn_tensor_index_text(tensor, position);
    }
}

static void examine(layer_search *s, layer *entry, sn_worker *const workers[SIDES])
{
    const sn_tensor *tensors[SIDES] = { NULL, NULL };
    for (int side = 0; side < SIDES; side++) {
        if (entry->place[side] >= 0)
            tensors[side] = sn_worker_find_output(workers[side], entry->origin.name);
        if (tensors[side])
            look_for_nonfinite(s, side, entry, tensors[side]);
    }
    if (!tensors[SIDE_A] || !tensors[SIDE_B] || gate_ignores(s->options, entry->origin.name))
        return;
    const sn_tolerance tolerance = {
        .rtol = options_number(s->options, "rtol", GATE_RTOL),
        .atol = options_number(s->options, "atol", ATOL_SHARE * sn_tensor_largest(tensors[SIDE_A])),
        .any_numeric_type = true,
    };
    const sn_tensor_difference found =
        sn_tensor_compare(tensors[SIDE_B], tensors[SIDE_A], &tolerance);
    entry->is_compared = true;
    entry->matches = found.matches;
    entry->max_absolute = found.comparable ? found.max_absolute : NAN;
    entry->max_relative = found.comparable ? found.max_relative : NAN;
    entry->cosine = found.comparable ? found.cosine : NAN;
    if (!s->first_inexact && entry->max_absolute != 0)
        s->first_inexact = entry;
    if (!s->first_difference && !found.matches) {
        s->first_difference = entry;
        s->difference = found;
    }
}

static sn_status search(layer_search *s, const char **taps, sn_error *error)
{
    const uint64_t max_memory = s->pair->sides[SIDE_A].wanted.limits.max_memory;
    const uint64_t budget =
        max_memory && max_memory / 4 < TAPPED_BYTES ? max_memory / 4 : TAPPED_BYTES;
    sn_status status = measure_layers(s, SIDE_B, error);
    if (status == SN_OK)
        status = measure_layers(s, SIDE_A, error);
    for (int begin = 0, end; begin < s->count && status == SN_OK; begin = end) {
        uint64_t bytes = s->layers[begin].bytes;
        for (end = begin + 1; end < s->count && bytes + s->layers[end].bytes <= budget; end++)
            bytes += s->layers[end].bytes;
        sn_worker *workers[SIDES] = { NULL, NULL };
        for (int side = 0; side < SIDES && status == SN_OK; side++)
            status = run_tapped(s, side, begin, end, taps + (size_t)side * (size_t)s->count,
                                &workers[side], error);
        for (int i = begin; i < end && status == SN_OK; i++)
            examine(s, &s->layers[i], workers);
        sn_worker_destroy(workers[SIDE_A]);
        sn_worker_destroy(workers[SIDE_B]);
    }
    return status;
}

/* ---- The report ---- */

static sn_cell tensor_name(const layer *entry)
{
    return sn_cell_text(entry ? entry->origin.name : NULL);
}

static void add_table(const layer_search *s, const char *key, const char *label, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "tensor" },
        { "op", "operator" },
        { "node", NULL },
        { "max_abs_error", "max abs" },
        { "max_rel_error", "max rel" },
        { "cosine", "cosine" },
        { "matches", NULL },
    };
    sn_report_add_table(report, key, label, columns, COUNT_OF(columns));
    int shown = 0;
    for (const layer *entry = s->layers; entry < s->layers + s->count; entry++) {
        if (!entry->is_compared || (label && (entry->matches || shown++ >= DIFFERENCES_SHOWN)))
            continue;
        const sn_cell cells[] = {
            tensor_name(entry),
            sn_cell_text(entry->origin.op),
            sn_cell_text(entry->origin.node),
            sn_cell_number(entry->max_absolute, -1),
            sn_cell_number(entry->max_relative, -1),
            sn_cell_number(entry->cosine, 6),
            sn_cell_flag(entry->matches),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_nonfinite(const layer_search *s, sn_report *report)
{
    const int side = s->first_nonfinite[SIDE_B] ? SIDE_B : SIDE_A;
    const layer *entry = s->first_nonfinite[side];
    char shown[1024] = "none";
    if (entry)
        snprintf(shown, sizeof shown, "%.400s%s (%.100s) in model %c", entry->origin.name,
                 s->nonfinite_at[side].text, entry->origin.op, 'A' + side);
    sn_report_add_fact(report, NULL, "first NaN or infinity", sn_cell_text(shown));
    sn_report_add_fact(report, "first_nonfinite", NULL, tensor_name(entry));
    sn_report_add_fact(report, "first_nonfinite_a", NULL, tensor_name(s->first_nonfinite[SIDE_A]));
    sn_report_add_fact(report, "first_nonfinite_b", NULL, tensor_name(s->first_nonfinite[SIDE_B]));
}

static void add_findings(const layer_search *s, bool is_gate, sn_report *report)
{
    int compared = 0;
    for (int i = 0; i < s->count; i++)
        compared += s->layers[i].is_compared;
    const layer *first = s->first_difference;
    sn_report_add_fact(report, "layers_input", "layers compared on", sn_cell_text(s->sample->name));
    sn_report_add_fact(report, "layers_compared", "tensors in both", sn_cell_integer(compared));
    sn_report_add_fact(report, "first_difference", NULL, tensor_name(first));
    sn_report_add_fact(report, NULL, "first difference",
                       first ? tensor_name(first) : sn_cell_text("none"));
    sn_report_add_fact(report, "first_difference_node", NULL,
                       sn_cell_text(first ? first->origin.node : NULL));
    sn_report_add_fact(report, "first_inexact",
                       s->first_inexact != first ? "first not identical" : NULL,
                       tensor_name(s->first_inexact));
    add_nonfinite(s, report);
    add_table(s, "layers", NULL, report);
    add_table(s, NULL, "The first tensors that differ", report);

    if (compared == 0)
        gate_add_check(report, "layers", false, "the models have no tensor name in common");
    else if (is_gate && first)
        gate_add_check(report, "layers", false, "\"%s\" (%s%s%s) differs first: %s",
                       first->origin.name, first->origin.op, *first->origin.node ? " " : "",
                       first->origin.node, s->difference.description);
    else if (is_gate)
        gate_add_check(report, "layers", true, "%d tensors match", compared);
}

exit_status compare_layers(const cli_options *options, const model_pair *pair,
                           const pair_sample *sample, bool is_gate, sn_report *report)
{
    layer_search s = { .options = options, .pair = pair, .sample = sample };
    const char **taps = list_layers(&s) ? calloc((size_t)s.count + 1, SIDES * sizeof *taps) : NULL;
    exit_status status = EXIT_OK;
    sn_error error;
    if (!taps)
        status = report_no_memory();
    else if (search(&s, taps, &error) != SN_OK)
        status = report_error(&error);
    else
        add_findings(&s, is_gate, report);
    free(taps);
    free(s.by_name);
    free(s.layers);
    return status;
}
