/* The HTML page of an evaluation. It has no script, and fetches nothing. */
#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/evaluation/evaluation.h"
#include "formats/report/escape.h"
#include "formats/report/sections.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;\n"
    "  max-width: 1120px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin: 2em 0 .3em }\n"
    ".note, dt, figcaption { color: #596577 } .note { margin: 0 0 1em }\n"
    ".check { padding: .4em .8em; margin: .4em 0; border-left: 4px solid }\n"
    ".passed { border-color: #1a7f45; background: #e9f6ee }\n"
    ".failed { border-color: #c4302b; background: #fcecea }\n"
    ".warning { border-color: #b7791f; background: #fdf5e3 }\n"
    "dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 8px }\n"
    "dl div { background: #f3f5f8; padding: .5em .8em } dt { font-size: .85em }\n"
    "dd { margin: 0; font-size: 1.35em } .words { grid-column: span 2 } .words dd { font-size: 1em "
    "}\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    ".figures td, .figures th { padding: .2em .9em; text-align: right; border-bottom: 1px solid "
    "#dde2e9 }\n"
    ".figures :is(td, th):first-child { text-align: left }\n"
    ".charts { display: flex; flex-wrap: wrap; gap: 1em; align-items: start } figure { margin: 0 "
    "}\n"
    ".chart { width: 400px; max-width: 100% } .chart text { font-size: 12px; fill: #596577 }\n"
    ".chart line { stroke: #dde2e9 } .chart polyline { fill: none; stroke-width: 1.5 }\n"
    ".chart polyline.mean { stroke-width: 3.5 } .chart polyline:hover { stroke-width: 5 }\n"
    ".legend { list-style: none; padding: 0; max-width: 250px; font-size: .9em }\n"
    ".legend i { display: inline-block; width: 1.4em; height: .3em; margin: 0 .5em .2em 0 }\n"
    ".scroll { overflow-x: auto } .matrix { font-size: .85em; overflow-wrap: normal }\n"
    ".matrix td { min-width: 2.6em; height: 2.2em; text-align: center; border: 1px solid #dde2e9 "
    "}\n"
    ".matrix th { font-weight: normal; text-align: right; padding: .4em }\n"
    ".matrix th span { display: inline-block; max-inline-size: 14em; white-space: nowrap;\n"
    "  overflow: hidden; text-overflow: ellipsis }\n"
    ".matrix thead th { vertical-align: bottom; text-align: center }\n"
    ".matrix thead span { writing-mode: vertical-rl; transform: rotate(180deg) }\n"
    ".gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 260px), "
    "1fr));\n"
    "  gap: 1.5em 1em }\n"
    ".gallery.boxes { grid-template-columns: repeat(auto-fill, minmax(min(100%, 480px), 1fr)) }\n"
    ".gallery svg { width: 100%; max-height: 480px } figcaption { font-size: .85em }\n"
    ".missed { --ink: #ffd400 } .false { --ink: #ff5c7a } .swapped { --ink: #3fd8ff }\n"
    ".right { --ink: #7be08a } b[class] { background: var(--ink); color: #000; padding: 0 .3em }\n"
    ".gallery image:not(:last-child) { filter: saturate(.3) brightness(.7) }\n"
    "polygon { fill: transparent; stroke: var(--ink); stroke-width: 2;\n"
    "  vector-effect: non-scaling-stroke }\n"
    "polygon.right { stroke-width: 1; opacity: .7 } polygon.missed { stroke-dasharray: 5 2 }\n"
    "g rect { fill: var(--ink) } g text { text-anchor: middle; font-family: monospace }\n"
    "</style>\n";

static void write_title(const char *tag, const sn_report *report, FILE *stream)
{
    fprintf(stream, "<%s>sennet eval: ", tag);
    sn_write_markup(stream, report->subject ? report->subject : "");
    fprintf(stream, "</%s>\n", tag);
}

static void write_warning(const char *warning, FILE *stream)
{
    fputs("<p class=\"check warning\">", stream);
    sn_write_markup(stream, warning);
    fputs("</p>\n", stream);
}

sn_status sn_evaluation_write_html(const sn_evaluation *e, const sn_report *report,
                                   const sn_decode_options *decoding, FILE *stream, sn_error *error)
{
    if (!e->class_metrics && !e->metrics[SN_IOU_BOXES])
        return sn_fail(error, SN_BAD_ARGUMENT, "the evaluation is not finished");
    if (report->arena.failed)
        return sn_fail_no_memory(error);
    sn_arena scratch = { 0 };
    fputs(head, stream);
    write_title("title", report, stream);
    write_title("h1", report, stream);
    for (int i = 0; i < e->dataset->warning_count; i++)
        write_warning(e->dataset->warnings[i], stream);
    for (int i = 0; i < e->warning_count; i++)
        write_warning(e->warnings[i], stream);
    sn_report_write_html_summary(report, &scratch, stream);
    sn_write_curves(e, &scratch, stream);
    sn_write_confusion(e, &scratch, stream);
    sn_write_worst_images(e, decoding, &scratch, stream);
    sn_report_write_html_tables(report, &scratch, stream);
    fputs("</html>\n", stream);

    const bool out_of_memory = scratch.failed;
    sn_arena_clear(&scratch);
    if (fflush(stream) != 0 || ferror(stream))
        return sn_fail(error, SN_IO, "cannot write the page: %s", strerror(errno));
    return out_of_memory ? sn_fail_no_memory(error) : SN_OK;
}
