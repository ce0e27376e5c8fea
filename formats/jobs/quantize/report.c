/* What became of the layers, and what was gained. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/measure/speed/timing.h"
#include "formats/jobs/quantize/parts.h"

/* The two models are timed for about this long, but no less than FEWEST_RUNS times. */
#define TIMING_MS 400
enum { FEWEST_RUNS = 3, MOST_RUNS = 200 };

static const char *reason_for(sn_layer_fate fate)
{
    switch (fate) {
    case SN_LAYER_HARMFUL:
        return "it changed the answers most";
    case SN_LAYER_DECODES:
        return "it decodes a distribution";
    case SN_LAYER_TINY:
        return "it has few weights";
    case SN_LAYER_UNFIT:
        return "its weights do not fit int8";
    default:
        return NULL;
    }
}

void sn_quantize_report_layers(const sn_quantize_job *job, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "layer" },          { "op", "operator" }, { "weights", "weights" },
        { "harm", "share of error" }, { "reason", "why" },
    };
    sn_report_add_table(report, "float_layers", "Layers kept in float", columns,
                        SN_COUNT_OF(columns));
    sn_layer_info layer;
    int count = 0, computing = 0, stored = 0;
    for (; sn_quantizer_layer_at(job->quantizer, count, &layer); count++) {
        computing += layer.fate == SN_LAYER_INT8;
        stored += layer.fate == SN_LAYER_INT8_WEIGHTS;
        const sn_cell cells[] = {
            sn_cell_text(layer.name),
            sn_cell_text(layer.op),
            sn_cell_integer(layer.weight_count),
            layer.fate == SN_LAYER_HARMFUL ? sn_cell_percent(layer.harm) : sn_cell_empty(),
            sn_cell_text(reason_for(layer.fate)),
        };
        if (reason_for(layer.fate))
            sn_report_add_row(report, cells);
    }
    sn_report_add_fact(report, "layers", "layers", sn_cell_integer(count));
    sn_report_add_fact(report, "int8_layers", "layers in int8", sn_cell_integer(computing));
    sn_report_add_fact(report, "int8_weight_layers", stored > 0 ? "with only int8 weights" : NULL,
                       sn_cell_integer(stored));
}

static sn_status open_timed_worker(const sn_quantize_job *job, sn_model *model, sn_worker **out,
                                   double *ms, sn_error *error)
{
    const sn_worker_options options = job->worker;
    const sn_model_info *info = sn_model_describe(job->model);
    const sn_tensor *const *example = sn_quantizer_example(job->quantizer);
    double planning_ms;
    sn_status status = sn_worker_create(model, &options, out, error);
    for (int i = 0; i < info->input_count && status == SN_OK; i++)
        if (example[i])
            status = sn_worker_set_input(*out, info->inputs[i].name, example[i], error);
    return status == SN_OK ? sn_time_first_run(*out, &planning_ms, ms, error) : status;
}

static void add_speed(sn_timings *timings, sn_report *report)
{
    const double speedup = 1 / sn_quantile(timings->ratios, timings->runs, 0.5);
    sn_report_add_fact(report, "float_ms", "float time (ms)",
                       sn_cell_number(sn_quantile(timings->baseline_times, timings->runs, 0.5), 2));
    sn_report_add_fact(report, "ms", "int8 time (ms)",
                       sn_cell_number(sn_quantile(timings->times, timings->runs, 0.5), 2));
    sn_report_add_fact(report, "speedup", "times as fast", sn_cell_number(speedup, 2));
}

void sn_quantize_report_size(const sn_quantize_job *job, uint64_t size, sn_report *report)
{
    const uint64_t float_size = sn_quantize_source_size(job);
    sn_report_add_fact(report, "float_bytes", "float size", sn_cell_bytes(float_size));
    sn_report_add_fact(report, "bytes", "int8 size", sn_cell_bytes(size));
    sn_report_add_fact(report, "size_ratio", "share of the size",
                       sn_cell_percent((double)size / (double)float_size));
    static const char *const scopes[] = { [SN_ROUND_NOTHING] = "nothing",
                                          [SN_ROUND_WEIGHTS] = "float weights",
                                          [SN_ROUND_ALL_CONSTANTS] = "large constants" };
    sn_report_add_fact(report, "float16", job->rounded ? "rounded to float16" : NULL,
                       sn_cell_text(scopes[job->rounded]));
    sn_report_add_fact(report, "output", "written to", sn_cell_text(job->output_path));
}

sn_status sn_quantize_report_speed(const sn_quantize_job *job, sn_model *quantized,
                                   sn_report *report, sn_error *error)
{
    sn_worker *baseline = NULL, *worker = NULL;
    sn_arena arena = { 0 };
    sn_timings timings;
    double float_ms = 0, ms = 0;
    sn_status status = open_timed_worker(job, job->model, &baseline, &float_ms, error);
    if (status == SN_OK)
        status = open_timed_worker(job, quantized, &worker, &ms, error);
    const double runs = fmin(fmax(TIMING_MS / (float_ms + ms), FEWEST_RUNS), MOST_RUNS);
    if (status == SN_OK)
        status = sn_time_runs(worker, baseline, (int)runs, &arena, &timings, error);
    if (status == SN_OK)
        add_speed(&timings, report);
    sn_arena_clear(&arena);
    sn_worker_destroy(worker);
    sn_worker_destroy(baseline);
    return status;
}
