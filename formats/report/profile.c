#include "formats/report/profile.h"

#include "core/base/numbers.h"
#include "formats/text/escape.h"

static sn_cell time_share(const sn_profile *p, double ms)
{
    return sn_cell_percent(p->ms > 0 ? ms / p->ms : 0);
}

static sn_cell speed(double flops, double ms)
{
    return flops > 0 && ms > 0 ? sn_cell_number(flops / ms * 1e-6, 1) : sn_cell_empty();
}

static sn_cell peak_share(double peak, double flops, double ms)
{
    if (flops <= 0 || ms <= 0 || peak <= 0)
        return sn_cell_empty();
    return sn_cell_percent(flops / ms * 1e-6 / peak);
}

static void add_steps(const sn_profile *p, double peak, sn_report *report)
{
    static const sn_column columns[] = {
        { "step", "step" },      { "ms", "ms" },
        { "share", "share" },    { "serial_share", "on one thread" },
        { "gflops", "GFLOP/s" }, { "peak_share", "of peak" },
        { "flops", NULL },       { "kernel", "kernel" },
        { "shape", "output" },   { "ops", "operators" },
        { "name", "node" },
    };
    sn_report_add_table(report, "steps", "Steps", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < p->step_count; i++) {
        const sn_timed_step *step = &p->steps[i];
        const double flops = (double)step->info.flops;
        const sn_cell cells[] = {
            sn_cell_integer(i),
            sn_cell_number(step->ms, 3),
            time_share(p, step->ms),
            time_share(p, step->serial_ms),
            speed(flops, step->ms),
            peak_share(peak, flops, step->ms),
            sn_cell_integer(step->info.flops),
            sn_cell_text(step->info.kernel),
            sn_cell_shape(&step->port),
            sn_cell_text(step->info.ops),
            sn_cell_text(step->info.name),
        };
        sn_report_add_row(report, cells);
    }
}

static void add_kernels(const sn_profile *p, double peak, sn_report *report)
{
    static const sn_column columns[] = {
        { "kernel", "kernel" }, { "steps", "steps" },    { "ms", "ms" },
        { "share", "share" },   { "gflops", "GFLOP/s" }, { "peak_share", "of peak" },
    };
    sn_report_add_table(report, "kernels", "Kernels", columns, SN_COUNT_OF(columns));
    for (const sn_kernel_total *total = p->kernels; total < p->kernels + p->kernel_count; total++) {
        const sn_cell cells[] = {
            sn_cell_text(total->kernel),    sn_cell_integer(total->steps),
            sn_cell_number(total->ms, 3),   time_share(p, total->ms),
            speed(total->flops, total->ms), peak_share(peak, total->flops, total->ms),
        };
        sn_report_add_row(report, cells);
    }
}

void sn_report_add_profile(sn_report *report, const sn_profile *p, double peak)
{
    sn_report_add_fact(report, "peak_gflops", "peak GFLOP/s", sn_cell_number(peak, 1));
    sn_report_add_fact(report, "peak_share", "share of peak", peak_share(peak, p->flops, p->ms));
    add_steps(p, peak, report);
    add_kernels(p, peak, report);
}

void sn_profile_write_trace(const sn_profile *p, FILE *stream)
{
    double start = 0; /* microseconds */
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", stream);
    for (int i = 0; i < p->step_count; i++) {
        const sn_timed_step *step = &p->steps[i];
        fputs(i > 0 ? ",\n{\"name\":" : "\n{\"name\":", stream);
        sn_text_write_json(stream, step->info.ops);
        fputs(",\"cat\":", stream);
        sn_text_write_json(stream, step->info.kernel);
        fprintf(stream, ",\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%.3f,\"dur\":%.3f", start,
                1000 * step->ms);
        fputs(",\"args\":{\"node\":", stream);
        sn_text_write_json(stream, step->info.name ? step->info.name : "");
        fprintf(stream, ",\"flops\":%lld,\"shape\":\"%s\"}}", (long long)step->info.flops,
                step->port.rank < 0 ? "?" : sn_dims_text(step->port.rank, step->port.dims).text);
        start += 1000 * step->ms;
    }
    fputs("\n]}\n", stream);
}
